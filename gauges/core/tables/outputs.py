"""A file of ids and outputs: which field is what, and which case each row is for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.sourcefiles import MAX_FILE_BYTES
from gauges.core.tables.case_ids import match_ids, require_same_start
from gauges.core.tables.fields import find_field
from gauges.core.tables.keyed import keyed_rows, take_key
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import looks_like_output, repeat_advice
from gauges.core.tables.names import CONVERSATIONS, IDS, REPEATS, SPLITS
from gauges.core.tables.reader import read_rows
from gauges.core.tables.repeats import Repeats, number_repeats, several_programs
from gauges.core.tables.rows import INDEX, Remarks, Row
from gauges.core.wording import counted, listing, quoted

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class OutputsFile:
    name: str
    fields: list[str]
    rows: list[Row]
    warnings: list[str]

    def guess_id(self, case_ids: Collection[str]) -> str | None:
        """A field with a usual name, or else the first, if it holds ids of the cases and no value twice."""
        usual = find_field(self.fields, IDS)
        first = self.fields[0]
        is_key = len(set(self._sample(first))) == len(self._sample(first)) and len(self.fields) > 1
        return usual or (first if is_key and self.is_about(first, case_ids) else None)

    def is_about(self, id: str, case_ids: Collection[str]) -> bool:
        """Whether most of the first rows name one of these cases."""
        sample = set(self._sample(id))
        try:
            return 2 * len(match_ids(sample, case_ids)) > len(sample)
        except Refused:
            return True

    def guess_repeat(self, id: str | None, columns: Sequence[str], names: Sequence[str]) -> str | None:
        """The field with one of these names, if the rows of some case differ in `columns`."""
        if id and (field := find_field(self.fields, names)):
            first: dict[str, list[JSON]] = {}
            for row in self.rows:
                if first.setdefault(as_text(row.values.get(id)).strip(), _cells(row, columns)) != _cells(row, columns):
                    return field
        return None

    def guess_outputs(self, id: str | None, inputs: Collection[str], others: Collection[str]) -> list[str]:
        """`inputs` and `others` are the fields that the cases have, which a file of outputs may repeat."""
        free = [field for field in self.fields if field not in (id, INDEX) and not find_field(inputs, [field])]
        if plain := find_field(free, ["output"]):
            return [plain]
        new = [field for field in free if not find_field([*others, *SPLITS], [field])]
        usual = [field for field in free if looks_like_output(field)]
        if not usual and (repeat := find_field(new, REPEATS)) and self.guess_repeat(id, [repeat], [repeat]):
            conversation = find_field(free, CONVERSATIONS)
            return [conversation] if conversation else [field for field in new if field != repeat]
        return usual or new or free

    def _sample(self, field: str) -> list[str]:
        return [as_text(row.values.get(field)).strip() for row in self.rows[:SAMPLE_ROWS]]


@dataclass(frozen=True)
class MatchedRows:
    """`respelt` holds the ids that the file writes otherwise than the dataset, each with its case.

    With `repeats`, `by_case` has each case's first.
    """

    by_case: dict[str, Row]
    unknown: list[str]
    repeated: list[str]
    respelt: dict[str, str]
    repeats: Repeats | None = None


def read_outputs_file(path: Path, name: str, most_rows: int | None = None, layout: Layout = AS_SAVED) -> OutputsFile:
    rows, size, remarks = [], 0, Remarks()
    for row in islice(read_rows(path, name, layout, remarks, IDS), most_rows):
        rows.append(row)
        if (size := size + sum(len(as_text(value)) for value in row.values.values())) > MAX_FILE_BYTES:
            raise Refused(f"{name} holds more than {MAX_FILE_BYTES >> 20} MiB, the limit for recorded outputs.")
    rows, _ = keyed_rows(rows, name, IDS, bare="output")
    return OutputsFile(
        name, list(dict.fromkeys(field for row in rows for field in row.values)), rows, list(remarks.warnings.values())
    )


def match_rows(
    file: OutputsFile, id: str | None, columns: Sequence[str], case_ids: Sequence[str], repeat: str | None = None
) -> MatchedRows:
    """Without `id`, the rows are taken in the cases' order. Without `repeat`, a case's rows must agree in `columns`."""
    if id is None:
        if repeat:
            raise Refused("Rows with repeats cannot be taken in order. Say which field is the id.", field="id")
        if len(file.rows) != len(case_ids):
            sizes = f"{file.name} has {counted(len(file.rows), 'row')} for {counted(len(case_ids), 'case')}"
            raise Refused(f"{sizes}, so their order cannot match them. Give each row its case's id.", field="id")
        return MatchedRows(dict(zip(case_ids, file.rows, strict=True)), [], [], {})
    keyed = [(take_key(Row(row.place, dict(row.values)), id, file.name), row) for row in file.rows]
    written = dict.fromkeys(key for key, _ in keyed)
    if not (cases := match_ids(written, case_ids)):
        examples = f"The file has ids such as {listing(list(written)[:3])}, and the dataset {listing(case_ids[:3])}."
        raise Refused(f"No id in the field {quoted(id)} is the id of a case. {examples}", field="id")
    require_same_start(written, case_ids)
    unknown = [key for key in written if key not in cases]
    respelt = {key: case for key, case in cases.items() if key != case}
    if repeat:
        repeats = number_repeats(((cases[key], row) for key, row in keyed if key in cases), repeat, file.name)
        return MatchedRows(
            {key: rows[min(rows)] for key, rows in repeats.by_case.items()}, unknown, [], respelt, repeats
        )
    by_case: dict[str, Row] = {}
    repeated: dict[str, None] = {}
    for key, row in keyed:
        if key in cases and (first := by_case.setdefault(cases[key], row)) is not row:
            if _cells(first, columns) != _cells(row, columns):
                problem = f"the case {quoted(cases[key])} already has another output, on {first.place}."
                advice = several_programs(first.values, row.values) or repeat_advice(file.fields)
                raise Refused(
                    f"{file.name}, {row.place}: {problem} {advice or 'Keep one row for each case.'}", field="id"
                )
            repeated[cases[key]] = None
    return MatchedRows(by_case, unknown, list(repeated), respelt)


def _cells(row: Row, columns: Sequence[str]) -> list[JSON]:
    return [row.values.get(column) for column in columns]
