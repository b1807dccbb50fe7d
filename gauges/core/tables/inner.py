"""Fields within a row's objects, which go by paths such as info.task.actions."""

from collections.abc import Iterable, Iterator, Mapping

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.fields import find_field
from gauges.core.tables.layout import Layout
from gauges.core.tables.rows import Row
from gauges.core.wording import listing, quoted

Values = dict[str, JSON]
SHOWN_VALUES = 20


def keys_to(values: Mapping[str, JSON], path: str) -> list[str]:
    """The keys that lead to a path, or none if it names nothing. A key may itself hold dots."""
    if field := find_field(values, [path]):
        return [field]
    steps = path.split(".")
    for cut in range(1, len(steps)):
        field = find_field(values, [".".join(steps[:cut])])
        if field and isinstance(inner := values[field], dict) and (rest := keys_to(inner, ".".join(steps[cut:]))):
            return [field, *rest]
    return []


def value_at(values: JSON, keys: Iterable[str]) -> JSON:
    for key in keys:
        values = values[key]
    return values


def inner_paths(values: Mapping[str, JSON], depth: int) -> Iterator[str]:
    """Each object comes before what it holds."""
    for field, value in values.items():
        yield field
        if depth and isinstance(value, dict):
            yield from (f"{field}.{path}" for path in inner_paths(value, depth - 1))


def lift(row: Row, layout: Layout) -> Row:
    """Each of the layout's paths becomes a field of the row, named by the path."""
    values = row.values
    for path in (*layout.copied, *sorted(layout.moved, key=lambda path: -path.count("."))):
        if len(keys := keys_to(row.values, path)) > 1:
            rest = _without(values, keys) if path in layout.moved else values
            source = values if keys_to(values, path) == keys else row.values
            values = rest | {".".join(keys): value_at(source, keys)}
    return Row(row.place, values)


def _without(values: Values, keys: list[str]) -> Values:
    """A copy, since rows share what they inherit. An object that this empties goes too."""
    first, *rest = keys
    if first not in values:
        return values
    if rest and (kept := _without(values[first], rest)):
        return values | {first: kept}
    return {field: value for field, value in values.items() if field != first}


def select(rows: Iterable[Row], path: str, wanted: str, name: str) -> Iterator[Row]:
    """The rows that have this value, as text."""
    others: dict[str, None] = {}
    fields: Values = {}
    found = False
    for row in rows:
        if not (keys := keys_to(row.values, path)):
            fields = row.values
        elif (text := as_text(value_at(row.values, keys)).strip()) == wanted:
            found = True
            yield row
        elif len(others) < SHOWN_VALUES:
            others[text] = None
    if not found and (others or fields):
        there = f"It has {listing(others)} there." if others else f"It has no such field, but {listing(fields)}."
        raise Refused(f"No row of {name} has {quoted(wanted)} in {quoted(path)}. {there}", field="where")
