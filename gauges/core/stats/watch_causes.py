"""Whether a segment explains a fall: it is clearly worse than the other runs, and they hold the bar."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gauges.core.stats.sample import Floats, Ints, Mask, renumbered
from gauges.core.stats.watch import falling, rising

# The odds, for each segment that is looked at, at which one is taken to differ from the rest.
ODDS = 100
# Evidence against the bar that runs may show by chance, about two standard errors.
SLACK = 2.0
MOST_CAUSES = 3


class Part(NamedTuple):
    """The runs that have one code in one field."""

    field: str
    code: int


@dataclass(frozen=True, eq=False)
class Stream:
    """Values in the order of their runs' starts. Each field has a code for each, or -1 outside its segments."""

    x: Floats
    bar: float
    fields: Mapping[str, Ints]

    def __len__(self) -> int:
        return len(self.x)

    def at(self, places: Ints | Mask | slice) -> "Stream":
        return Stream(self.x[places], self.bar, {name: codes[places] for name, codes in self.fields.items()})

    def between(self, start: int, end: int) -> "Stream":
        return self.at(slice(start, end))

    @property
    def segments(self) -> int:
        return sum(int(np.count_nonzero(np.bincount(codes + 1)[1:])) for codes in self.fields.values())

    def inside(self, part: Part) -> Mask:
        return self.fields[part.field] == part.code

    @property
    def shortfall(self) -> float:
        """The evidence that the mean of all these values is under the bar."""
        return float(falling(self.x, self.bar).sum(axis=1).max())


def explanation(window: Stream, segments: int, *, seen: int, slack: float = SLACK) -> Part | None:
    """The segment that explains a fall in this window, and had begun to fall in its first `seen` values.

    A few small segments may have fallen at once. Then this is the clearest, and the others raise their own alarms.
    """
    sure, rest, first = math.log(ODDS * max(segments, 1)), window, None
    for causes in range(1, MOST_CAUSES + 1):
        part = _likeliest(rest, len(rest.x) if first else seen)
        if part is None or _difference(rest.x, rest.inside(part)) < sure:
            return None
        first, rest = first or part, rest.at(~rest.inside(part))
        if causes > 1 and 2 * len(rest.x) < len(window.x):
            return None
        # With slack for several, a wide fall would pass for three segments, and each further one raise an alarm too.
        if rest.shortfall <= (slack if causes == 1 else 0):
            return first
    return None


def is_general(window: Stream, part: Part) -> bool:
    """A segment with most of the runs may prove a fall of all just before the whole does."""
    rest = window.x[~window.inside(part)]
    return 0 < 2 * len(rest) < len(window.x) and bool(rest.mean() < window.bar)


def _likeliest(window: Stream, seen: int) -> Part | None:
    """A wider segment than the right one adds good runs, and a narrower one lacks bad ones. Both have less evidence."""
    steps, best, most = falling(window.x, window.bar), None, 0.0
    for name, codes in window.fields.items():
        present, which = renumbered(codes)
        evidence = np.max([np.bincount(which, row) for row in steps], axis=0)
        lead = np.bincount(which[:seen], window.x[:seen] - window.bar, len(present))
        evidence[(present < 0) | (lead >= 0)] = 0
        # Two fields may name the same runs, and rounding must not choose between them.
        if evidence.max() > most * (1 + 1e-9):
            best, most = Part(name, int(present[evidence.argmax()])), float(evidence.max())
    return best


def _difference(x: Floats, inside: Mask) -> float:
    """The evidence that the values inside are under the mean of all, and the others over it."""
    if inside.all() or not 0 < (mean := float(x.mean())) < 1:
        return 0.0
    sides = falling(x[inside], mean), rising(x[~inside], mean)
    return sum(max(0.0, float(steps.sum(axis=1).max())) for steps in sides)
