"""Rows that lie inside other objects, as SQuAD's questions lie in paragraphs, and those in articles."""

from collections.abc import Iterable, Iterator

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, MAX_DEPTH, dumps
from gauges.core.tables.fields import find_field
from gauges.core.tables.rows import MAX_ROW_CHARACTERS, Row, Source, unpacked_limit
from gauges.core.wording import listing, quoted, suggestion


def nested_rows(source: Source, records: Iterable[Row], path: str) -> Iterator[Row]:
    """The objects at `path` in each record, with the other fields of all the objects around them."""
    steps = path.split(".")
    if not all(steps) or len(steps) > MAX_DEPTH:
        raise Refused(f"{quoted(path)} is not a path to rows. Write one such as data.paragraphs.qas.", field="rows")
    room = limit = unpacked_limit(source.path.stat().st_size)
    for record in records:
        # All of a record is weighed before any row is built, so that too large a one is refused at once.
        found = list(_walk(source, record.place, record.values, steps, [], 0))
        for place, _, _, size in found:
            if size > MAX_ROW_CHARACTERS:
                raise source.too_long(place)
            if (room := room - size) < 0:
                problem = f"with the fields that they inherit, the rows come to more than {limit >> 20} MiB."
                raise source.refuse(place, problem, "rows")
        for place, own, parents, _ in found:
            yield Row(place, _inheriting(own, parents))


Parents = list[tuple[str, dict[str, JSON]]]


def _walk(
    source: Source, place: str, values: dict[str, JSON], steps: list[str], parents: Parents, size: int, name: str = ""
) -> Iterator[tuple[str, dict[str, JSON], Parents, int]]:
    if not steps:
        yield place, values, parents, size + len(dumps(values))
        return
    if (key := find_field(values, steps[:1])) is None:
        problem = f"there is no field {quoted(steps[0])} to find rows in. The fields are {listing(values) or 'none'}."
        raise source.refuse(place, problem + suggestion(steps[0], values), "rows")
    others = {field: value for field, value in values.items() if field != key}
    if not parents and source.is_document:
        # As in {"train": […], "test": […]}: such a list is another table, and no fact about these rows.
        for field in [field for field, value in others.items() if holds_objects(value)]:
            source.warn(f"table {field}", place, f"the list {quoted(field)} lies beside the rows, and is left out.")
            del others[field]
    parents, size = [*parents, (name or "parent", others)], size + len(dumps(others))
    inner = values[key]
    for number, item in enumerate(inner if isinstance(inner, list) else [] if inner is None else [inner], 1):
        within = f"{place}, item {number} of {key}"
        if not isinstance(item, dict):
            raise source.refuse(within, "this is not an object with named fields, so it cannot be a row.", "rows")
        yield from _walk(source, within, item, steps[1:], parents, size, key)


def _inheriting(own: dict[str, JSON], parents: Parents) -> dict[str, JSON]:
    """A parent's field whose name is taken gets the parent's name before it, as in paragraphs_id."""
    values = dict(own)
    for name, fields in reversed(parents):
        for field, value in fields.items():
            while field in values:
                field = f"{name}_{field}"
            values[field] = value
    return values


def holds_objects(value: JSON) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
