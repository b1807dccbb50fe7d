"""A look at a file before it is imported: its first rows, the parts of its fields, and what may be wrong with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.jsontext import as_text
from gauges.core.tables.doubts import doubts, flag, nested_path
from gauges.core.tables.fields import find_field, listing
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import FieldMapping, Preview, choose_mapping, named_field, preview
from gauges.core.tables.reader import read_rows
from gauges.core.tables.rows import Remarks
from gauges.core.wording import quoted

SAMPLE_ROWS, SEARCHED_ROWS = 50, 20_000


def text_beyond_ascii(path: Path, name: str, layout: Layout) -> str:
    """The first text that shows whether the encoding is right, since encodings agree on ASCII."""
    for row in islice(read_rows(path, name, layout), SEARCHED_ROWS):
        for text in (*row.values, *map(as_text, row.values.values())):
            if found := re.search(r"[^\x00-\x7f]", text):
                return text[max(0, found.start() - 40) : found.end() + 80]
    return ""


@dataclass(frozen=True)
class Survey:
    """`nested` is the path to rows that look more like cases than these, if there are any."""

    seen: Preview
    remarks: Remarks
    nested: str

    @classmethod
    def of(cls, path: Path, name: str | None, layout: Layout) -> "Survey":
        remarks = Remarks()
        seen = preview(path, name, SAMPLE_ROWS, layout, remarks)
        above = layout.rows or remarks.wrapper
        steps = nested_path(seen.rows)
        return cls(seen, remarks, ".".join([above, *steps] if above else steps) if steps else "")

    def first(self, rows: int) -> Preview:
        return Preview(self.seen.fields, self.seen.rows[:rows])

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
        named = [name for name in (id, split, *(input or ()), *(reference or ())) if name]
        if both := [field for field in outputs if find_field(named, [field])]:
            raise Refused(f"{listing(both)} cannot hold outputs and have another part too.", field="output")
        fields = [field for field in self.seen.fields if field not in outputs]
        nesting = f"The cases seem to lie within the rows. To import those, pass {flag('rows', [self.nested])}."
        try:
            mapping = choose_mapping(fields, id=id, split=split, input=input, reference=reference)
        except Refused as refusal:
            hint = nesting if self.nested else self.remarks.warnings.get("header") or self.remarks.warnings.get("lists")
            raise Refused(
                f"{hint} {refusal.message}" if hint else refusal.message, field=refusal.field, advice=refusal.advice
            ) from None
        holder = next((step for step in self.nested.split(".") if step in mapping.input), None)
        if holder and input is None:
            keeping = (
                f"To make {quoted(holder)} the input, with any answers in it, pass {flag('input', mapping.input)}."
            )
            raise Refused(f"{nesting} {keeping}", field="rows")
        mapping = replace(mapping, output=tuple(dict.fromkeys([*outputs, *mapping.output])))
        stated = [part for part, given in (("id", id), ("input", input), ("reference", reference)) if given is not None]
        found = doubts(Preview(fields, self.seen.rows), mapping, stated)
        return mapping, [nesting] * bool(self.nested and (holder or input is None)) + [
            f"{doubt.problem} {doubt.advice}" for doubt in found
        ]

    def output_columns(self, stated: Sequence[str]) -> list[tuple[str, str]]:
        """Each of `stated` is FIELD or PROGRAM=FIELD, and gives a program with its field."""
        pairs = (text.partition("=")[::2] for text in stated if text)
        return [(program, named_field(self.seen.fields, field or program, "output")) for program, field in pairs]
