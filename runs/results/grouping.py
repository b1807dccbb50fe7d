"""Grouping an evaluation's cases by one of their fields, and choosing a field when nobody has."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical
from gauges.core.record import descend
from gauges.core.stats.sample import Ints
from gauges.core.wording import value_text
from gauges.database import raw_rows
from runs.datasets.cases import resolve_field
from runs.evidence.excerpts import excerpt
from runs.models import Case, DatasetVersion
from runs.results.arrays.frame import Frame
from runs.results.categories import ROOTS, likely_fields

# An automatic grouping has few groups, or else groups of this many cases on average.
FEW_GROUPS, SMALLEST_GROUP = 10, 5
UNGROUPED = "-"
LONGEST_LABEL = 80


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_case` is parallel to a frame's `case_ids`, and indexes `values`. A missing field is the value None."""

    path: str
    values: list[JSON]
    of_case: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.of_case, minlength=len(self.values))

    def label(self, group: int) -> str:
        return excerpt(group_label(self.values[group]), LONGEST_LABEL)


def group_label(value: JSON) -> str:
    text = value_text(value)
    return text if text.strip() else "(blank)"


def group_cases(frame: Frame, path: str) -> Grouping:
    if frame.evaluation.is_scoring:
        raise Refused("These runs belong to no dataset, so they have no cases to group.", field="group_by")
    version = frame.evaluation.dataset
    path = resolve_field(version, path)

    def compute() -> Grouping:
        ids, codes, values = _field(version.pk, version.fingerprint, version.created_at, path)
        present, of_case = np.unique(codes[np.searchsorted(ids, frame.case_ids)], return_inverse=True)
        return Grouping(path, [values[code] for code in present.tolist()], of_case)

    return frame.remember(("grouping", frame.evaluation.uid, path), compute)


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


def likely_grouping(frame: Frame, path: str) -> Grouping | None:
    """By `path`, or without one by a likely field. None if there is no such field, or `path` is UNGROUPED."""
    if path:
        return None if path == UNGROUPED else group_cases(frame, path)
    cases = frame.evaluation.cases
    most = max(min(FEW_GROUPS, 2 * cases // 3), cases // SMALLEST_GROUP)
    groupings = (group_cases(frame, field) for field in (likely_fields(frame.evaluation) if most > 1 else []))
    return next((grouping for grouping in groupings if 2 <= len(grouping.values) <= most), None)
