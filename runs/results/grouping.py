"""What a grouping is; grouping an evaluation's cases by one of their fields, and choosing one when nobody has."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical
from gauges.core.record import descend
from gauges.core.stats.sample import Ints, Mask
from gauges.core.wording import value_text
from gauges.database import raw_rows
from runs.datasets.cases import find_field, resolve_field
from runs.evidence.excerpts import excerpt
from runs.models import Case, DatasetVersion
from runs.results.arrays.frame import Frame
from runs.results.categories import ROOTS, likely_fields

# An automatic grouping has few groups, or else groups of this many cases on average.
FEW_GROUPS, SMALLEST_GROUP = 10, 5
UNGROUPED = "-"
LONGEST_LABEL = 80
RUN_PREFIX = "run."


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_slot` and `unit` are parallel to a frame's slots. The first indexes `values`, where a missing field is None.

    A group may be empty. `key` changes whenever the groups do.
    """

    path: str
    values: Sequence[JSON]
    of_slot: Ints
    unit: Ints
    key: object

    @cached_property
    def sizes(self) -> Ints:
        """In cases."""
        return self.count_cases(np.ones(len(self.unit), bool))

    @cached_property
    def runs(self) -> Ints:
        return np.bincount(self.of_slot, minlength=len(self.values))

    @cached_property
    def spread_cases(self) -> int:
        """How many cases have runs in more than one group."""
        differs = (self.unit[1:] == self.unit[:-1]) & (self.of_slot[1:] != self.of_slot[:-1])
        return len(np.unique(self.unit[1:][differs]))

    @cached_property
    def ranks_by_name(self) -> Ints:
        return ranks_by_name(self.values, self.gap)

    def count_cases(self, slots: Mask) -> Ints:
        """For each group, the cases that have one of these slots in it."""
        count = len(self.values)
        pairs = np.sort(self.unit[slots] * count + self.of_slot[slots], kind="stable")
        return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % count, minlength=count)

    def gap(self, group: int) -> str | None:
        """Why a group's runs have no value, if that is what they share."""
        return None

    def full_label(self, group: int) -> str:
        return group_label(self.values[group])

    def label(self, group: int) -> str:
        return excerpt(self.full_label(group), LONGEST_LABEL)


@dataclass(frozen=True, eq=False)
class CaseGrouping(Grouping):
    """`of_case` is parallel to a frame's `case_ids`."""

    of_case: Ints


def ranks_by_name(values: Sequence[JSON], gap: Callable[[int], str | None] = lambda _: None) -> Ints:
    """Each group's place by its value: numbers in their order, then the rest as text."""

    def place(group: int) -> tuple[bool, float, str]:
        value = values[group]
        if isinstance(value, int | float):
            return False, value, ""
        return True, 0, str(gap(group) or value).casefold()

    return np.argsort(sorted(range(len(values)), key=place))


def group_label(value: JSON) -> str:
    text = value_text(value)
    return text if text.strip() else "(blank)"


def is_run_path(path: str) -> bool:
    return path.removeprefix(RUN_PREFIX).partition(".")[0] in ("output", "gauge")


def group_cases(frame: Frame, path: str) -> CaseGrouping:
    if frame.evaluation.is_scoring:
        raise Refused("These runs belong to no dataset, so they have no cases to group.", field="group_by")
    version = frame.evaluation.dataset
    if is_run_path(path) and not find_field(version, path):
        raise Refused(
            f"A comparison groups only by fields of the cases: {path} may put a case in one group before and in "
            "another after. Group each evaluation by it instead.",
            field="group_by",
        )
    path = resolve_field(version, path)
    key = (path, frame.evaluation.uid)

    def compute() -> CaseGrouping:
        ids, codes, values = _field(version.pk, version.fingerprint, version.created_at, path)
        present, of_case = np.unique(codes[np.searchsorted(ids, frame.case_ids)], return_inverse=True)
        found = [values[code] for code in present.tolist()]
        return CaseGrouping(path, found, of_case[frame.unit], frame.unit, key, of_case)

    return frame.remember(("grouping", key), compute)


@lru_cache(maxsize=16)
def _field(version_id: int, fingerprint: str, created_at: object, path: str) -> tuple[Ints, Ints, list[JSON]]:
    """A field of every case of a version, which never changes: row ids, a code for each, and the codes' values."""
    root, _, rest = path.partition(".")
    column = "key" if root == "id" else root
    values: list[JSON] = []
    by_value: dict[object, int] = {}
    ids: list[int] = []
    codes: list[int] = []

    def code_of(stored: str | None) -> int:
        try:
            value = stored if column in ("key", "split") else descend(json.loads(stored or ""), rest)
        except LookupError:
            value = None
        code = by_value.setdefault(value if isinstance(value, str) else (canonical(value),), len(values))
        if code == len(values):
            values.append(value)
        return code

    for rows in raw_rows(Case.objects.filter(version=version_id).order_by("id").values_list("id", column), chunk=2000):
        # Cases often share their whole meta, so each distinct text is parsed once.
        parsed = {stored: code_of(stored) for stored in dict.fromkeys(stored for _, stored in rows)}
        ids += [id for id, _ in rows]
        codes += [parsed[stored] for _, stored in rows]
    return np.array(ids, np.int64), np.array(codes, np.int64), values


def group_fields(version: DatasetVersion, chosen: Grouping | None) -> list[str]:
    """The fields that cases can be grouped by, with those about a case before those in it."""
    fields = sorted(version.fields, key=lambda path: ROOTS.index(path.partition(".")[0]))
    return list(dict.fromkeys(fields + ["split"] * bool(version.splits) + ([chosen.path] if chosen else [])))


def likely_grouping(frame: Frame, path: str) -> CaseGrouping | None:
    """By `path`, or without one by a likely field. None if there is no such field, or `path` is UNGROUPED."""
    if path:
        return None if path == UNGROUPED else group_cases(frame, path)
    cases = frame.evaluation.cases
    most = max(min(FEW_GROUPS, 2 * cases // 3), cases // SMALLEST_GROUP)
    groupings = (group_cases(frame, field) for field in (likely_fields(frame.evaluation) if most > 1 else []))
    return next((grouping for grouping in groupings if 2 <= len(grouping.values) <= most), None)
