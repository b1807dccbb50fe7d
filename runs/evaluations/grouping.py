"""Grouping an evaluation's cases by one of their fields."""

import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical
from gauges.core.record import descend
from gauges.core.stats.sample import Ints
from gauges.database import raw_rows
from runs.datasets.selecting import resolve_field
from runs.evaluations.frame import Frame
from runs.models import Case


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_case` is parallel to a frame's `case_ids`, and indexes `values`. A missing field is the value None."""

    path: str
    values: list[JSON]
    of_case: Ints

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_case, minlength=len(self.values))


def group_cases(frame: Frame, path: str) -> Grouping:
    version = frame.evaluation.dataset_version
    if version is None:
        raise Refused("These runs belong to no dataset, so they have no cases to group.", field="group_by")
    path = resolve_field(version, path)
    ids, codes, values = _field(version.pk, version.fingerprint, version.created_at, path)
    present, of_case = np.unique(codes[np.searchsorted(ids, frame.case_ids)], return_inverse=True)
    return Grouping(path, [values[code] for code in present.tolist()], of_case)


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
