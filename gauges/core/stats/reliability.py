"""The chance that all, or any, of k repeats of a case pass: pass^k and pass@k."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from gauges.core.jsontext import JSON
from gauges.core.stats.intervals import Interval, mean_intervals
from gauges.core.stats.sample import Floats, Ints, Mask, Sample


@dataclass(frozen=True)
class PassChance:
    """The mean over the `cases` that have at least k judged repeats."""

    mean: float
    interval: Interval | None
    cases: int

    def to_json(self) -> dict[str, JSON]:
        return vars(self) | {"interval": self.interval and list(self.interval)}

    @classmethod
    def from_json(cls, stored: dict[str, JSON]) -> Self:
        return cls(stored["mean"], stored["interval"] and tuple(stored["interval"]), stored["cases"])


# By k, from "1".
PassChances: TypeAlias = dict[str, PassChance]


@dataclass(frozen=True, eq=False)
class RepeatTally:
    """So many `cases` have so many `judged` repeats, of which so many `passed`."""

    judged: Ints
    passed: Ints
    cases: Ints

    @classmethod
    def of(cls, unit: Ints, counted: Mask, passing: Mask) -> Self:
        judged = np.bincount(unit[counted])
        passed = np.bincount(unit[counted & passing], minlength=len(judged))
        width = judged.max(initial=0) + 1
        kinds, cases = np.unique((judged * width + passed)[judged > 0], return_counts=True)
        return cls(kinds // width, kinds % width, cases)

    def by_k(self, most: int, *, every: bool) -> tuple[Floats, Ints]:
        """The mean chance and its cases, for k from 1 to `most`, as far as any case has k repeats.

        Of a case's n repeats, c pass. The share of its sets of k that all pass, C(c, k) / C(n, k), is unbiased.
        """
        drawn = np.arange(min(most, int(self.judged.max(initial=0))))
        left, alike = self.judged[:, None] - drawn, self.passed if every else self.judged - self.passed
        all_alike = np.cumprod((alike[:, None] - drawn).clip(min=0) / left.clip(min=1), axis=1)
        weights = self.cases[:, None] * (left > 0)
        cases = weights.sum(axis=0)
        return (weights * (all_alike if every else 1 - all_alike)).sum(axis=0) / cases, cases


def repeats_in(sample: Sample) -> int:
    """Only an evaluation numbers its repeats. Other runs on one case may be of different programs."""
    return 1 if sample.copies else int(sample.repeat.max(initial=0))


def pass_chances(sample: Sample) -> tuple[PassChances, PassChances] | None:
    """That all pass, and that any does. None without repeats, or without passes."""
    if (repeats := repeats_in(sample)) < 2 or not sample.decided.any():
        return None
    tally = RepeatTally.of(sample.unit, sample.decided, sample.ok == 1)
    return _chances(*tally.by_k(repeats, every=True)), _chances(*tally.by_k(repeats, every=False))


def _chances(means: Floats, cases: Ints) -> PassChances:
    """Wilson's interval holds, since no figure from 0 to 1 varies more than a pass or fail with its mean."""
    lows, highs = mean_intervals(means, np.zeros(len(means)), cases, np.ones(len(means), bool), None)
    rows = zip(means.tolist(), lows.tolist(), highs.tolist(), cases.tolist(), strict=True)
    return {
        str(k): PassChance(mean, None if math.isnan(lo) else (lo, hi), count)
        for k, (mean, lo, hi, count) in enumerate(rows, 1)
    }
