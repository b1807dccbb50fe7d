"""The 95% intervals. Those of means take arrays, so that one reading and 100,000 groups share them."""

from bisect import bisect_left, bisect_right
from functools import partial
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gauges.core.stats.sample import Floats

Interval: TypeAlias = tuple[float, float]

ALPHA = 0.05
# Values closer than this share of their size differ only by floating-point rounding.
ROUNDING = 1e-12
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def wilson(rate: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    rate, n = np.asarray(rate), np.asarray(n)
    centre = rate + Z**2 / (2 * n)
    half = Z * np.sqrt(rate * (1 - rate) / n + Z**2 / (4 * n**2.0))
    scale = 1 + Z**2 / n
    return np.where(rate == 0, 0.0, (centre - half) / scale), np.where(rate == 1, 1.0, (centre + half) / scale)


def student(mean: Floats, deviation: Floats, n: Floats) -> tuple[Floats, Floats]:
    from scipy.special import stdtrit

    sizes, which = np.unique(n, return_inverse=True)
    half = stdtrit(sizes - 1, 1 - ALPHA / 2)[which] * deviation / np.sqrt(n)
    return mean - half, mean + half


def mean_intervals(
    mean: ArrayLike, deviation: ArrayLike, cases: ArrayLike, is_rate: ArrayLike, range: Interval | None
) -> tuple[Floats, Floats]:
    """Wilson for pass rates and Student t for other means. NaN for a single case and for constant scores."""
    mean, deviation, cases, is_rate = np.atleast_1d(mean, deviation, cases, is_rate)
    lo, hi = np.full((2, len(mean)), np.nan)
    rates = is_rate & (cases > 1)
    lo[rates], hi[rates] = wilson(mean[rates], cases[rates])
    varied = ~is_rate & (cases > 1) & (deviation > ROUNDING * np.abs(mean))
    if varied.any():
        lo[varied], hi[varied] = student(mean[varied], deviation[varied], cases[varied])
    return (np.clip(lo, *range), np.clip(hi, *range)) if range else (lo, hi)


def quantile_ranks(level: float, n: int) -> tuple[int, int]:
    """The ranks, from 1, of the order statistics around a quantile. With too few cases they fall outside 1 to n."""
    lower = bisect_right(range(n), ALPHA / 2, key=partial(at_most, n=n, chance=level))
    upper = bisect_left(range(n), 1 - ALPHA / 2, key=partial(at_most, n=n, chance=level)) + 1
    return lower, upper


def at_most(successes: int, *, n: int, chance: float) -> float:
    """The binomial distribution function, for fewer successes than trials."""
    from scipy.special import betainc

    return float(betainc(n - successes, successes + 1, 1 - chance))
