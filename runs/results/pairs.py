"""Two evaluations side by side, with their cases matched by content."""

from dataclasses import replace

import numpy as np

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.class_changes import compare_classes
from gauges.core.stats.comparison import Difference, LeastChange, compare
from gauges.core.stats.sample import Mask, Sample
from runs.models import Evaluation
from runs.results.arrays.frame import Frame
from runs.results.cases import case_keys
from runs.results.evaluation_results import EvaluationResults
from runs.results.identity import ChosenCases, Pairing, pair_cases, replayed_fields
from runs.results.lists import Listing
from runs.results.readings import scale_of

# The machine's load moves every run of an evaluation at once, so a small change in latency says nothing of a program.
LEAST_CHANGES = {"std.latency": LeastChange(share=0.1, amount=5, unit="ms")}


class EvaluationPair:
    """The units of its differences are the candidate's."""

    def __init__(self, baseline: Evaluation, candidate: Evaluation) -> None:
        self.candidate = EvaluationResults(candidate)
        self.baseline = EvaluationResults(baseline, beside=self.candidate)
        self.pairing = pair_frames(self.baseline.frame, self.candidate.frame)

    def difference(self, name: str) -> Difference:
        def compute() -> Difference:
            samples = self.samples(name)
            return replace(self.compare(name, *samples), classes=compare_classes(*samples))

        return self.candidate.frame.remember(("difference", self.stamp(name)), compute)

    def stamp(self, name: str) -> tuple[object, ...]:
        """Changes whenever a gauge's `samples` do. Declaring a recorded program can pair more cases."""
        return self.baseline.frame.stamp(name), self.candidate.frame.stamp(name), tuple(self.pairing.set_aside)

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
        return on_units(old, shared), on_units(self.candidate.frame.sample(name), shared)

    def compare(self, name: str, old: Sample, new: Sample) -> Difference:
        """On a gauge's `samples`, or on a group's part of them."""
        return compare_on(
            self.candidate.spec(name),
            old,
            new,
            baseline_uses_model=self.baseline.evaluation.may_call_model,
            candidate_uses_model=self.candidate.evaluation.may_call_model,
        )


def compare_on(
    spec: GaugeSpec, old: Sample, new: Sample, *, baseline_uses_model: bool = False, candidate_uses_model: bool = False
) -> Difference:
    """Two samples of a gauge, in its direction and on its scale."""
    return compare(
        old,
        new,
        lower_is_better=spec.lower_is_better,
        baseline_uses_model=baseline_uses_model,
        candidate_uses_model=candidate_uses_model,
        least_change=LEAST_CHANGES.get(spec.name),
        **scale_of(spec),
    )


def chosen_cases(frame: Frame) -> ChosenCases:
    return ChosenCases(frame.evaluation.dataset, frame.case_ids.tolist())


def pair_frames(baseline: Frame, candidate: Frame) -> Pairing:
    if np.array_equal(baseline.case_ids, candidate.case_ids):
        return Pairing(np.arange(len(baseline.case_ids)))
    sides = baseline, candidate
    gauges = [use.version for side in sides for use in side.gauges.values()]
    replayed = replayed_fields([side.evaluation.dataset for side in sides], gauges)
    key = ("pairing", baseline.evaluation.uid, candidate.evaluation.uid, replayed)
    return candidate.remember(key, lambda: pair_cases(chosen_cases(baseline), chosen_cases(candidate), replayed))


def on_units(sample: Sample, units: Mask) -> Sample:
    chosen = units[sample.unit]
    return sample if chosen.all() else sample.where(chosen)
