"""Matching the cases of two evaluations by their content."""

from dataclasses import dataclass, field

import numpy as np

from gauges.core.stats.sample import Ints
from gauges.database import raw_rows
from runs.models import Case
from runs.results.arrays.frame import Frame


@dataclass(frozen=True, eq=False)
class Pairing:
    """`partner` gives each baseline case's index among the candidate's cases, or -1. The lists hold case ids."""

    partner: Ints
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    @property
    def shared(self) -> int:
        return int(np.count_nonzero(self.partner >= 0))


def pair_cases(baseline: Frame, candidate: Frame) -> Pairing:
    if np.array_equal(baseline.case_ids, candidate.case_ids):
        return Pairing(np.arange(len(baseline.case_ids)))
    key = ("pairing", baseline.evaluation.uid, candidate.evaluation.uid)
    return candidate.remember(key, lambda: _by_content(_cases(baseline), _cases(candidate)))


def _by_content(old: dict[str, str], new: dict[str, str]) -> Pairing:
    place = {digest: index for index, digest in enumerate(new.values())}
    return Pairing(
        np.array([place.get(digest, -1) for digest in old.values()], np.int64),
        changed=[key for key, digest in old.items() if new.get(key, digest) != digest],
        removed=[key for key in old if key not in new],
        added=[key for key in new if key not in old],
    )


def _cases(frame: Frame) -> dict[str, str]:
    """Each case's digest by its id, in the frame's order."""
    wanted = set(frame.case_ids.tolist())
    cases = Case.objects.filter(version=frame.evaluation.dataset_version)
    query = cases.order_by("id").values_list("id", "key", "digest")
    return {key: digest for rows in raw_rows(query) for id, key, digest in rows if id in wanted}
