"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gauges.core.tables.grid import SAMPLE_LINES, Line, read_grid
from gauges.core.tables.rows import CHUNK, MAX_ROW_CHARACTERS, Row, Source

SEPARATORS = ",;\t|"


def read(source: Source) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    with source.text(newline="") as text:
        sample = text.read(CHUNK)
        if sample.startswith("```"):
            raise source.refuse("line 1", "remove the code fence around the table.")
        hint = re.match(r'"?sep=(.)"?[\r\n]', sample, re.IGNORECASE)
        usual = "\t" if ".tsv" in source.name.lower() else ","
        separator = hint[1] if hint and hint[1] in SEPARATORS else _separator(sample, usual, len(source.layout.columns))
        padded = _is_padded(sample, separator)

        def lines() -> Iterator[Line]:
            text.seek(0)
            reader = csv.reader(source.lines(text), delimiter=separator, skipinitialspace=padded, strict=True)
            start = 1
            try:
                for cells in reader:
                    if not (hint and start == 1):
                        yield f"line {start}", cells
                    start = reader.line_num + 1
            except csv.Error as fault:
                if "limit" in str(fault):
                    raise source.too_long(f"line {start}") from None
                problem = 'a quoted cell is not closed where it should be. Inside quotes, write a quote as "".'
                raise source.refuse(f"line {start}", problem) from None

        yield from read_grid(source, lines, ragged=False)


def _sample_rows(sample: str, separator: str, padded: bool) -> list[list[str]]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=padded)
    return list(islice((cells for cells in reader if any(map(str.strip, cells))), SAMPLE_LINES))


def _separator(sample: str, usual: str, columns: int) -> str:
    """The separator that splits the most rows into one number of cells. csv.Sniffer is misled by titles and prose."""

    split = {each: [len(cells) for cells in _sample_rows(sample, each, padded=True)] or [1] for each in SEPARATORS}

    def fit(separator: str) -> tuple[float, bool, int]:
        widths = split[separator]
        width, rows = Counter(width for width in widths if width > 1).most_common(1)[0] if max(widths) > 1 else (1, 0)
        share = rows / len(widths)
        is_prose = widths[0] == 1 and (share <= 0.5 or _is_padded(sample, separator))
        return 0 if is_prose else share, separator == usual, width

    if columns:
        return max(SEPARATORS, key=lambda each: (max(split[each]) == columns, split[each].count(columns), *fit(each)))
    best = max(SEPARATORS, key=fit)
    if split[best][0] == 1:
        # Rows that leave off their last cells differ in width, but none is wider than the header.
        for each, widths in split.items():
            if (
                max(widths) == widths[0]
                and sum(width > 1 for width in widths) > sum(width > 1 for width in split[best])
                and fit(best)[0]
            ):
                return each
    return best


def _is_padded(sample: str, separator: str) -> bool:
    """Whether the header has a space after each separator. In other files, a cell's first space is data."""
    header = max(_sample_rows(sample, separator, padded=True)[:10], key=len, default=[])
    rows = zip(
        _sample_rows(sample, separator, padded=True), _sample_rows(sample, separator, padded=False), strict=False
    )
    raw = next((raw for cells, raw in rows if cells == header), [])
    return len(raw) > 1 and all(cell.startswith(" ") for cell in raw[1:] if cell)
