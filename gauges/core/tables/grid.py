"""From a grid of text cells, as CSV and workbooks have, to rows: the header, empty rows and JSON columns."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeAlias

from gauges.core.jsontext import JSON
from gauges.core.tables.cells import as_json, unguard
from gauges.core.tables.rows import MAX_COLUMNS, Row, Source, is_too_deep
from gauges.core.wording import quoted

Line: TypeAlias = tuple[str, list[str]]

SAMPLE_LINES = 50


def field_name(heading: str) -> str:
    """One spelling for a heading in any case and spacing: " Ticket Title" is ticket_title."""
    return "_".join(unicodedata.normalize("NFKC", unguard(heading)).replace("\ufeff", "").lower().split())


def read_grid(source: Source, lines: Callable[[], Iterator[Line]], *, ragged: bool) -> Iterator[Row]:
    """`lines` starts the grid afresh at each call. In a `ragged` grid, a line leaves out its last empty cells."""
    json_fields = _json_fields(_text_rows(source, lines(), ragged))
    for row in _text_rows(source, lines(), ragged):
        values = row.values
        for field, cell in values.items():
            if field in json_fields:
                values[field] = _parsed(source, row.place, cell)
            elif cell.startswith("'"):
                values[field] = unguard(cell)
        yield row


def _parsed(source: Source, place: str, cell: str) -> JSON:
    value = as_json(cell)
    if is_too_deep(value, cell):
        raise source.too_deep(place)
    return value


def _json_fields(rows: Iterator[Row]) -> set[str]:
    """The columns in which every filled cell is JSON. Most files settle this in their first row."""
    first = next(rows, None)
    if first is None:
        return set()
    possible, filled = set(first.values), set()
    for row in chain([first], rows):
        for field in [field for field in possible if row.values[field].strip()]:
            filled.add(field)
            if as_json(row.values[field]) is None:
                possible.remove(field)
        if not possible:
            break
    return possible & filled


def _text_rows(source: Source, lines: Iterator[Line], ragged: bool) -> Iterator[Row]:
    sample = list(islice(_marking_gaps(lines), SAMPLE_LINES))
    if not sample:
        return
    start = _header_index(sample)
    body = [line for line, _ in sample[start + 1 :]]
    columns = _columns(source, sample[start][0], body)
    width = max(columns) + 1
    unnamed = [index for index in range(width) if index not in columns]
    total = None
    for place, cells in chain(body, lines):
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < width and not ragged:
            problem = f"the header has {width} columns, but this row has {len(cells)}. Add the missing separators."
            raise source.refuse(place, problem)
        cells += [""] * (width - len(cells))
        for index in chain(unnamed, range(width, len(cells))):
            if cells[index].strip():
                raise source.refuse(
                    place,
                    f"column {index + 1} holds {quoted(cells[index])}, but has no name on {sample[start][0][0]}. "
                    "Give the table one header row, and put quotes around a cell that holds the separator.",
                )
        total = place if _looks_like_total(cells[min(columns) : width]) else None
        yield Row(place, {field: cells[index] for index, field in columns.items()})
    if total:
        raise source.refuse(total, "the last row looks like a row of totals. Remove it.")


def _marking_gaps(lines: Iterator[Line]) -> Iterator[tuple[Line, bool]]:
    """The filled lines, each with whether an empty one came before it."""
    after_gap = False
    for line in lines:
        if filled := any(map(str.strip, line[1])):
            yield line, after_gap
        after_gap = not filled


def _header_index(sample: list[tuple[Line, bool]]) -> int:
    """The first line that is no title or note. Those are narrower than most lines below them."""
    filled = [[index for index, cell in enumerate(cells) if cell.strip()] for (_, cells), _ in sample]
    for number, own in enumerate(filled[:-1]):
        below = filled[number + 1 :]
        is_narrow = 2 * sum(len(other) > len(own) for other in below) > len(below)
        is_lone = len(own) == 1 and own[0] <= below[0][0]
        is_comment = sample[number][0][1][own[0]].startswith("# ")
        is_set_apart = sample[number + 1][1] and len(own) < len(below[0]) and own[0] <= below[0][0]
        if not (is_comment or (is_narrow and (is_lone or is_set_apart))):
            return number
    return len(sample) - 1


def _columns(source: Source, header: Line, body: list[Line]) -> dict[int, str]:
    place, headings = header
    if len(headings) > MAX_COLUMNS:
        raise source.refuse(place, f"a table may have {MAX_COLUMNS:,} columns at most.")
    names = [field_name(heading) for heading in headings]
    # pandas and R leave the heading of their row numbers empty.
    if not names[0] and body and all(cells[0].isdigit() for _, cells in body):
        names[0] = "row_index"
    indexes: dict[str, int] = {}
    for index, name in enumerate(names):
        if name and indexes.setdefault(name, index) != index:
            problem = f"columns {indexes[name] + 1} and {index + 1} are both named {quoted(name)}. Rename one."
            raise source.refuse(place, problem, name)
    if not indexes:
        raise source.refuse(place, "the header names no column.")
    return {index: name for name, index in indexes.items()}


def _looks_like_total(cells: list[str]) -> bool:
    if cells[0].strip().lower().rstrip(":") not in ("total", "totals", "grand total"):
        return False
    return len(cells) > 1 and all(re.fullmatch(r"[-\d.,\s]*", cell) for cell in cells[1:])
