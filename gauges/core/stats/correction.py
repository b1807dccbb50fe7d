"""A judge's pass rate, corrected by a person's labels on a random few of its runs."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.stats.intervals import ALPHA, Interval
from gauges.core.stats.sample import Floats, Mask

Verdict: TypeAlias = Literal["established", "refuted", "undetermined"]

DRAWS, SEED, JEFFREYS = 20_000, 0, 0.5


@dataclass(frozen=True)
class Stratum:
    """The runs that the judge passed, or those that it failed. Of their `labels`, the person `passed` so many."""

    runs: int
    labels: float
    passed: float

    @property
    def rate(self) -> float:
        """Without a label, the middle of what it could be."""
        return self.passed / self.labels if self.labels else 0.5

    def bounds(self, random: "np.random.Generator") -> tuple[Floats, Floats]:
        """Draws of the person's pass rate, for each end of the interval. Without a label it may be anything."""
        if not self.labels:
            return np.zeros(DRAWS), np.ones(DRAWS)
        drawn = _posterior(random, self.passed, self.labels)
        return drawn, drawn


@dataclass(frozen=True)
class Correction:
    """`crashed` runs fail whatever a person would say. `unknown` runs have no verdict, and are in no rate."""

    passes: Stratum
    fails: Stratum
    crashed: int = 0
    unknown: int = 0

    @classmethod
    def of(cls, judged: int, passed: int, by_judge: Mask, by_person: Mask, crashed: int = 0, unknown: int = 0) -> Self:
        """The judge `passed` so many of those that it `judged`. The masks say who passed each labelled run."""
        passes, fails = (
            Stratum(runs, int(side.sum()), int((side & by_person).sum()))
            for runs, side in ((passed, by_judge), (judged - passed, ~by_judge))
        )
        return cls(passes, fails, crashed, unknown)

    @property
    def judged(self) -> int:
        return self.passes.runs + self.fails.runs

    @property
    def runs(self) -> int:
        return self.judged + self.crashed

    @property
    def mean(self) -> float:
        return (self.passes.runs * self.passes.rate + self.fails.runs * self.fails.rate) / self.runs

    @property
    def judge_rate(self) -> float:
        return self.passes.runs / self.runs

    def interval(self) -> Interval:
        return self._interval

    @cached_property
    def _interval(self) -> Interval:
        random = np.random.default_rng(SEED)
        q = _posterior(random, self.passes.runs, self.judged)
        answered = _posterior(random, self.judged, self.runs) if self.crashed else 1.0
        ends = zip(self.passes.bounds(random), self.fails.bounds(random), (ALPHA / 2, 1 - ALPHA / 2), strict=True)
        lo, hi = (float(np.quantile(answered * (q * a + (1 - q) * b), level)) for a, b, level in ends)
        # No draw is ever 0 or 1, and the mean may be.
        return min(lo, self.mean), max(hi, self.mean)

    def verdict(self, least: float) -> Verdict:
        """On a bar of `least` for the pass rate. It must hold whatever the unknown runs are."""
        (lo, hi), known = self.interval(), self.runs / (self.runs + self.unknown)
        if lo * known >= least - TOLERANCE:
            return "established"
        return "refuted" if hi * known + 1 - known < least - TOLERANCE else "undetermined"

    def more_labels(self, least: float, most: int) -> int | None:
        """How many more would decide the bar, if they fell as these did. None if even `most` would not."""

        def decides(more: int) -> bool:
            return self._with_more(more).verdict(least) != "undetermined"

        if self.verdict(least) != "undetermined":
            return 0
        return bisect_left(range(most), True, lo=1, key=decides) if most and decides(most) else None

    def _with_more(self, labels: int) -> Self:
        def grown(side: Stratum) -> Stratum:
            more = labels * side.runs / self.judged
            return Stratum(side.runs, side.labels + more, side.passed + more * side.rate)

        return replace(self, passes=grown(self.passes), fails=grown(self.fails))


def _posterior(random: "np.random.Generator", passed: float, total: float) -> Floats:
    return random.beta(passed + JEFFREYS, max(total - passed, 0) + JEFFREYS, DRAWS)
