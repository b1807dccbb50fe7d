"""A mean or a quantile of runs, with the case as the unit of evidence."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gauges.core.stats.intervals import Interval, mean_intervals, quantile_ranks
from gauges.core.stats.ordered import Ordered
from gauges.core.stats.sample import Floats, Ints, case_means


@dataclass(frozen=True)
class Mean:
    """The mean of the cases' means."""

    value: float
    deviation: float
    cases: int
    is_rate: bool
    range: Interval | None

    @classmethod
    def of(cls, unit: Ints, values: Floats, *, is_rate: bool, range: Interval | None) -> Self:
        means, count = case_means(unit, values)
        means = means[count > 0]
        # Rounding must not move a constant 0.65 to 0.6500000000000001.
        value = float(np.clip(means.mean(), values.min(), values.max()))
        return cls(value, float(means.std(ddof=1)) if len(means) > 1 else 0.0, len(means), is_rate, range)

    def interval(self, cases: int | None = None) -> Interval | None:
        """Given `cases`, the interval that so many would have at the same mean and spread."""
        (lo,), (hi,) = mean_intervals(self.value, self.deviation, cases or self.cases, self.is_rate, self.range)
        return None if math.isnan(lo) else (float(lo), float(hi))


@dataclass(frozen=True, eq=False)
class Quantile:
    """A quantile of the runs. Averaging repeats first would hide the very tail that it asks about."""

    level: float
    ordered: Floats | Ordered
    cases: int

    @classmethod
    def of(cls, unit: Ints, values: Floats, *, level: float) -> Self:
        return cls(level, np.sort(values), int(np.count_nonzero(np.bincount(unit))))

    @property
    def value(self) -> float:
        return quantile(self.ordered, self.level)

    def interval(self, cases: int | None = None) -> Interval | None:
        """The ranks come from the number of cases and are scaled to the runs, so repeats narrow nothing."""
        cases, runs = cases or self.cases, len(self.ordered)
        lower, upper = quantile_ranks(self.level, cases)
        if lower < 1 or upper > cases or self.ordered[0] == self.ordered[-1]:
            return None
        return float(self.ordered[(lower - 1) * runs // cases]), float(self.ordered[(upper * runs - 1) // cases])


def quantile(ordered: Floats | Ordered, level: float) -> float:
    # Rounded, so that a position of 9.000000000000002 takes nothing from an extreme tenth value.
    position = round(level * (len(ordered) - 1), 9)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    share = position % 1
    return float(below if below == above else below * (1 - share) + above * share)


def admits_rates(pass_rates: bool, range: Interval | None) -> bool:
    """Whether 0s and 1s are fails and passes. On a scale of 1 to 5, a column of 1s is not."""
    return pass_rates and (range is None or (range[0] <= 0 and range[1] >= 1))
