"""One gauge's results case by case, with the repeats folded."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.reading import case_rates
from gauges.core.stats.sample import PENDING, Floats, Ints, Mask, case_means, is_binary
from runs.results.arrays.frame import Frame
from runs.results.failing import failing_scores
from runs.results.grouping import Grouping
from runs.results.readings import scale_of


@dataclass(frozen=True)
class Cell:
    """One case on one gauge. `gaps` counts its runs that are not plainly scored, by what became of them."""

    mean: float | None
    scored: int
    passes: int | None
    is_rate: bool
    failed: bool
    flaky: bool
    gaps: dict[str, int]


@dataclass(frozen=True, eq=False)
class CaseScores:
    """Arrays parallel to a frame's `case_ids`. `rule` says in words what `failed` means on this gauge."""

    mean: Floats
    scored: Ints
    failures: Ints
    has_passes: bool
    is_rate: bool
    flaky: Mask
    gaps: dict[str, Ints]
    rule: str

    @property
    def failed(self) -> Mask:
        return (self.failures > 0) | (self.gaps["program_error"] > 0)

    @property
    def erred(self) -> Mask:
        return (self.gaps["program_error"] > 0) | (self.gaps["judge_error"] > 0)

    def cell(self, unit: int) -> Cell:
        scored, failures = int(self.scored[unit]), int(self.failures[unit])
        return Cell(
            mean=float(self.mean[unit]) if scored else None,
            scored=scored,
            passes=scored - failures if self.has_passes else None,
            is_rate=self.is_rate,
            failed=failures > 0,
            flaky=bool(self.flaky[unit]),
            gaps={label: int(counts[unit]) for label, counts in self.gaps.items() if counts[unit]},
        )


def case_scores(frame: Frame, name: str) -> CaseScores:
    return frame.remember(("case scores", frame.stamp(name)), lambda: _fold(frame, name))


def group_case_scores(frame: Frame, name: str, grouping: Grouping, group: int) -> CaseScores:
    """Of those runs alone that are in the group."""
    if not grouping.spread_cases:
        return case_scores(frame, name)
    key = ("case scores", frame.stamp(name), grouping.key, group)
    return frame.remember(key, lambda: _fold(frame, name, grouping.of_slot == group))


def _fold(frame: Frame, name: str, among: Mask | bool = True) -> CaseScores:
    sample, spec, size = frame.sample(name), frame.gauge(name).spec, len(frame.case_ids)

    def tally(mask: Mask) -> Ints:
        return np.bincount(sample.unit[mask & among], minlength=size).astype(np.int16)

    mean, scored = case_means(sample.unit[sample.scored & among], sample.score[sample.scored & among], size)
    flaky = np.zeros(size, bool)
    if frame.evaluation.repeats > 1:
        rates = case_rates(sample)
        flaky[rates.units] = rates.flaky
    has_passes = frame.reading(name).passes is not None
    is_rate = scale_of(spec)["pass_rates"] and bool(is_binary(sample.score[sample.scored]).all())
    failing, rule = failing_scores(sample, spec)
    gaps = {
        "program_error": sample.having(Status.PROGRAM_ERROR),
        "judge_error": sample.having(Status.JUDGE_ERROR),
        "skipped": sample.having(Status.SKIPPED),
        "ineligible": ~sample.eligible,
        "pending": sample.having(PENDING),
    }
    failures = tally(sample.scored & (failing | gaps["program_error"]))
    counted = {label: tally(mask) for label, mask in gaps.items()}
    return CaseScores(mean, scored, failures, has_passes, is_rate, flaky, counted, rule)
