"""Several evaluations side by side, on the cases that all of them have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.comparison import Difference
from gauges.core.stats.ranks import Separation, separate
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Floats, Ints, Sample
from runs.models import Evaluation
from runs.results.arrays.table import take
from runs.results.evaluation_results import EvaluationResults
from runs.results.mismatches import mismatches
from runs.results.pairs import compare_on, on_units, pair_frames
from runs.results.readings import reading_of
from runs.results.stray_answers import stray_answers
from runs.results.totals import models_of

# An interruption loses the few calls in flight. Beyond both of these, they may be the runs' own attempts.
FEW_CALLS, FEW_CALLS_PER_RUN = 4, 0.1


@dataclass(frozen=True)
class RunCosts:
    """What a program's runs cost, in USD. Judges are no part of it. Where it is None, `unknown` says why.

    `other_calls` are those of the evaluation whose cost is unknown, and is in neither figure.
    """

    total: float | None = None
    per_run: float | None = None
    unknown: str = ""
    other_calls: int = 0


class Lineup:
    """A *place* is an index into `results`. Units are the first evaluation's, and `shared` marks those that all have.

    For each place, `pairings` matches its cases with the first's.
    """

    def __init__(self, evaluations: Sequence[Evaluation]) -> None:
        first = EvaluationResults(evaluations[0])
        self.evaluations = list(evaluations)
        self.results = [first, *(EvaluationResults(each, beside=first) for each in evaluations[1:])]
        self.places = range(len(evaluations))
        self.pairings = [pair_frames(each.frame, first.frame) for each in self.results]
        partners = np.concatenate([pairing.partner for pairing in self.pairings])
        self.shared = np.bincount(partners[partners >= 0], minlength=len(first.frame.case_ids)) == len(evaluations)
        self.cases = int(np.count_nonzero(self.shared))
        self.is_whole = all(pairing.is_whole for pairing in self.pairings)
        # The extra last entry answers for the unit -1: a case that has no partner.
        self._kept = np.append(self.shared, False)
        self.run_ids = [each.frame.run_ids for each in self.results]
        self.labels = _labels(evaluations)

    def sample(self, place: int, name: str) -> Sample:
        own = self.results[place].frame.sample(name)
        return on_units(replace(own, unit=self.pairings[place].partner[own.unit]), self._kept)

    def reading(self, place: int, name: str) -> Reading:
        results = self.results[place]
        if self.is_whole:
            return results.reading(name)
        return reading_of(self.sample(place, name), results.spec(name), results.gauges[name].version)

    def warnings(self, place: int, name: str) -> list[str]:
        """Those that it started with, and those that its outputs give on this gauge."""
        frame = self.results[place].frame
        # An output with full marks has a shape that the metric can match.
        found = () if (frame.sample(name).score == 1).any() else mismatches(frame, name)
        return list(dict.fromkeys([*self.evaluations[place].warnings, *(found or stray_answers(frame, name))]))

    def own_units(self, place: int) -> Ints:
        """For each of the lineup's units, the same case's among this evaluation's own, or -1."""
        partner, own = self.pairings[place].partner, np.full(len(self._kept), -1)
        own[partner] = np.arange(len(partner))
        return own[:-1]

    def stamp(self, name: str) -> tuple[object, ...]:
        """Changes whenever a gauge's samples do."""
        sides = zip(self.results, self.pairings, strict=True)
        return tuple((results.frame.stamp(name), tuple(pairing.set_aside)) for results, pairing in sides)

    def separation(self, name: str) -> Separation:
        spec = self.results[0].spec(name)

        def compute() -> Separation:
            samples = [self.sample(place, name) for place in self.places]

            def compare(old: int, new: int) -> Difference:
                return self._compare(spec, {old: samples[old], new: samples[new]})

            return separate(samples, compare, lower_is_better=spec.lower_is_better)

        return self.results[0].frame.remember(("separation", self.stamp(name)), compute)

    def is_regression(self, name: str, baseline: int, candidate: int) -> bool:
        """In a comparison of these two alone."""

        def compute() -> bool:
            samples = {place: self.sample(place, name) for place in (baseline, candidate)}
            return self._compare(self.results[0].spec(name), samples).verdict == "regression"

        return self.results[0].frame.remember(("regression", self.stamp(name), baseline, candidate), compute)

    def _compare(self, spec: GaugeSpec, samples: dict[int, Sample]) -> Difference:
        """The samples of a baseline and of a candidate, by their places."""
        old, new = (self.evaluations[place].may_call_model for place in samples)
        return compare_on(spec, *samples.values(), baseline_uses_model=old, candidate_uses_model=new)

    def latency(self, place: int) -> float | None:
        """The mean of the runs that completed, in milliseconds."""
        timed = self._completed(place, "latency_ms")
        return float(np.nanmean(timed)) if not np.isnan(timed).all() else None

    def costs(self, place: int) -> RunCosts:
        """From the ledgers, so a rescore costs what its runs did. Failing is no saving: `per_run` omits errors."""
        evaluation, spend = self.evaluations[place], self._completed(place, "spend")
        if not len(spend):
            return RunCosts(unknown="every run failed")
        if not (evaluation.may_call_model or evaluation.replays):
            spend = np.nan_to_num(spend)
        unpriced = np.isnan(spend)
        if unpriced.all():
            return RunCosts(
                unknown="the outputs were recorded without one" if evaluation.replays else "no run has a price"
            )
        if unpriced.any():
            return RunCosts(unknown="some runs have no price")
        others = (evaluation.rescore_of or evaluation).unknown_calls if evaluation.may_call_model else 0
        runs = len(self.run_ids[place])
        failed = np.count_nonzero(self._ledger(place, "failed"))
        if others - failed > max(FEW_CALLS, FEW_CALLS_PER_RUN * runs):
            return RunCosts(unknown=f"{others:,} calls beside its {runs:,} runs may have been billed without saying so")
        # Rounded, or the error of summing would make one of two equal costs the cheaper.
        total, per_run = (float(f"{usd:.12g}") for usd in (np.nansum(self._ledger(place, "spend")), spend.mean()))
        return RunCosts(total, per_run, other_calls=others)

    def _ledger(self, place: int, column: str) -> Floats:
        frame = self.results[place].frame
        return take(frame.snapshot.runs[column], frame.rows[self._kept[self.pairings[place].partner[frame.unit]]])

    def _completed(self, place: int, column: str) -> Floats:
        return self._ledger(place, column)[self._ledger(place, "failed") == 0]


def _labels(evaluations: Sequence[Evaluation]) -> list[str]:
    """A program's name, with as much of its model, its version and its id as tells it from the others."""
    labels = [each.program.program.name for each in evaluations]
    for endings in (
        [f" on {', '.join(models)}" if (models := models_of(each)) else "" for each in evaluations],
        [f" {each.program.label}" for each in evaluations],
        [f" #{each.pk}" for each in evaluations],
    ):
        kinds = Counter(label for label, _ in set(zip(labels, endings, strict=True)))
        labels = [label + ending * (kinds[label] > 1) for label, ending in zip(labels, endings, strict=True)]
    return labels
