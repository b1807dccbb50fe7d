"""A file with a row for each case and repeat: which repeat each row is, and what it records of its run."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from gauges.core.errors import Refused
from gauges.core.gauge import MOST_REPEATS
from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.fields import find_field, key_text, loose
from gauges.core.tables.inner import Values
from gauges.core.tables.names import FACTS, PROGRAMS
from gauges.core.tables.rows import Row
from gauges.core.wording import counted, listing, quoted, some

# Some fields of a row. None stands for a whole field, and an inner selection for a part of an object.
Selection = dict[str, "Selection | None"]


@dataclass(frozen=True)
class RecordedRun:
    """It failed if `error` is set."""

    output: JSON = None
    facts: Values = field(default_factory=dict)
    error: str | None = None
    eligible: bool = True


RecordedRuns = dict[str, dict[int, RecordedRun]]


@dataclass(frozen=True)
class Repeats:
    """Each case's rows by repeat. `labels` are the file's words for the repeats, unless each case has its own."""

    field: str
    by_case: dict[str, dict[int, Row]]
    labels: list[str]

    @property
    def count(self) -> int:
        return max(map(max, self.by_case.values()))

    @property
    def sentence(self) -> str:
        if self.labels == [str(number) for number in range(1, self.count + 1)]:
            return f"{counted(self.count, 'repeat')}, by the field {quoted(self.field)}."
        order = f"which is {some(self.labels)} in turn" if self.labels else "in its order within each case"
        return f"{counted(self.count, 'repeat')}, by the field {quoted(self.field)}, {order}."

    @property
    def warnings(self) -> list[str]:
        return lacking_repeats(self.by_case, self.count)

    def numbered(self) -> "Repeats":
        """With the cases named 1, 2, 3… by their own values of the field, since rows may be in any order."""
        cases = sorted(self.by_case.values(), key=lambda rows: _natural(as_text(rows[1].values[self.field])))
        return replace(self, by_case={str(number): rows for number, rows in enumerate(cases, 1)})

    def require_same(self, fields: Iterable[str], part: str, name: str) -> None:
        for column in fields:
            for key, rows in self.by_case.items():
                first, *others = rows.values()
                if other := next((row for row in others if row.values.get(column) != first.values.get(column)), None):
                    within = _paths(_differences([[_only(first, column), _only(other, column)]]))
                    where = f", in {some(within)}" if within not in ([], [column]) else ""
                    raise Refused(
                        f"{name}, {other.place}: the {part} {quoted(column)} of case {quoted(key)} is not what it is "
                        f"on {first.place}{where}. A case's repeats must have the same {part}. Name only the fields "
                        "that they share, or give these rows different ids.",
                        field=part,
                    )


def lacking_repeats(held: Mapping[str, Collection[int]], count: int) -> list[str]:
    """A warning, if any of these cases lacks one of the first `count` repeats."""
    gaps = {key: missing for key, its in held.items() if (missing := count - sum(each <= count for each in its))}
    if not gaps:
        return []
    return [
        f"Of {counted(count, 'repeat')}, some are not recorded for {counted(len(gaps), 'case')}: {some(gaps)}. "
        f"An evaluation counts what is missing ({counted(sum(gaps.values()), 'run')}) as ineligible, and leaves it "
        "out of its readings. If the program failed there, they flatter it."
    ]


def number_repeats(keyed: Iterable[tuple[str, Row]], column: str, name: str) -> Repeats:
    """The field's values, in their natural order, become the repeats from 1."""
    by_label = label_rows(keyed, column, name)
    labels = sorted({label for rows in by_label.values() for label in rows}, key=_natural)
    sizes = [len(rows) for rows in by_label.values()]
    # Cases that share few of their values, such as the ids of runs, are numbered each by itself.
    if len(labels) > max(sizes) and 2 * sum(sizes) <= len(labels) * len(sizes):
        labels = []
    if (count := len(labels) or max(sizes)) > MOST_REPEATS:
        problem = f"{quoted(column)} gives {count:,} repeats, and an evaluation has {MOST_REPEATS} at most."
        raise Refused(f"{name}: {problem}", field="repeat")
    by_case = {
        key: {
            number: rows[label] for number, label in enumerate(labels or sorted(rows, key=_natural), 1) if label in rows
        }
        for key, rows in by_label.items()
    }
    return Repeats(column, by_case, labels)


def label_rows(keyed: Iterable[tuple[str, Row]], column: str, name: str) -> dict[str, dict[str, Row]]:
    by_label: dict[str, dict[str, Row]] = {}
    for key, row in keyed:
        where = f"{name}, {row.place}"
        if not (label := key_text(row.values.get(column), column, where)):
            raise Refused(f"{where}: the field {quoted(column)} does not say which repeat this is.", field="repeat")
        if whole := re.fullmatch(r"0*([0-9]+)(\.0+)?", label):
            label = whole[1]
        if (first := by_label.setdefault(key, {}).setdefault(label, row)) is not row:
            problem = f"the case {quoted(key)} already has {quoted(label)} in {quoted(column)}, on {first.place}."
            advice = several_programs(first.values, row.values) or "Keep one row for each case and repeat."
            raise Refused(f"{where}: {problem} {advice}", field="repeat")
    return by_label


