"""The two-sided sign-flip test: were the sides interchangeable, each difference could as well have the other sign."""

import math

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.stats.intervals import ROUNDING, at_most
from gauges.core.stats.sample import Floats, Ints

MOST_ENUMERATED = 30
MOST_SAMPLED = 1000
FLIPS = 9999
FLIPPED_SINGLY = 30
MOST_CONVOLUTION_STEPS = 50_000_000


def sign_flip(differences: Floats, *, steps: int | None, seed: int) -> float:
    """The p-value. `steps`, for pass rates, says that every difference is a whole multiple of 1/steps."""
    from scipy.special import ndtr

    moved = differences[np.abs(differences) > TOLERANCE]
    # Sorted, so that neither the order of the cases nor swapping the sides changes a seeded result.
    sizes, total = np.sort(np.abs(moved)), abs(float(moved.sum()))
    if total <= TOLERANCE:
        return 1.0
    if sizes[-1] - sizes[0] <= ROUNDING * sizes[-1]:
        fewer = min(np.count_nonzero(moved > 0), np.count_nonzero(moved < 0))
        return min(1.0, 2 * at_most(int(fewer), n=len(moved), chance=0.5))
    reach = total - ROUNDING * sizes.sum()
    if len(sizes) <= MOST_ENUMERATED:
        return _enumerated(sizes, reach)
    if steps and steps < MOST_CONVOLUTION_STEPS / (len(sizes) * sizes.sum()):
        return _convolved(np.rint(sizes * steps).astype(np.int64), round(total * steps))
    if len(sizes) <= MOST_SAMPLED:
        return _sampled(sizes, reach, seed)
    return 2 * float(ndtr(-total / math.sqrt(np.square(sizes).sum())))


def _enumerated(sizes: Floats, reach: float) -> float:
    """Count all sign patterns, as pairs of the two halves' sums."""
    first, second = _signed_sums(sizes[::2]), _signed_sums(sizes[1::2])
    short = np.searchsorted(second, reach - first).sum()
    return min(1.0, 2 * (1 - float(short) / 2 ** len(sizes)))


def _signed_sums(sizes: Floats) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums - size, sums + size])
    return np.sort(sums)


def _convolved(sizes: Ints, total: int) -> float:
    """The exact chance that the sizes given a minus sign add up to so little."""
    chance = np.zeros((int(sizes.sum()) - total) // 2 + 1)
    chance[0] = 1
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        if count > FLIPPED_SINGLY * size:
            _flip_together(chance, int(size), int(count))
            continue
        for _ in range(count):
            chance /= 2
            chance[size:] += chance[:-size]
    return min(1.0, 2 * float(chance.sum()))


def _flip_together(chance: Floats, size: int, count: int) -> None:
    """Of many differences of one size, the number given a minus sign is binomial."""
    from scipy.special import gammaln

    factorials = gammaln(np.arange(count + 1) + 1)
    binomial = np.exp(factorials[-1] - factorials - factorials[::-1] - count * math.log(2))
    for start in range(min(size, len(chance))):
        if len(part := np.trim_zeros(chance[start::size], "b")):
            room = len(chance[start::size])
            spread = np.convolve(part, binomial[:room])[:room]
            chance[start::size][: len(spread)] = spread


def _sampled(sizes: Floats, reach: float, seed: int) -> float:
    """Each random byte picks one of the 256 signed sums of eight sizes."""
    random = np.random.default_rng(abs(seed))
    sums = np.zeros(FLIPS)
    for eight in np.pad(sizes, (0, -len(sizes) % 8)).reshape(-1, 8):
        sums += _signed_sums(eight)[random.integers(256, size=FLIPS, dtype=np.uint8)]
    return (1 + int(np.count_nonzero(np.abs(sums) >= reach))) / (1 + FLIPS)
