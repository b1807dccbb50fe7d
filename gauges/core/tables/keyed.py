"""Files whose rows go by their cases' ids: recorded outputs and labels."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.gauge import MOST_REPEATS
from gauges.core.jsontext import JSON
from gauges.core.tables.fields import find_field, key_text
from gauges.core.tables.names import REPEATS
from gauges.core.tables.reader import read_rows
from gauges.core.tables.repeats import Facts, RecordedRuns, Repeats, label_rows
from gauges.core.tables.rows import INDEX, Row
from gauges.core.wording import listing, quoted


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


@dataclass(frozen=True)
class Recorded:
    """By case id: the `runs` of each repeat, or else one of the `outputs`, which stands for every repeat."""

    outputs: dict[str, JSON]
    runs: RecordedRuns


def read_recorded(content: bytes, name: str) -> Recorded:
    """A recorded program's file. Its field `repeat` counts only if some case has more than one row."""
    keyed = list(read_keyed(content, name, ("id", "case", "case_id", "scenario", "task_id"), bare="output"))
    for _, row in keyed:
        if (field := find_field(row.values, ["output"])) is None:
            problem = f'there is no field "output". The other fields are {listing(row.values) or "none"}.'
            raise Refused(f"{name}, {row.place}: {problem}", field="output")
        row.values["output"] = row.values.pop(field)
    first: dict[str, Row] = {}
    for key, row in keyed:
        if first.setdefault(key, row) is not row:
            if field := find_field(first[key].values | row.values, ["repeat"]):
                return Recorded({}, _runs(keyed, field, name))
            problem = f"the case {quoted(key)} already has an output, on {first[key].place}."
            usual = find_field(row.values, REPEATS)
            advice = f"rename {quoted(usual)} to" if usual else "give each the field"
            advice = f'Keep one row for each case, or {advice} "repeat", counted from 1.'
            raise Refused(f"{name}, {row.place}: {problem} {advice}", field="id")
    return Recorded({key: row.values["output"] for key, row in keyed if has_output(row, "output")}, {})


def _runs(keyed: list[tuple[str, Row]], field: str, name: str) -> RecordedRuns:
    by_case: dict[str, dict[int, Row]] = {}
    for key, rows in label_rows(keyed, field, name).items():
        for label, row in rows.items():
            if not (label.isascii() and label.isdigit() and 1 <= int(label) <= MOST_REPEATS):
                problem = f"a repeat is a whole number from 1 to {MOST_REPEATS}, and this one is {quoted(label)}."
                raise Refused(f"{name}, {row.place}: {problem}", field="repeat")
            by_case.setdefault(key, {})[int(label)] = row
    repeats = Repeats(field, by_case, [])
    return Facts.among(repeats, ["output", INDEX], (), None).runs(repeats, ["output"])


def has_output(row: Row, field: str) -> bool:
    return field in row.values and not (row.values.get("status") == "failed" and row.values[field] in (None, ""))
