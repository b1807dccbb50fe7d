"""Files with one row for each case: recorded outputs and labels."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.tables.fields import find_field, key_text, listing
from gauges.core.tables.reader import read_rows
from gauges.core.tables.rows import Row
from gauges.core.wording import quoted


def read_keyed(content: bytes, name: str, keys: Sequence[str], *, bare: str) -> Iterator[tuple[str, Row]]:
    """Each row with its key, which comes from the first of the fields `keys` that the file has.

    A file may also be one object, from key to row. There, a value that is no object stands for the field `bare`.
    """
    with tempfile.TemporaryDirectory(prefix="evalsite-") as folder:
        path = Path(folder) / "rows"
        path.write_bytes(content)
        rows = list(read_rows(path, name, keys=tuple(keys)))
    rows, field = keyed_rows(rows, name, keys, bare=bare)
    if field is None:
        raise Refused(f'{name} needs the field "{keys[0]}". Its fields are {listing(rows[0].values)}.', field=keys[0])
    for row in rows:
        yield take_key(row, field, name), row


def keyed_rows(rows: list[Row], name: str, keys: Sequence[str], *, bare: str) -> tuple[list[Row], str | None]:
    """The rows, with a file of one object opened into them, and the first of the fields `keys` that they have."""
    if not rows or not rows[0].values:
        raise Refused(f"{name} holds no rows: it is empty, or has only a header.")
    field = find_field(rows[0].values, keys)
    is_document = name.lower().removesuffix(".gz").endswith((".json", ".yaml", ".yml"))
    if field is None and len(rows) == 1 and is_document and not find_field(rows[0].values, [bare]):
        field = keys[0]
        rows = [
            Row(f"key {quoted(key)}", (value if isinstance(value, dict) else {bare: value}) | {field: key})
            for key, value in rows[0].values.items()
        ]
    return rows, field


def take_key(row: Row, field: str, name: str) -> str:
    if not (key := key_text(row.values.pop(field, None), field, f"{name}, {row.place}")):
        raise Refused(f"{name}, {row.place}: the field {quoted(field)} is empty.", field=field)
    return key


def read_outputs(content: bytes, name: str) -> dict[str, JSON]:
    """A recorded program's outputs by case id. An exported run that failed has none."""
    outputs: dict[str, JSON] = {}
    places: dict[str, str] = {}
    for key, row in read_keyed(content, name, ("id", "case", "case_id", "scenario", "task_id"), bare="output"):
        if (field := find_field(row.values, ["output"])) is None:
            problem = f'there is no field "output". The other fields are {listing(row.values) or "none"}.'
            raise Refused(f"{name}, {row.place}: {problem}", field="output")
        if key in places:
            problem = f"the case {quoted(key)} already has an output, on {places[key]}. Keep one row for each case."
            raise Refused(f"{name}, {row.place}: {problem}", field="id")
        places[key] = row.place
        if has_output(row, field):
            outputs[key] = row.values[field]
    return outputs


def has_output(row: Row, field: str) -> bool:
    return field in row.values and not (row.values.get("status") == "failed" and row.values[field] in (None, ""))
