"""A test that may be looked at after every run: one CUSUM of a bet against the bar for each of six stakes.

Values are from 0 to 1, and higher is better. While their mean is at the bar or over it, no bet gains on average.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.stats.sample import Floats, Ints

STAKES = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.8])[:, None]
THRESHOLD = math.log(1_000_000)
# Stands in for the infinite step of a failure under a bar of 1, and passes any threshold.
CERTAIN = 1000.0
# No number of runs proves a rate of 1, so such a bar recovers as this one would, on runs without any failure.
NEARLY_ALL = 0.99


def threshold_among(segments: int) -> float:
    """All the segments together then raise no more false alarms than one stream does."""
    return THRESHOLD + math.log(max(segments, 1))


def falling(x: Floats, bar: float) -> Floats:
    """What each value adds to the evidence that the mean is under the bar, with a row for each stake."""
    if bar >= 1:
        return np.where(x < 1 - TOLERANCE, CERTAIN, np.log1p(-STAKES))
    return np.log1p(STAKES * ((bar - x) / (1 - bar)))


def rising(x: Floats, bar: float) -> Floats:
    """The same test, turned round."""
    if bar >= 1:
        return np.where(x < 1 - TOLERANCE, -CERTAIN, rising(np.ones(1), NEARLY_ALL))
    return np.log1p(STAKES * ((x - bar) / bar))


@dataclass(frozen=True, eq=False)
class Level:
    """Each stake's W, and the place of the first value after its last 0."""

    w: Floats = field(default_factory=lambda: np.zeros(len(STAKES)))
    starts: Ints = field(default_factory=lambda: np.zeros(len(STAKES), np.int64))

    @property
    def began(self) -> int | None:
        """Where the change began, by the largest W. None if all are 0."""
        return int(self.starts[self.w.argmax()]) if self.w.any() else None

    def after(self, steps: Floats, places: Ints, threshold: float = math.inf) -> "tuple[Level, int | None]":
        """The level after these steps, or else at the first that reaches the threshold, and then that one's place."""
        if not len(places):
            return self, None
        # W ← max(0, W + step) is the sum so far, less the lowest that the sum has been under 0.
        w = np.cumsum(steps, axis=1) + self.w[:, None]
        w -= np.minimum(np.minimum.accumulate(w, axis=1), 0)
        alarm = None
        if w.max() >= threshold:
            w = w[:, : int((w.max(axis=0) >= threshold).argmax()) + 1]
            alarm = int(places[w.shape[1] - 1])
        is_zero = w[:, ::-1] == 0
        after_zero = places.take(w.shape[1] - is_zero.argmax(axis=1), mode="clip")
        starts = np.where(is_zero.any(axis=1), after_zero, np.where(self.w > 0, self.starts, places[0]))
        return Level(w[:, -1].copy(), starts), alarm
