"""How far two gauges agree on which runs pass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gauges.core.stats.intervals import Interval, wilson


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


def agree(a_ok: ArrayLike, b_ok: ArrayLike) -> Agreement:
    """Two gauges' `ok` on the same runs. A run where either has -1, for none, is left out."""
    a, b = np.asarray(a_ok, np.int8), np.asarray(b_ok, np.int8)
    both_fail, only_b, only_a, both_pass = np.bincount((2 * a + b)[(a >= 0) & (b >= 0)], minlength=4).tolist()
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
        confusion=Confusion(both_pass, only_a, only_b, both_fail),
    )
