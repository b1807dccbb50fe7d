"""The 95% intervals. Those of means take arrays, so that one reading and 100,000 groups share them.

A reading needs no SciPy, which takes as long to import as a thousand instant cases take to evaluate.
"""

import math
from functools import lru_cache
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
# From so many degrees of freedom on, the expansion of Student's t around Z is right to 13 digits.
MANY_DEGREES = 500


def wilson(rate: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    rate, n = np.asarray(rate), np.asarray(n)
    centre = rate + Z**2 / (2 * n)
    half = Z * np.sqrt(rate * (1 - rate) / n + Z**2 / (4 * n**2.0))
    scale = 1 + Z**2 / n
    return np.where(rate == 0, 0.0, (centre - half) / scale), np.where(rate == 1, 1.0, (centre + half) / scale)


def student(mean: Floats, deviation: Floats, n: Floats) -> tuple[Floats, Floats]:
    sizes, which = np.unique(n, return_inverse=True)
    half = np.array([critical_t(int(size) - 1) for size in sizes])[which] * deviation / np.sqrt(n)
    return mean - half, mean + half


@lru_cache(maxsize=4096)
def critical_t(degrees: int) -> float:
    """Student's t for the interval: Abramowitz and Stegun's 26.7.5, then Newton's method on their 26.7.3 and 26.7.4."""
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    t: float = sum(term / degrees**power for power, term in enumerate(terms))
    if degrees >= MANY_DEGREES:
        return t
    angle, odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    for _ in range(4):
        series, term = 0.0, math.cos(angle) ** odd
        for power in range(odd, degrees - 1, 2):
            series += term
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        # Both sides of "the chance of a smaller t is 1 - ALPHA" are multiplied by pi / 2 if the degrees are odd.
        excess = math.sin(angle) * series + odd * angle - (1 - ALPHA) * (math.pi / 2) ** odd
        angle -= excess * math.cos(angle) / (degrees * term)
    return math.sqrt(degrees) * math.tan(angle)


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
    if level in (0, 1):
        return round(n * level), round(n * level) + 1
    # The binomial distribution, by the ratio of each count's chance to the one before. Nothing lies beyond the reach.
    reach = 10 * math.sqrt(n * level * (1 - level)) + 30
    first, last = max(0, int(n * level - reach)), min(n, int(n * level + reach))
    counts = np.arange(first, last)
    logs = np.cumsum(np.append(0, np.log((n - counts) / (counts + 1) * level / (1 - level))))
    up_to = np.cumsum(np.exp(logs - logs.max()))
    up_to /= up_to[-1]
    return first + int((up_to <= ALPHA / 2).sum()), first + int((up_to < 1 - ALPHA / 2).sum()) + 1
