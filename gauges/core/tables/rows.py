"""What every format reads from and yields, and the limits that they share."""

import codecs
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, MAX_DEPTH
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.typed import undecodable
from gauges.core.wording import quoted

MAX_FILE_BYTES = 8 * 2**30
MAX_ROW_CHARACTERS = 32_000_000
MAX_DOCUMENT_CHARACTERS = 128_000_000
MAX_COLUMNS = 5_000
MOST_WARNINGS = 20
CHUNK = 2**20

INDEX = "row_index"


@dataclass(slots=True)
class Row:
    place: str
    values: dict[str, JSON]


@dataclass
class Remarks:
    """What a reader learns besides the rows. `warnings` has one of each kind, and `wrapper` the key that held them."""

    warnings: dict[str, str] = field(default_factory=dict)
    wrapper: str = ""


@dataclass
class Source:
    """An unpacked file, and the name that messages give it.

    `stated` is None where no layout can be given, as for a gauge's labels. `keys` are the names that the key may
    have in a file with a row for each case. `is_document` is set once the file proves to be one object.
    """

    path: Path
    name: str
    stated: Layout | None = None
    keys: tuple[str, ...] = ()
    remarks: Remarks = field(default_factory=Remarks)
    is_document: bool = False

    @property
    def layout(self) -> Layout:
        return self.stated or AS_SAVED

    def warn(self, kind: str, place: str, problem: str) -> None:
        if len(self.remarks.warnings) < MOST_WARNINGS:
            self.remarks.warnings.setdefault(kind, f"{self.name}, {place}: {problem}")

    def refuse(self, place: str, problem: str, field: str | None = None) -> Refused:
        return Refused(f"{self.name}, {place}: {problem}", field=field)

    def too_long(self, place: str) -> Refused:
        return self.refuse(place, f"a row or a cell may have {MAX_ROW_CHARACTERS:,} characters at most.")

    def too_deep(self, place: str) -> Refused:
        return self.refuse(place, f"values may be nested {MAX_DEPTH} levels deep at most.")

    def infinite(self, place: str, field: str) -> Refused:
        problem = f"the field {quoted(field)} is infinite, which JSON cannot hold. Write null or text."
        return self.refuse(place, problem, field)

    def offer(self, advice: str) -> str:
        """A sentence that names an option, where options can be given."""
        return f" {advice}" if self.stated else ""

    def row(self, place: str, value: JSON) -> Row:
        if not isinstance(value, dict):
            problem = 'each row must be an object with named fields, such as {"question": "…"}.'
            if self.stated and isinstance(value, list):
                raise self.refuse(place, f"{problem} To name the items of lists, pass --columns a,b,c.", "columns")
            raise self.refuse(place, problem)
        return Row(place, value)

    def record(self, place: str, value: JSON) -> Row:
        """A row at the top of a JSON or YAML file: an object, or a list if the columns are named."""
        return self.named(place, value, self.layout.columns) if self.layout.columns else self.row(place, value)

    def named(self, place: str, items: JSON, names: Sequence[str]) -> Row:
        if not isinstance(items, list):
            raise self.refuse(place, "only rows that are lists take --columns. Leave it out.", "columns")
        if len(items) != len(names):
            raise self.refuse(place, f"there are {len(names)} columns, but this row has {len(items)}.")
        return Row(place, dict(zip(names, items, strict=True)))

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[TextIO]:
        """Without a stated encoding, the file is Unicode, in the form that its first bytes give."""
        stated = self.layout.encoding
        with self.path.open("rb") as file:
            encoding = stated or json.detect_encoding(file.read(4))
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"
        try:
            with self.path.open(encoding=encoding, newline=newline) as text:
                yield text
        except UnicodeError as fault:
            refusal = undecodable(self.name, fault, stated)
            advice = self.offer("Or name the encoding that it has, such as --encoding windows-1252.")
            raise Refused(refusal.message + advice, field="encoding" if self.stated else None) from None

    def lines(self, text: TextIO) -> Iterator[str]:
        number = 0
        while line := text.readline(MAX_ROW_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_ROW_CHARACTERS:
                raise self.too_long(f"line {number}")
            yield line


def unpacked_limit(packed_bytes: int) -> int:
    """Real data shrinks about tenfold when packed; a bomb shrinks a thousandfold."""
    return min(MAX_FILE_BYTES, max(128 * 2**20, 200 * packed_bytes))
