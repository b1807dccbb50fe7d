"""The rows of a file that is one object: a list under some key, or a table as pandas and column stores write one."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.fields import find_field
from gauges.core.tables.names import INPUTS, is_usual
from gauges.core.tables.rows import INDEX, Row, Source
from gauges.core.wording import listing

WRAPPERS = ("cases", "data", "examples", "items", "labels", "outputs", "records", "results", "rows", "samples", "tests")
_CASE_PARTS = {"input", "inputs", "vars", "reference", "expected", "meta", "metadata", "output", "outputs"}


def open_document(source: Source, document: Row) -> Iterator[Row]:
    """An object that is none of these is itself the one row."""
    source.is_document = True
    values = document.values
    lists = [key for key in WRAPPERS if _holds_rows(values.get(key))]
    wraps = len(lists) == 1 and not {"id", "input"} & set(values)
    if source.layout.rows and not is_frame(values):
        yield document
    elif wraps and not _has_input_column(values, len(values[lists[0]])):
        source.remarks.wrapper = lists[0]
        for number, item in enumerate(values[lists[0]], 1):
            yield source.row(f"item {number} of {lists[0]}", item)
    else:
        yield from _table(source, document) or [document]


def is_frame(values: dict[str, JSON]) -> bool:
    """Whether an object is surely a whole table, even as the only line of a JSON Lines file."""
    return _is_split(values) or all(
        isinstance(value, dict) and value and _likeness(value) == -2 for value in values.values()
    )


def _has_input_column(values: dict[str, JSON], rows: int) -> bool:
    return all(isinstance(value, list) and len(value) == rows for value in values.values()) and any(
        find_field([field], INPUTS) and not _holds_rows(value) for field, value in values.items()
    )


def _holds_rows(value: JSON) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value[:1])


def _table(source: Source, document: Row) -> Iterator[Row] | None:
    values = document.values
    if _is_split(values):
        return _split(source, values)
    # In a file with a row for each case, the keys may be the cases' ids.
    if not values or (source.keys and not find_field(values, [*source.keys, "output"])):
        return None
    if all(isinstance(value, list) for value in values.values()):
        return _lists(source, document)
    if all(isinstance(value, dict) and value for value in values.values()):
        return _objects(source, document)
    lists = [key for key, value in values.items() if isinstance(value, list) and len(value) > 1 and is_usual(key)]
    if len(lists) > 1 and find_field(lists, INPUTS) and len({len(values[key]) for key in lists}) == 1:
        problem = f"this is read as one row. If {listing(lists)} are columns, remove the keys that hold no list."
        source.warn("lists", document.place, problem)
    return None


def _is_split(values: dict[str, JSON]) -> bool:
    """pandas' orientations "split" and "tight"."""
    if not {"columns", "data"} <= set(values) <= {"columns", "data", "index", "index_names", "column_names"}:
        return False
    return all(isinstance(part, list) for part in values.values()) and all(
        isinstance(row, list) for row in values["data"]
    )


def _split(source: Source, values: dict[str, JSON]) -> Iterator[Row]:
    names, rows = [as_text(name) for name in values["columns"]], values["data"]
    if len(set(names)) < len(names):
        raise source.refuse("its columns", f"a name is used twice among {listing(names)}. Rename one.")
    if len(index := values.get("index", range(len(rows)))) != len(rows):
        raise source.refuse("its index", f"there are {len(index):,} entries for {len(rows):,} rows.")
    named = (source.named(f"item {number} of data", row, names).values for number, row in enumerate(rows, 1))
    return _indexed(index, named)


def _lists(source: Source, document: Row) -> Iterator[Row] | None:
    columns = document.values
    if any(isinstance(item, dict) and "role" in item for column in columns.values() for item in column[:1]):
        return None
    if all(_holds_rows(column) for column in columns.values()):
        return None
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        problem = f"its lists have from {min(lengths):,} to {max(lengths):,} items, so they are one row and no columns."
        source.warn("lists", document.place, problem)
        return None
    if set(columns) <= _CASE_PARTS:
        source.warn("lists", document.place, "its lists are read as columns. If it is one case, put it in a list.")
    return _indexed(
        range(min(lengths)), (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    )


def _objects(source: Source, document: Row) -> Iterator[Row] | None:
    """pandas' orientations "columns" and "index" are one shape, so the keys must tell which are the fields."""
    outer = document.values
    inner = dict.fromkeys(key for value in outer.values() for key in value)
    is_grid = all(len(value) == len(inner) for value in outer.values())
    if set(outer) & _CASE_PARTS and not (is_grid and _likeness(inner) < 0):
        if is_grid and len(outer) > 1:
            problem = f'this is read as one row. If {listing(inner)} are rows, save it with orient="records".'
            source.warn("orientation", document.place, problem)
        return None
    lead = 1 if source.keys else _likeness(outer) - _likeness(inner)
    if not is_grid and lead >= 0 and _likeness(inner) >= 0:
        return None
    if not lead:
        fields = listing(outer if len(outer) <= len(inner) else inner)
        problem = f'{fields} are taken for the fields. If they are rows, save it with orient="records".'
        source.warn("orientation", document.place, problem)
    if (lead or len(inner) - len(outer)) < 0:
        return _indexed(outer, outer.values())
    return _indexed(inner, ({name: column[key] for name, column in outer.items() if key in column} for key in inner))


def _likeness(keys: Collection[str]) -> int:
    """How much these look like the names of fields. Below 0, they look like an index."""
    if all(re.fullmatch(r"-?[0-9]+", key) for key in keys):
        return -2
    if 20 * sum(map(is_usual, keys)) >= len(keys):
        return 1
    return -1 if all(re.search("[0-9]", key) for key in keys) else 0


def _indexed(index: Collection[Any], rows: Iterable[dict[str, JSON]]) -> Iterator[Row]:
    """An index that only counts from 0 says nothing, and is left out."""
    counts = all(str(key) == str(number) for number, key in enumerate(index))
    for number, (key, values) in enumerate(zip(index, rows, strict=True), 1):
        name = INDEX
        while name in values:
            name += "_"
        yield Row(f"row {number}", values if counts else {name: as_text(key)} | values)
