"""A look at a file before it is imported: its first rows, the parts of its fields, and what may be wrong with them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from gauges.core.config import program_and_field
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text, fingerprint
from gauges.core.tables.doubts import doubts, flag, nested_path
from gauges.core.tables.fields import find_field, loose
from gauges.core.tables.inner import inner_paths
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import FieldMapping, Preview, choose_mapping, named_field, preview, repeat_advice
from gauges.core.tables.names import CONVERSATIONS, IDS, INPUTS, REPEATS
from gauges.core.tables.reader import read_rows
from gauges.core.tables.rows import Remarks, Row
from gauges.core.wording import listing, quoted

SAMPLE_ROWS, SEARCHED_ROWS = 50, 20_000
INNER_DEPTH = 2
# Up to this share of a file's inputs may come twice without its rows being repeats.
CHANCE_TWINS = 0.25


def text_beyond_ascii(path: Path, name: str, layout: Layout) -> str:
    """The first text that shows whether the encoding is right, since encodings agree on ASCII."""
    for row in islice(read_rows(path, name, layout), SEARCHED_ROWS):
        for text in (*row.values, *map(as_text, row.values.values())):
            if found := re.search(r"[^\x00-\x7f]", text):
                return text[max(0, found.start() - 40) : found.end() + 80]
    return ""


def likely_input(seen: Preview) -> str | None:
    """A path with a usual name for the input, within an object of the first row."""
    inner = (path for row in seen.rows[:1] for path in inner_paths(row, INNER_DEPTH) if path not in row)
    return next((path for path in inner if loose(path.rpartition(".")[2]) in INPUTS), None)


def _recurring(rows: Iterable[Row], repeat: str, shared: Sequence[str]) -> float:
    """The share of rows that agree with an earlier one in the fields `shared`, and differ from it in `repeat`."""
    first: dict[str, JSON] = {}
    recurs = []
    for row in islice(rows, SEARCHED_ROWS):
        key = fingerprint([as_text(row.values.get(field)).strip() for field in shared])
        recurs.append(first.setdefault(key, row.values.get(repeat)) != row.values.get(repeat))
    return sum(recurs) / len(recurs)


@dataclass(frozen=True)
class Stated:
    """The parts that flags, a request or a declaration name. One that is None is guessed, and an empty one is absent.

    Each of `output` is FIELD or PROGRAM=FIELD.
    """

    id: str | None = None
    split: str | None = None
    input: Sequence[str] | None = None
    reference: Sequence[str] | None = None
    output: Sequence[str] = ()
    repeat: str | None = None
    fact: Sequence[str] | None = None

    @property
    def named(self) -> list[str]:
        """The fields that it gives to the cases."""
        return [name for name in (self.id, self.split, *(self.input or ()), *(self.reference or ())) if name]

    def reading(self, layout: Layout) -> Layout:
        outputs = [field for _, field in map(program_and_field, self.output)]
        parts = [*(self.input or ()), *(self.reference or ()), *outputs, *(self.fact or ())]
        return layout.naming([self.id, self.split, self.repeat], parts)


@dataclass(frozen=True)
class Survey:
    """`nested` is the path to rows that look more like cases than these, if there are any.

    `repeat` is the field that seems to number each case's repeats. Their rows share an id if `ids_recur`, and
    otherwise only their input.
    """

    seen: Preview
    remarks: Remarks
    nested: str
    repeat: str | None = None
    ids_recur: bool = False

    @classmethod
    def of(cls, path: Path, name: str | None, layout: Layout) -> "Survey":
        remarks = Remarks()
        seen = preview(path, name, SAMPLE_ROWS, layout, remarks)
        above = layout.rows or remarks.wrapper
        steps = nested_path(seen.rows)
        nested = ".".join([above, *steps] if above else steps) if steps else ""
        if repeat := find_field(seen.fields, REPEATS):
            id = find_field(seen.fields, IDS)
            if id and _recurring(read_rows(path, name, layout), repeat, [id]):
                return cls(seen, remarks, nested, repeat, ids_recur=True)
            inputs = [field for field in seen.fields if loose(field.rpartition(".")[2]) in INPUTS]
            if inputs and _recurring(read_rows(path, name, layout), repeat, inputs) > CHANCE_TWINS:
                return cls(seen, remarks, nested, repeat)
        return cls(seen, remarks, nested)

    def first(self, rows: int) -> Preview:
        return Preview(self.seen.fields, self.seen.rows[:rows])

    def choose_stated(self, stated: Stated) -> tuple[FieldMapping, list[str]]:
        """Like `choose`. With a repeat, the mapping's outputs are those that become programs."""
        parts: dict[str, Any] = {
            "id": stated.id,
            "split": stated.split,
            "input": stated.input,
            "reference": stated.reference,
        }
        outputs = [column for _, column in self.output_columns(stated.output)]
        if not stated.repeat:
            if stated.fact:
                raise Refused(
                    "Only a file with repeats gives facts. Name their field too, with --repeat.", field="fact"
                )
            return self.choose(**parts, outputs=outputs)
        repeat = named_field(self.seen.fields, stated.repeat, "repeat")
        facts = [named_field(self.seen.fields, name, "fact") for name in stated.fact or ()]
        for part, fields, others in (("repeat", [repeat], [*outputs, *facts]), ("fact", facts, outputs)):
            if both := [field for field in fields if find_field([*stated.named, *others], [field])]:
                raise Refused(f"{listing(both)} cannot be a {part} and have another part too.", field=part)
        rest = [field for field in self.seen.fields if field not in (repeat, *facts)]
        survey = replace(self, seen=Preview(rest, self.seen.rows), repeat=None)
        if stated.id is None and self.repeat == repeat and not self.ids_recur:
            parts["id"] = ""  # A field such as `id` then names the runs, and not their cases.
        mapping, found = survey.choose(**parts, outputs=outputs)
        if not outputs:
            conversation = find_field([field for field in rest if field not in mapping.input], CONVERSATIONS)
            outputs = list(mapping.output or filter(None, [conversation]))
            if len(outputs) != 1:
                problem = f"Say which field holds each repeat's output, with --output. The fields are {listing(rest)}."
                raise Refused(problem, field="output")
        stated_facts = None if stated.fact is None else tuple(dict.fromkeys(facts))
        return replace(mapping, output=tuple(dict.fromkeys(outputs)), repeat=repeat, facts=stated_facts), found

    def choose(
        self,
        *,
        id: str | None = None,
        split: str | None = None,
        input: Sequence[str] | None = None,
        reference: Sequence[str] | None = None,
        outputs: Sequence[str] = (),
    ) -> tuple[FieldMapping, list[str]]:
        """The mapping, and warnings about it. A field among `outputs` is not guessed to be anything else."""
        named = Stated(id, split, input, reference).named
        if both := [field for field in outputs if find_field(named, [field])]:
            raise Refused(f"{listing(both)} cannot hold outputs and have another part too.", field="output")
        fields = [field for field in self.seen.fields if field not in outputs]
        nesting = f"The cases seem to lie within the rows. To import those, pass {flag('rows', [self.nested])}."
        try:
            mapping = choose_mapping(fields, id=id, split=split, input=input, reference=reference)
        except Refused as refusal:
            hint = nesting if self.nested else self.remarks.warnings.get("header") or self.remarks.warnings.get("lists")
            said = [hint, refusal.message, *self._further(refusal.field)]
            raise Refused(" ".join(filter(None, said)), field=refusal.field, advice=refusal.advice) from None
        holder = next((step for step in self.nested.split(".") if step in mapping.input), None)
        if holder and input is None:
            keeping = (
                f"To make {quoted(holder)} the input, with any answers in it, pass {flag('input', mapping.input)}."
            )
            raise Refused(f"{nesting} {keeping}", field="rows")
        mapping = replace(mapping, output=tuple(dict.fromkeys([*outputs, *mapping.output])))
        stated = [part for part, given in (("id", id), ("input", input), ("reference", reference)) if given is not None]
        found = doubts(Preview(fields, self.seen.rows), mapping, stated)
        warnings = [nesting] if self.nested and (holder or input is None) else []
        if self.repeat and self.repeat not in mapping.input:
            warnings.append(f"{self.unfolded} {repeat_advice([self.repeat])}")
        return mapping, warnings + [f"{doubt.problem} {doubt.advice}" for doubt in found]

    @property
    def unfolded(self) -> str:
        """What is wrong with taking rows that look like repeats for cases."""
        if self.ids_recur:
            return "Some ids come more than once."
        return "Some inputs come more than once. Counted as separate cases, they make every interval too narrow."

    def _further(self, part: str | None) -> Iterator[str]:
        if part == "input" and not self.nested and (likely := likely_input(self.seen)):
            yield f"A field within an object goes by its path, such as {quoted(likely)}."
        if self.repeat:
            yield f"{self.unfolded} {repeat_advice([self.repeat])}"

    def output_columns(self, stated: Sequence[str]) -> list[tuple[str, str]]:
        """Each of `stated` is FIELD or PROGRAM=FIELD, and gives a program with its field."""
        pairs = (program_and_field(text) for text in stated if text)
        return [(program, named_field(self.seen.fields, field, "output")) for program, field in pairs]
