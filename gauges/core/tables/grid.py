"""From a grid of text cells, as CSV and workbooks have, to rows: the header, empty rows and JSON columns."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeAlias

from gauges.core.jsontext import JSON, is_too_deep
from gauges.core.tables.cells import as_json, as_python, looks_like_list, unguard
from gauges.core.tables.names import is_usual
from gauges.core.tables.rows import INDEX, MAX_COLUMNS, Row, Source
from gauges.core.wording import quoted

Line: TypeAlias = tuple[str, list[str]]

SAMPLE_LINES = 50


def field_name(heading: str) -> str:
    """One spelling for a heading in any case and spacing: " Ticket Title" is ticket_title."""
    return "_".join(unicodedata.normalize("NFKC", unguard(heading)).replace("\ufeff", "").lower().split())


def read_grid(source: Source, lines: Callable[[], Iterator[Line]], *, ragged: bool) -> Iterator[Row]:
    """`lines` starts the grid afresh at each call. In a `ragged` grid, lines never have their last empty cells."""
    json_fields = _json_fields(source, _text_rows(source, lines(), ragged))
    printed: set[str] = set()
    for row in _text_rows(source, lines(), ragged):
        values = row.values
        for field, cell in values.items():
            if field in json_fields:
                values[field] = _parsed(source, row.place, cell)
                if field not in printed and values[field] is not None and as_json(cell) is None:
                    printed.add(field)
                    problem = f"the field {quoted(field)} is read as Python's lists and dicts."
                    source.warn(
                        f"python {field}", row.place, f"{problem} For text, start each cell with an apostrophe."
                    )
            elif cell.startswith("'"):
                values[field] = unguard(cell)
            elif cell in ("nan", "NaN"):
                problem = (
                    f"{quoted(cell)} in the field {quoted(field)} stays text. If it means no value, empty the cell."
                )
                source.warn(f"nan {field}", row.place, problem)
        yield row


def _structure(source: Source, cell: str) -> JSON:
    """A file that a version keeps as bytes has no stated layout, and its Python lists stay the text that they were."""
    value = as_json(cell)
    return as_python(cell) if value is None and source.stated else value


def _parsed(source: Source, place: str, cell: str) -> JSON:
    value = _structure(source, cell)
    if is_too_deep(value, cell):
        raise source.too_deep(place)
    return value


def _json_fields(source: Source, rows: Iterator[Row]) -> set[str]:
    """The columns in which every filled cell is a list or an object. Most files settle this in their first row."""
    first = next(rows, None)
    if first is None:
        return set()
    possible, filled = set(first.values), set()
    for row in chain([first], rows):
        for field in [field for field, cell in row.values.items() if field in possible and cell.strip()]:
            if _structure(source, cell := row.values[field]) is None:
                possible.remove(field)
                if field in filled or looks_like_list(cell):
                    problem = f"the field {quoted(field)} stays text, since {quoted(cell)} is no list or object"
                    source.warn(f"list {field}", row.place, f"{problem} in JSON. For lists, write each cell as JSON.")
            filled.add(field)
        if not possible:
            break
    return possible & filled


def _text_rows(source: Source, lines: Iterator[Line], ragged: bool) -> Iterator[Row]:
    sample = list(islice(_marking_gaps(lines), SAMPLE_LINES))
    if not sample:
        return
    if source.layout.columns:
        header, body = _stated_header(source, [line for line, _ in sample], ragged)
    else:
        header, *body = (line for line, _ in sample[_header_index(sample) :])
    columns = _columns(source, header, body)
    if not source.layout.columns and _looks_like_data(header[1], body):
        source.warn("header", header[0], "this is taken for the header, but looks like data." + _no_header(source))
    width = max(columns) + 1
    unnamed = [index for index in range(width) if index not in columns]
    total = None
    for place, cells in chain(body, lines):
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < width and not ragged:
            problem = (
                f"this row has {len(cells)} of the {width} cells. In such rows, the last cells are taken as empty."
            )
            source.warn("short", place, problem)
        cells += [""] * (width - len(cells))
        for index in chain(unnamed, range(width, len(cells))):
            if cells[index].strip():
                problem = f"column {index + 1} holds {quoted(cells[index])}, but has no name"
                if source.layout.columns:
                    raise source.refuse(place, f"{problem} in --columns. Name every column.", "columns")
                advice = "Give the table one header row, and put quotes around a cell that holds the separator."
                raise source.refuse(place, f"{problem} on {header[0]}. {advice}")
        total = place if _looks_like_total(cells[min(columns) : width]) else None
        yield Row(place, {field: cells[index] for index, field in columns.items()})
    if total:
        raise source.refuse(total, "the last row looks like a row of totals. Remove it.")


def _stated_header(source: Source, sample: list[Line], ragged: bool) -> tuple[Line, list[Line]]:
    names = list(source.layout.columns)
    place, first = sample[0]
    if (widest := max(len(cells) for _, cells in sample)) < len(names) and not ragged:
        raise source.refuse(place, f"--columns names {len(names)} columns, but the rows have {widest}.", "columns")
    if list(map(field_name, first)) == list(map(field_name, names)):
        return (place, names), sample[1:]
    if len(first) > 1 and 2 * sum(map(is_usual, first)) > len(first):
        source.warn("header", place, "this is taken for a row, but looks like a header. If it is, leave out --columns.")
    return (place, names), sample


def _no_header(source: Source) -> str:
    return source.offer("If the file has no header, name its columns with --columns a,b,c.")


def _looks_like_data(headings: list[str], body: list[Line]) -> bool:
    """A heading is a sentence, or one of the values below it."""
    # One option of a question may happen to be a word such as "input".
    if is_usual(headings[0]) or sum(map(is_usual, headings)) > (len(headings[0].split()) > 3):
        return False
    below = {(index, cell) for _, cells in body for index, cell in enumerate(cells) if cell.strip()}
    return any(
        (index, heading) in below
        or len(heading.split()) > 6
        or (heading.endswith(("?", ".")) and heading.count(" ") > 1)
        for index, heading in enumerate(headings)
    )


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
    # pandas and R leave the heading of their index empty.
    if not names[0] and body and all(cells[0].strip() for _, cells in body):
        names[0] = INDEX
    indexes: dict[str, int] = {}
    for index, name in enumerate(names):
        if name and indexes.setdefault(name, index) != index:
            problem = f"columns {indexes[name] + 1} and {index + 1} are both named {quoted(name)}. Rename one."
            if source.stated and _looks_like_data(headings, body):
                raise source.refuse(place, problem + _no_header(source), "columns")
            raise source.refuse(place, problem, name)
    if not indexes:
        raise source.refuse(place, "the header names no column.")
    return {index: name for name, index in indexes.items()}


def _looks_like_total(cells: list[str]) -> bool:
    if cells[0].strip().lower().rstrip(":") not in ("total", "totals", "grand total"):
        return False
    return len(cells) > 1 and all(re.fullmatch(r"[-\d.,\s]*", cell) for cell in cells[1:])
