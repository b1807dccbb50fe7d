"""How far two gauges agree on which runs pass."""

from dataclasses import astuple, dataclass

import numpy as np

from gauges.core.stats.intervals import Interval, wilson
from gauges.core.stats.sample import Mask


@dataclass(frozen=True)
class Confusion:
    both_pass: int
    only_a: int
    only_b: int
    both_fail: int


@dataclass(frozen=True)
class Agreement:
    """`kappa` is Cohen's. It is None when both gauges always give the same one answer, as chance then explains all."""

    n: int
    agreed: int
    rate: float | None
    interval: Interval | None
    kappa: float | None
    confusion: Confusion


def confusion_of(a_passed: Mask, b_passed: Mask) -> Confusion:
    """Of two gauges' verdicts on the same runs."""
    both, a, b = (int(np.count_nonzero(each)) for each in (a_passed & b_passed, a_passed, b_passed))
    return Confusion(both, a - both, b - both, len(a_passed) - a - b + both)


def agreement_of(confusion: Confusion) -> Agreement:
    both_pass, only_a, only_b, both_fail = astuple(confusion)
    agreed = both_pass + both_fail
    n = agreed + only_a + only_b
    by_chance = (both_pass + only_a) * (both_pass + only_b) + (both_fail + only_a) * (both_fail + only_b)
    interval = None
    if n > 1:
        lo, hi = wilson(agreed / n, n)
        interval = float(lo), float(hi)
    return Agreement(
        n=n,
        agreed=agreed,
        rate=agreed / n if n else None,
        interval=interval,
        kappa=(n * agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None,
        confusion=confusion,
    )