def several_programs(first: Values, other: Values) -> str:
    """Advice, if two rows for one run seem to come from different programs."""
    column = find_field([column for column in first if first[column] != other.get(column)], PROGRAMS)
    if column is None or isinstance(first[column], dict | list):
        return ""
    condition = quoted(f"{column}={as_text(first[column])}")
    return f"If the file holds several programs, take one at a time, as with --where {condition}."


def _natural(label: str) -> tuple[list[str | int], str]:
    """run2 comes before run10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", label))], label


@dataclass(frozen=True)
class Facts:
    """The fields that are about a run and not about its case. Of those, `kept` are its facts."""

    of_run: Selection
    kept: Selection
    taken: Collection[str]

    @classmethod
    def among(
        cls,
        repeats: Repeats,
        taken: Collection[str],
        beside: Collection[str],
        stated: Sequence[str] | None,
        twins: Iterable[Sequence[Row]] = (),
    ) -> "Facts":
        """`taken` are the fields with another part. What holds one of the paths `beside` is about the run.

        So is what differs between `twins`, which are rows of one case from different programs.
        """
        taken = {*taken, repeats.field}
        cases = [[_rest(row, taken) for row in rows.values()] for rows in repeats.by_case.values()]
        fields = dict.fromkeys(column for rows in cases for values in rows for column in values)
        holders = {path.partition(".")[0] for path in beside} | {*beside}
        whole = [column for column in fields if loose(column) in FACTS or column in holders]
        paired = ([_rest(row, taken) for row in rows] for rows in twins)
        of_run = _differences(chain(cases, paired)) | dict.fromkeys([*whole, *(stated or ())])
        of_run = {column: of_run[column] for column in fields if column in of_run}
        return cls(of_run, of_run if stated is None else dict.fromkeys(stated), taken)

    @property
    def paths(self) -> list[str]:
        return _paths(self.kept)

    @property
    def left_out(self) -> list[str]:
        return _paths({column: part for column, part in self.of_run.items() if column not in self.kept})

    def of_case(self, row: Row) -> Values:
        return _split(_rest(row, self.taken), self.of_run)[1]

    def runs(self, repeats: Repeats, columns: Sequence[str]) -> RecordedRuns:
        """Several columns make an object."""
        return {
            key: {number: self._run(row, columns) for number, row in rows.items()}
            for key, rows in repeats.by_case.items()
        }

    def _run(self, row: Row, columns: Sequence[str]) -> RecordedRun:
        """An input or a reference may be named `error` or `eligible`, and says nothing of the run."""
        rest = _rest(row, self.taken)
        facts = _split(rest, self.kept)[0]
        if (stated := _stated_facts(rest.get("facts"))) is not None:
            facts = {name: value for name, value in facts.items() if name != "facts"} | stated
        cells = {column: row.values[column] for column in columns if column in row.values}
        output = cells if len(columns) > 1 else cells.get(columns[0])
        return RecordedRun(output, facts, _error(rest, cells), as_text(rest.get("eligible")).lower() != "false")


def _stated_facts(listed: JSON) -> Values | None:
    """Those of an exported run."""
    if isinstance(listed, list) and listed and all(isinstance(fact, dict) and "value" in fact for fact in listed):
        return {as_text(fact.get("name")): fact["value"] for fact in listed}
    return None


def _error(rest: Values, cells: Values) -> str | None:
    """Why a run failed. Beside an output, a mere text is no failure: promptfoo puts a failed assertion there."""
    error = rest.get(find_field(rest, ["error"]) or "error")
    if isinstance(error, dict) and error.get("message"):
        return as_text(error["message"])
    if any(cell not in (None, "") for cell in cells.values()):
        return None
    if error:
        return as_text(error)
    return "The recorded run has no output." if rest.get("status") == "failed" or not cells else None


def _rest(row: Row, taken: Collection[str]) -> Values:
    return {column: value for column, value in row.values.items() if column not in taken}


def _only(row: Row, column: str) -> Values:
    return {column: row.values.get(column)}


def _differences(cases: Iterable[Sequence[Values]]) -> Selection:
    """What differs within any one case, so that a field has one path in all of them."""
    found: Selection = {}
    for first, *others in cases:
        for other in others:
            _compare(first, other, found)
    return found


def _compare(first: Values, other: Values, found: Selection) -> None:
    for key in first | other:
        if key in first and key in other and first[key] == other[key]:
            continue
        if not (isinstance(first.get(key), dict) and isinstance(other.get(key), dict)):
            found[key] = None
        elif (inner := found.setdefault(key, {})) is not None:
            _compare(first[key], other[key], inner)


def _split(values: Values, selection: Selection) -> tuple[Values, Values]:
    """What is selected, and the rest."""
    chosen, rest = {}, {}
    for key, value in values.items():
        if key not in selection:
            rest[key] = value
        elif (inner := selection[key]) is None or not isinstance(value, dict):
            chosen[key] = value
        else:
            for side, part in zip((chosen, rest), _split(value, inner), strict=True):
                if part:
                    side[key] = part
    return chosen, rest


def _paths(selection: Selection) -> list[str]:
    return [
        path
        for key, inner in selection.items()
        for path in ([key] if inner is None else [f"{key}.{rest}" for rest in _paths(inner)])
    ]


def facts_sentences(facts: Sequence[str], left_out: Sequence[str]) -> list[str]:
    kept = [f"Facts of each run: {listing(facts)}."] if facts else []
    return kept + ([f"Left out, though they are about a run: {some(left_out, 10)}."] if left_out else [])
