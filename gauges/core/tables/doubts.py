"""Signs that a file's fields would be given the wrong parts, each with what to pass instead."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gauges.core.jsontext import JSON, as_text, storable
from gauges.core.tables.fields import find_field, loose
from gauges.core.tables.mapping import FieldMapping, Preview
from gauges.core.tables.names import INPUTS, WEAK_REFERENCES, looks_like_reference
from gauges.core.tables.nested import holds_objects
from gauges.core.tables.rows import INDEX
from gauges.core.wording import listing, quoted

_OPTION = re.compile(r"(?:option|choice|answer|ending|op)([a-j0-9])|([a-j])")
_OPTION_LISTS = ("options", "endings", "answerchoices", "candidates")
_ASKING = ("input", "question", "prompt", "query", "instruction", "problem")
_TRUTHS = (
    *("groundtruth", "groundtruths", "reference", "referenceanswer", "expected", "expectedanswer", "expectedoutput"),
    *("gold", "goldanswer", "ideal", "target", "correctanswer"),
)
_MODELS_ANSWERS = ("answer", "answers")
_OPERATOR = re.compile(
    r"(not-)?((equals|i?contains(-\w+)?|regex|starts-with|similar|llm-rubric|grade|factuality|javascript|fn|eval|python"
    r"|levenshtein|rouge-n|bleu|latency|cost|file|model-graded-\w+|context-\w+|answer-relevance)(\([\d.]+\))?:"
    r"|(is|contains)-(json|sql|xml|html)\b|is-refusal)"
)


@dataclass(frozen=True)
class Doubt:
    """`advice` says in flags what would settle it, and `roles` as the parts of fields."""

    problem: str
    advice: str
    roles: dict[str, str]


def doubts(seen: Preview, mapping: FieldMapping, stated: Iterable[str] = ()) -> list[Doubt]:
    """`stated` are the parts that someone has named. A part that is named is doubted only if it gives answers away."""
    found = [*_replies(seen, mapping), *_operators(seen, mapping)]
    for part, check in (("input", _options), ("reference", _models_answer), ("id", _text_index)):
        if part not in stated:
            found += check(seen, mapping)
    return found


def nested_path(rows: Sequence[dict[str, JSON]], depth: int = 5) -> list[str]:
    """The way down to lists of objects that look more like cases than the rows do."""
    fields = _fields(rows)
    if not depth or (find_field(fields, _ASKING) and _has_reference(fields)):
        return []
    for field in fields:
        lists = [row[field] for row in rows if holds_objects(row.get(field))]
        items = [item for each in lists for item in each[:20] if isinstance(item, dict)][:20]
        if not items or looks_like_reference(field) or loose(field) in INPUTS:
            continue
        if deeper := nested_path(items, depth - 1):
            return [field, *deeper]
        inner = _fields(items)
        if find_field(inner, _ASKING) and (_has_reference(inner) or not find_field(fields, INPUTS)):
            return [field]
        if find_field(inner, INPUTS) and _has_reference(inner) and not find_field(fields, _ASKING):
            return [field]
    return []


def flag(name: str, values: Iterable[str]) -> str:
    return f"--{name} {shlex.quote(storable(','.join(values)))}"


def _fields(rows: Sequence[dict[str, JSON]]) -> list[str]:
    return list(dict.fromkeys(field for row in rows for field in row))


def _has_reference(fields: list[str]) -> bool:
    return any(map(looks_like_reference, fields)) or bool(find_field(fields, WEAK_REFERENCES))


def _options(seen: Preview, mapping: FieldMapping) -> Iterator[Doubt]:
    marks = {field: found[1] or found[2] for field in seen.fields if (found := _OPTION.fullmatch(loose(field)))}
    is_series = any({*pair} <= {*marks.values()} for pair in ("ab", "01", "12"))
    options = [field for field in seen.fields if (is_series and field in marks) or loose(field) in _OPTION_LISTS]
    if left := [field for field in options if field not in (*mapping.input, *mapping.reference)]:
        problem = f"The options in {listing(left)} are meta, which a program does not see."
        yield Doubt(
            problem, f"To show them, pass {flag('input', [*mapping.input, *left])}.", dict.fromkeys(left, "input")
        )


def _models_answer(seen: Preview, mapping: FieldMapping) -> Iterator[Doubt]:
    answer = find_field(mapping.reference, _MODELS_ANSWERS)
    truths = [field for field in seen.fields if loose(field) in _TRUTHS and field not in mapping.input]
    if answer and truths:
        others = dict.fromkeys([*(field for field in mapping.reference if field != answer), *truths])
        problem = f"{quoted(answer)} is taken as a reference, but beside {listing(truths)} it may be a model's answer."
        advice = f"If so, pass {flag('reference', others)} {flag('output', [answer])}."
        yield Doubt(problem, advice, dict.fromkeys(truths, "reference") | {answer: "output"})


def _text_index(seen: Preview, mapping: FieldMapping) -> Iterator[Doubt]:
    keys = [as_text(row.get(INDEX)) for row in seen.rows]
    is_spare = INDEX in seen.fields and not mapping.id and INDEX not in (*mapping.input, *mapping.reference)
    if is_spare and len(set(keys)) == len(keys) and not all(map(str.isdigit, keys)):
        problem = f"The file's index, such as {quoted(keys[0])}, is the field {INDEX}."
        yield Doubt(problem, f"To name the cases by it, pass --id {INDEX}.", {INDEX: "id"})


def _operators(seen: Preview, mapping: FieldMapping) -> Iterator[Doubt]:
    for field in mapping.reference:
        cells = (as_text(row.get(field)).strip() for row in seen.rows)
        if field.startswith("__expected") and (cell := next(filter(_OPERATOR.match, cells), None)):
            problem = f"{quoted(field)} holds promptfoo's assertions, such as {quoted(cell)}, and no plain answers."
            others = flag("reference", [other for other in mapping.reference if not other.startswith("__expected")])
            advice = f"A check would compare with the operator too. Take the operators off, or pass {others}."
            yield Doubt(problem, advice, {field: "meta"})


def _replies(seen: Preview, mapping: FieldMapping) -> Iterator[Doubt]:
    for field in mapping.input:
        if any(_is_answered(row.get(field)) for row in seen.rows):
            problem = f"The input {quoted(field)} ends with the assistant's reply, so a program would see an answer."
            if others := [other for other in mapping.input if other != field]:
                yield Doubt(problem, f"To leave it out, pass {flag('input', others)}.", {field: "meta"})
            else:
                yield Doubt(problem, "Move the last message to a field of its own.", {})


def _is_answered(value: JSON) -> bool:
    last = value[-1] if isinstance(value, list) and value else None
    return isinstance(last, dict) and last.get("role", last.get("from")) in ("assistant", "model", "gpt")
