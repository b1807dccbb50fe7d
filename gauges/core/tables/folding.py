"""Folding a file with several rows for each case into the cases, and the runs that it records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gauges.core.case import CaseData
from gauges.core.errors import Refused
from gauges.core.jsontext import dumps, fingerprint
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import FieldMapping, add_split, case_of, no_cases
from gauges.core.tables.reader import read_rows
from gauges.core.tables.repeats import Facts, Repeats, number_repeats
from gauges.core.tables.rows import INDEX, MAX_DOCUMENT_CHARACTERS, Remarks, Row
from gauges.core.wording import quoted


@dataclass(frozen=True)
class Folded:
    cases: list[CaseData]
    repeats: Repeats
    facts: Facts
    warnings: list[str]


def fold(path: Path, name: str, mapping: FieldMapping, layout: Layout) -> Folded:
    """The fields of `mapping.output` are no part of the cases."""
    assert mapping.repeat is not None
    remarks = Remarks()
    if not (keyed := list(_keyed(path, name, mapping, layout, remarks))):
        raise no_cases(name)
    repeats = number_repeats(keyed, mapping.repeat, name)
    if not (mapping.id or repeats.labels):
        repeats = repeats.numbered()
    shared = {"input": mapping.input, "reference": mapping.reference, "split": (mapping.split,)}
    for part, fields in shared.items():
        repeats.require_same(filter(None, fields), part, name)
    own = [field for field in (mapping.id, mapping.split, *mapping.input, *mapping.reference) if field]
    beside = [*mapping.output, *(field for field, _ in layout.where)]
    twins = _twins(repeats, read_rows(path, name, replace(layout, where=())), mapping) if layout.where else ()
    facts = Facts.among(repeats, [*own, *mapping.output, INDEX], beside, mapping.facts, twins)
    cases = []
    splits: dict[str, str] = {}
    for number, rows in enumerate(repeats.by_case.values(), 1):
        row = rows[min(rows)]
        values = {field: row.values[field] for field in own if field in row.values} | facts.of_case(row)
        cases.append(case := case_of(values, mapping, number, where := f"{name}, {row.place}"))
        add_split(splits, case.split, where, mapping.split)
    warnings = [*remarks.warnings.values(), *repeats.warnings]
    if mapping.id and repeats.count < len({fingerprint(row.values[mapping.repeat]) for _, row in keyed}):
        warnings += _ids_of_runs(cases, repeats, mapping.id)
    return Folded(cases, repeats, facts, warnings)


def _keyed(path: Path, name: str, mapping: FieldMapping, layout: Layout, remarks: Remarks) -> Iterator[tuple[str, Row]]:
    """Without an id, rows with the same input are one case."""
    numbers: dict[str, int] = {}
    room = MAX_DOCUMENT_CHARACTERS
    for row in read_rows(path, name, layout, remarks):
        if (room := room - len(dumps(row.values))) < 0:
            raise Refused(
                f"{name} has more than {MAX_DOCUMENT_CHARACTERS:,} characters, the limit for folding repeats."
            )
        case = case_of(row.values, mapping, 1, f"{name}, {row.place}")
        yield case.id if mapping.id else str(numbers.setdefault(fingerprint(case.input), len(numbers) + 1)), row


def _twins(repeats: Repeats, rows: Iterable[Row], mapping: FieldMapping) -> Iterator[tuple[Row, Row]]:
    """Each of `rows` beside a row of its case. What differs stays out of the cases, so each program gives the same."""

    def key(row: Row) -> str:
        return fingerprint([row.values.get(field) for field in (mapping.id, *mapping.input) if field])

    known = {key(row): row for its in repeats.by_case.values() for row in its.values()}
    return ((twin, row) for row in rows if (twin := known.get(key(row))))


def _ids_of_runs(cases: list[CaseData], repeats: Repeats, id: str) -> list[str]:
    if repeats.count > 1 or len({fingerprint(case.input) for case in cases}) == len(cases):
        return []
    problem = f"No two rows have the same {quoted(id)}, though some have the same input, so each is a case of its own."
    return [f'{problem} Name the field that a case\'s rows share with --id, or pass --id "" to fold by the input.']
