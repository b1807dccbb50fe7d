"""What a reading needs of a sample, group by group, in a form that can be added to that of other cases."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gauges.core.gauge import Bar
from gauges.core.stats.bars import supposed_ends
from gauges.core.stats.intervals import Interval
from gauges.core.stats.ordered import NO_VALUES, Stretch
from gauges.core.stats.sample import (
    PENDING,
    Floats,
    Ints,
    Mask,
    Sample,
    case_means,
    places_of,
    renumbered,
    stable_order,
)

# A kind of run is its eligibility, provenance, sort of score, `ok` and status.
_SHAPE = (2, 2, 4, 3, 5)
KINDS = int(np.prod(_SHAPE))
SCORES, BAR = "scores", "bar"


def kinds_of(sample: Sample) -> np.ndarray:
    score = sample.score
    # None, 0, 1, or any other.
    sort = np.uint8(3) * ~np.isnan(score) - np.uint8(2) * (score == 0) - (score == 1)
    kinds = np.zeros(len(sample), np.uint8)
    parts = sample.eligible, sample.live, sort, sample.ok + 1, sample.status - PENDING
    for size, part in zip(_SHAPE, parts, strict=True):
        kinds = kinds * np.uint8(size) + part.view(np.uint8)
    return kinds


def examples_of(kinds: Ints) -> Sample:
    """One run of each kind. A rule about runs gives the same for it as for any other of its kind."""
    eligible, live, sort, ok, status = np.unravel_index(kinds, _SHAPE)
    return Sample(
        unit=np.arange(len(kinds)),
        repeat=np.ones(len(kinds), np.int64),
        live=live == 1,
        eligible=eligible == 1,
        status=(status + PENDING).astype(np.int8),
        score=np.array([np.nan, 0, 1, 0.5])[sort],
        ok=(ok - 1).astype(np.int8),
    )


class Moments(NamedTuple):
    """By group. `total` and `squares`, which are around their mean, sum the cases' means. The ends are the runs'."""

    group: Ints
    cases: Ints
    total: Floats
    squares: Floats
    least: Floats
    most: Floats


class Cases:
    """The case and the group of each run of a sample. Without groups, all are in the group 0."""

    def __init__(self, unit: Ints, group: Ints | None = None) -> None:
        self.unit = unit
        self.groups: Ints
        self.local: Ints | None
        self.groups, self.local = (np.zeros(1, np.int64), None) if group is None else renumbered(group)

    def count(self) -> tuple[Ints, Ints, Ints]:
        """The groups, and the runs and cases of each."""
        runs = np.array([len(self.unit)]) if self.local is None else np.bincount(self.local)
        return self.groups, runs, runs if self._pairs is None else np.bincount(self._pairs[1], minlength=len(runs))

    def moments(self, counted: Mask, values: Floats) -> Moments:
        at = places_of(counted)
        means = values = values[at]
        owner = local = None if self.local is None else self.local[at]
        if self._pairs is not None:
            means, runs = case_means(self._pairs[0][at], values, len(self._pairs[1]))
            held = np.flatnonzero(runs)
            means, owner = means[held], self._pairs[1][held]
        if local is None or owner is None:
            total = means.sum()
            spread = np.square(means - total / max(len(means), 1)).sum()
            figures = total, spread, values.min(initial=np.inf), values.max(initial=-np.inf)
            return Moments(self.groups, np.array([len(means)]), *(np.array([figure]) for figure in figures))
        count = len(self.groups)
        cases, totals = np.bincount(owner, minlength=count), np.bincount(owner, means, count)
        squares = np.bincount(owner, np.square(means - (totals / cases.clip(min=1))[owner]), count)
        least, most = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(least, local, values)
        np.maximum.at(most, local, values)
        return Moments(self.groups, cases, totals.astype(np.float64), squares.astype(np.float64), least, most)

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints] | None:
        """A code for each run's case within its group, and each code's group. None if every run is a case."""
        if (self.unit[1:] > self.unit[:-1]).all() or np.bincount(self.unit).max() == 1:
            return None
        width = len(self.groups)
        pairs, pair = renumbered(self.unit if self.local is None else self.unit * width + self.local)
        return pair, pairs % width


@dataclass(frozen=True, eq=False)
class Tally:
    """So many runs of a group are of a kind, and `cells` has the rows group, kind and count.

    `moments` are those of the SCORES, of the values that the BAR is about, and of those with each score that the
    unscored runs may be supposed to have. `ordered` has each group's scores, from its entry of `starts` on.
    """

    cells: np.ndarray
    moments: dict[str | float, Moments]
    ordered: Stretch
    starts: Ints

    @classmethod
    def of(
        cls,
        sample: Sample,
        group: Ints | None,
        *,
        bar: Bar | None,
        range: Interval | None,
        ordered: bool = True,
        supposing: bool = True,
    ) -> Self:
        """The sample must hold all the runs of each of its cases. Without `ordered`, it gives no quantiles, and
        without `supposing` no state of the bar.
        """
        cases, kinds = Cases(sample.unit, group), kinds_of(sample)
        cells, counts = _counted(kinds if cases.local is None else cases.local * KINDS + kinds)
        moments: dict[str | float, Moments] = {SCORES: cases.moments(sample.scored, sample.score)}
        if bar:
            is_chance = bar.field is not None
            values = (sample.ok == bar.wants).astype(np.float64) if is_chance else sample.score
            moments[BAR] = cases.moments(sample.scored, values) if is_chance else moments[SCORES]
            if supposing and sample.unscored.any():
                ends = supposed_ends(None if is_chance else range, is_rate=True)
                for score in {*ends, *(() if is_chance else supposed_ends(range, is_rate=False))}:
                    supposed = np.where(sample.scored, values, score)
                    moments[score] = cases.moments(sample.scored | sample.unscored, supposed)
        at = places_of(sample.scored) if ordered else slice(0)
        stretch, starts = _in_order(
            sample.score[at], None if cases.local is None else cases.local[at], len(cases.groups)
        )
        return cls(np.array([cases.groups[cells // KINDS], cells % KINDS, counts]), moments, stretch, starts)

    @property
    def groups(self) -> Ints:
        return self.moments[SCORES].group

    @property
    def nbytes(self) -> int:
        """With about what Python takes for the arrays."""
        moments = len(self.moments) * (48 * len(self.groups) + 800)
        return self.cells.nbytes + moments + 12 * len(self.ordered.values) + self.starts.nbytes + 600

    def scores_in(self, group: int) -> Stretch:
        at = bisect_left(groups := self.groups, group)
        if at == len(groups) or groups[at] != group:
            return NO_VALUES
        return self.ordered if len(groups) == 1 else self.ordered.part(self.starts[at], self.starts[at + 1])


def _counted(codes: np.ndarray) -> tuple[Ints, Ints]:
    """The distinct codes, and how often each is there."""
    if int(codes.max(initial=0)) > max(4 * len(codes), KINDS):
        return np.unique(codes, return_counts=True)
    counts = np.bincount(codes)
    return (present := np.flatnonzero(counts)), counts[present]


def _in_order(scores: Floats, group: Ints | None, count: int) -> tuple[Stretch, Ints]:
    if group is None:
        values, counts = np.unique(scores, return_counts=True)
        return Stretch(values, np.cumsum(np.append(0, counts), dtype=np.int32)), np.array([0, len(values)])
    order = np.argsort(scores)
    order = order.take(stable_order(group.take(order), count))
    scores, group = scores.take(order), group.take(order)
    is_new = np.ones(len(scores), bool)
    is_new[1:] = (scores[1:] != scores[:-1]) | (group[1:] != group[:-1])
    firsts = np.flatnonzero(is_new)
    stretch = Stretch(scores[firsts], np.append(firsts, len(scores)).astype(np.int32))
    return stretch, np.searchsorted(group[firsts], np.arange(count + 1))
