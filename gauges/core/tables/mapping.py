"""Which fields of a file are a case's id, split, input and reference; and the cases that this gives."""

import shlex
import sqlite3
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gauges.core.case import CaseData
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import JSON, storable
from gauges.core.tables.fields import find_field, key_text, loose
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.names import IDS, INPUTS, OUTPUTS, REPEATS, SPLITS, WEAK_REFERENCES, looks_like_reference
from gauges.core.tables.reader import read_rows
from gauges.core.tables.rows import INDEX, Remarks
from gauges.core.wording import listing, quoted, suggestion

FIELD_SAMPLE_ROWS = 1_000
MAX_SPLITS = 1_000


@dataclass(frozen=True)
class FieldMapping:
    """`output` are the fields that look like recorded outputs. They stay in meta, like every other field.

    With a `repeat`, a case has several rows. Their outputs and `facts` then go to a program, and not to meta.
    Without `facts`, those are the fields that differ between a case's rows.
    """

    id: str | None
    split: str | None
    input: tuple[str, ...]
    reference: tuple[str, ...]
    output: tuple[str, ...] = ()
    repeat: str | None = None
    facts: tuple[str, ...] | None = None

    def describe(self) -> str:
        number = "a number for each input" if self.repeat else "the row number"
        meta = "what else a case's rows share" if self.repeat else "all other fields"
        return (
            f"id: {self.id or number} · split: {self.split or 'none'} · input: {', '.join(self.input)} · "
            f"reference: {', '.join(self.reference) or 'none'} · meta: {meta}"
        )


@dataclass(frozen=True)
class Preview:
    fields: list[str]
    rows: list[dict[str, JSON]]


def preview(
    path: Path, name: str | None = None, rows: int = 5, layout: Layout = AS_SAVED, remarks: Remarks | None = None
) -> Preview:
    """The first rows, and the fields of many more, since JSON rows may leave some out."""
    fields: dict[str, None] = {}
    first: list[dict[str, JSON]] = []
    for row in islice(read_rows(path, name, layout, remarks), max(rows, FIELD_SAMPLE_ROWS)):
        fields.update(dict.fromkeys(row.values))
        if len(first) < rows:
            first.append(row.values)
    if not fields:
        raise no_cases(name or path.name)
    return Preview(list(fields), first)


def choose_mapping(
    fields: Sequence[str],
    *,
    id: str | None = None,
    split: str | None = None,
    input: Sequence[str] | None = None,
    reference: Sequence[str] | None = None,
) -> FieldMapping:
    """A part that is None is recognised from the usual names. An empty one means that no field has that part."""
    id_field = named_field(fields, id, "id") if id else None
    split_field = named_field(fields, split, "split") if split else None
    inputs = list(dict.fromkeys(named_field(fields, name, "input") for name in input or ()))
    references = list(dict.fromkeys(named_field(fields, name, "reference") for name in reference or ()))
    if both := [field for field in inputs if field in references]:
        problem = f"{listing(both)} cannot be both input and reference: the program would see the answer."
        raise Refused(problem, field="reference")

    if id is None:
        id_field = find_field(fields, IDS[:1]) or find_field([field for field in fields if field not in inputs], IDS)
    if split is None:
        split_field = find_field(fields, SPLITS)
    free = [field for field in fields if field not in (id_field, split_field, *inputs, *references)]
    if reference is None:
        references = usual_references(free)
    free = [field for field in free if field not in references]
    if input is None:
        rest = [field for field in free if field != INDEX] or free
        is_alone = len(rest) == 1 and not references
        inputs = rest if is_alone else [field for field in free if loose(field) in INPUTS]
    outputs = [field for field in free if field not in inputs and looks_like_output(field)]
    if not inputs:
        advice = Advice(Action.NAME_INPUT, "Choose among them")
        raise Refused(
            f"Say which fields are the input. The fields are {listing(fields)}.", field="input", advice=[advice]
        )
    return FieldMapping(id_field, split_field, tuple(inputs), tuple(references), tuple(outputs))


def named_field(fields: Sequence[str], name: str, part: str) -> str:
    if (field := find_field(fields, [name])) is None:
        problem = f"There is no field {quoted(name)} for the {part}. The fields are {listing(fields)}."
        raise Refused(problem + suggestion(name, fields), field=part)
    return field


