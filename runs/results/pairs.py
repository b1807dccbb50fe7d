"""Two evaluations side by side, with their cases matched by content."""

from dataclasses import dataclass, field, replace

import numpy as np

from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.database import raw_rows
from runs.models import Case, Evaluation
from runs.results.arrays.frame import Frame
from runs.results.cases import case_keys
from runs.results.evaluation_results import EvaluationResults
from runs.results.lists import Listing
from runs.results.readings import scale_of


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


class EvaluationPair:
    """The units of its differences are the candidate's."""

    def __init__(self, baseline: Evaluation, candidate: Evaluation) -> None:
        self.candidate = EvaluationResults(candidate)
        self.baseline = EvaluationResults(baseline, beside=self.candidate)
        self.pairing = _pair_cases(self.baseline.frame, self.candidate.frame)

    def difference(self, name: str) -> Difference:
        old, new = self.baseline.frame, self.candidate.frame
        key = ("difference", old.stamp(name), new.stamp(name))
        return new.remember(key, lambda: self.compare(name, *self.samples(name)))

    def broken_cases(self, name: str) -> Listing[str]:
        """The ids of the cases that went from pass to fail."""
        return case_keys(self.candidate.frame, self.difference(name).broke)

    def samples(self, name: str) -> tuple[Sample, Sample]:
        """The baseline's and the candidate's runs on the cases that both have, under the candidate's units."""
        old = self.baseline.frame.sample(name)
        old = replace(old, unit=self.pairing.partner[old.unit])
        # The extra last entry answers for the unit -1: a baseline case that has no partner.
        shared = np.zeros(len(self.candidate.frame.case_ids) + 1, bool)
        shared[self.pairing.partner] = True
        shared[-1] = False
        return _among(old, shared), _among(self.candidate.frame.sample(name), shared)

    def compare(self, name: str, old: Sample, new: Sample) -> Difference:
        """On a gauge's `samples`, or on a group's part of them."""
        spec = self.candidate.spec(name)
        return compare(
            old,
            new,
            lower_is_better=spec.lower_is_better,
            baseline_uses_model=self.baseline.evaluation.may_call_model,
            candidate_uses_model=self.candidate.evaluation.may_call_model,
            pass_rates=scale_of(spec)["pass_rates"],
        )


def _pair_cases(baseline: Frame, candidate: Frame) -> Pairing:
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


def _among(sample: Sample, units: Mask) -> Sample:
    chosen = units[sample.unit]
    return sample if chosen.all() else sample.where(chosen)
