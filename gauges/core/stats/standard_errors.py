"""How far a mean difference may be off, by the spread of its cases and each side's drift."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauges.core.stats.drift import Drift
from gauges.core.stats.intervals import ALPHA, ROUNDING
from gauges.core.stats.sample import Floats

POWER = 0.8
MOST_FREEDOM = 1e9


@dataclass(frozen=True)
class StandardError:
    """The standard error of the mean difference, and Satterthwaite's degrees of freedom."""

    size: float
    freedom: float

    @property
    def margin(self) -> float:
        return self._reach(1 - ALPHA / 2)

    @property
    def detectable(self) -> float:
        return self.margin + self._reach(POWER)

    def p_value(self, distance: float) -> float:
        """The two-sided chance of a mean this far from the truth."""
        from scipy.special import stdtr

        return min(1.0, 2 * float(stdtr(self.freedom, -distance / self.size)))

    def _reach(self, chance: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, chance)) * self.size


@dataclass(frozen=True)
class Noise:
    """What a comparison's verdict had to overcome, so that a ranking can test it at another level.

    `drifts` are those measured on each side. The error `measured` allows for those, and `cautious` also for any
    that is assumed. `least` is the smallest change that counts.
    """

    drifts: tuple[Drift | None, Drift | None]
    uses_model: tuple[bool, bool]
    measured: StandardError | None
    cautious: StandardError | None
    least: float
    is_rate: bool

    @property
    def is_assumed(self) -> bool:
        return any(uses and not drift for uses, drift in zip(self.uses_model, self.drifts, strict=True))


def standard_error(deltas: Floats, drifts: Sequence[Drift | None], *, scale: float) -> StandardError | None:
    """None if nothing varies."""
    if len(deltas) < 2:
        return None
    parts = [(float(deltas.var(ddof=1)) / len(deltas), len(deltas) - 1.0)]
    parts += [(drift.variance, drift.freedom) for drift in drifts if drift]
    variance = sum(part for part, _ in parts)
    if math.sqrt(variance) <= ROUNDING * max(scale, float(np.abs(deltas).max())):
        return None
    inverse = sum((part / variance) ** 2 / freedom for part, freedom in parts)
    return StandardError(math.sqrt(variance), 1 / max(inverse, 1 / MOST_FREEDOM))
