"""Values in order, which stay in the sorted parts that they came in."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gauges.core.stats.sample import Floats, Ints

# One value in so many is a pivot, and so many pivots are tried at once.
STRIDE = 64
MERGED_WHOLE = 4096


class Stretch(NamedTuple):
    """Distinct values in order. `edges` has one more entry, and rises by each value's count."""

    values: Floats
    edges: np.ndarray

    def part(self, start: int, end: int) -> "Stretch":
        return Stretch(self.values[start:end], self.edges[start : end + 1])


NO_VALUES = Stretch(np.empty(0), np.zeros(1, np.int64))


class Ordered:
    """Reads like a sorted array. To find a rank, it merges only the few values around it."""

    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self._stretches = [each for each in stretches if len(each.values)]
        self._before = sum(each.edges.item(0) for each in self._stretches)
        self._size = sum(each.edges.item(-1) for each in self._stretches) - self._before
        self._near = NO_VALUES

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, rank: int) -> float:
        rank = range(self._size)[rank]
        if not self._near.edges[0] <= rank < self._near.edges[-1]:
            self._near = self._around(rank)
        return float(self._near.values[np.searchsorted(self._near.edges, rank, side="right") - 1])

    def below(self, limits: Floats) -> Ints:
        """How many values are less than each limit."""
        ranks = [edges[values.searchsorted(limits)] for values, edges in self._stretches]
        return np.array(ranks, np.int64).reshape(-1, len(limits)).sum(axis=0) - self._before

    def adding(self, value: float, count: int) -> "Ordered":
        return Ordered([*self._stretches, Stretch(np.array([value]), np.array([0, count]))])

    @property
    def is_whole(self) -> bool:
        """Whether every value is a whole number."""
        return all((values == np.round(values)).all() for values, _ in self._stretches)

    @cached_property
    def _pivots(self) -> Floats:
        return np.sort(np.concatenate([values[::STRIDE] for values, _ in self._stretches]))

    def _around(self, rank: int) -> Stretch:
        """With `edges` that are ranks."""
        if sum(len(each.values) for each in self._stretches) <= MERGED_WHOLE:
            return _merged(self._stretches, 0)
        pivots, upper, below = self._pivots, np.inf, 0
        while len(pivots) > 1:
            step = -(-len(pivots) // STRIDE)
            counts = self.below(pivots[::step])
            at = int(np.searchsorted(counts, rank, side="right")) - 1
            upper = pivots[(at + 1) * step] if at + 1 < len(counts) else upper
            pivots, below = pivots[at * step : (at + 1) * step], int(counts[at])
        ends = np.array([pivots[0], upper])
        return _merged([each.part(*each.values.searchsorted(ends).tolist()) for each in self._stretches], below)


def _merged(stretches: Sequence[Stretch], below: int) -> Stretch:
    values = np.concatenate([each.values for each in stretches])
    ends, starts = (np.concatenate([each.edges[at] for each in stretches]) for at in (np.s_[1:], np.s_[:-1]))
    counts = ends - starts
    order = np.argsort(values)
    return Stretch(values[order], np.cumsum(np.concatenate([[below], counts[order]], dtype=np.int64)))