def usual_references(fields: list[str]) -> list[str]:
    usual = [field for field in fields if looks_like_reference(field)]
    weak = find_field(fields, WEAK_REFERENCES)
    return usual or ([weak] if weak else [])


def looks_like_output(field: str) -> bool:
    name = loose(field)
    return name in OUTPUTS or name.startswith(("output", "predict")) or name.endswith(("output", "prediction"))


def read_cases(
    path: Path,
    mapping: FieldMapping,
    name: str | None = None,
    layout: Layout = AS_SAVED,
    remarks: Remarks | None = None,
) -> Iterator[CaseData]:
    """A refusal can come after any number of cases, so the caller keeps none until the last is read."""
    name = name or path.name
    number = 0
    splits: dict[str, str] = {}
    # A nameless database spills to disk, so memory does not grow with the ids.
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, place TEXT) WITHOUT ROWID")
        for number, row in enumerate(read_rows(path, name, layout, remarks), 1):
            where = f"{name}, {row.place}"
            case = case_of(row.values, mapping, number, where)
            if (
                mapping.id
                and not seen.execute("INSERT OR IGNORE INTO ids VALUES (?, ?)", (case.id, row.place)).rowcount
            ):
                (first,) = seen.execute("SELECT place FROM ids WHERE id = ?", (case.id,)).fetchone()
                problem = f"{quoted(case.id)} in the field {quoted(mapping.id)} is already the id on {first}."
                advice = repeat_advice(row.values) or "Each case needs its own."
                raise Refused(f"{where}: {problem} {advice}", field=mapping.id)
            add_split(splits, case.split, where, mapping.split)
            yield case
    if not number:
        raise no_cases(name)


def repeat_advice(fields: Collection[str]) -> str:
    """For a file in which an id comes twice."""
    if field := find_field(fields, REPEATS):
        return f"If {quoted(field)} tells a case's repeats apart, pass --repeat {shlex.quote(storable(field))}."
    return ""


def add_split(splits: dict[str, str], split: str | None, where: str, field: str | None) -> None:
    """A split spelt in two ways would leave cases out of an evaluation unnoticed."""
    if not split or split in splits:
        return
    if len(splits) == MAX_SPLITS:
        raise Refused(f"{where}: a dataset may have {MAX_SPLITS:,} splits at most.", field=field)
    plain = loose(split).rstrip(".")
    for other, other_plain in splits.items():
        if plain == other_plain:
            problem = f"the split {quoted(split)} is spelt {quoted(other)} above. Spell it in one way."
            raise Refused(f"{where}: {problem}", field=field)
    splits[split] = plain


def case_of(values: dict[str, JSON], mapping: FieldMapping, number: int, where: str) -> CaseData:
    case_id = key_text(values.get(mapping.id), mapping.id, where) if mapping.id else str(number)
    if not case_id:
        raise Refused(f"{where}: the field {quoted(str(mapping.id))} has no id.", field=mapping.id)
    split = key_text(values.get(mapping.split), mapping.split, where) if mapping.split else ""
    split = unicodedata.normalize("NFC", split)
    inputs = {field: values[field] for field in mapping.input if field in values}
    if not inputs:
        problem = f"the input {listing(mapping.input)} is missing. This row has {listing(values) or 'no fields'}."
        raise Refused(f"{where}: {problem}", field="input")
    reference = {field: values[field] for field in mapping.reference if field in values}
    mapped = (mapping.id, mapping.split, *mapping.input, *mapping.reference)
    meta = {field: value for field, value in values.items() if field not in mapped}
    return CaseData(
        case_id, split or None, _opened(inputs, "input"), _opened(reference, "reference"), _opened(meta, "meta")
    )


def _opened(part: dict[str, JSON], name: str) -> dict[str, JSON]:
    """An object named for its part, as in an exported case, gives that part its fields, unless they would clash."""
    if not isinstance(inner := part.get(name), dict):
        return part
    others = {field: value for field, value in part.items() if field != name}
    return inner | others if others.keys().isdisjoint(inner) else part


def no_cases(name: str) -> Refused:
    return Refused(f"{name} holds no cases: it is empty, or has only a header.")
