"""CSV that is safe to open in a spreadsheet, and that imports again."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.cells import guard


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[JSON]]) -> Iterator[str]:
    """The header and then each row, with its line end."""
    writer = csv.writer(_Echo())
    for row in chain([columns], rows):
        line = writer.writerow(map(_cell, row))
        # UTF-8 has no bytes for a lone surrogate, so it is written as its escape.
        yield line if line.isascii() else line.encode(errors="backslashreplace").decode()


def _cell(value: JSON) -> str:
    if isinstance(value, str):
        return guard(value)
    return "" if value is None else as_text(value)
