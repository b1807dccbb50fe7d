"""The readings of runs that were tallied in parts. They are those that `read` gives for all the runs at once."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gauges.core.gauge import Bar
from gauges.core.stats.bars import BarEvidence, Estimate, judge_bar
from gauges.core.stats.estimates import Mean, Quantile, admits_rates
from gauges.core.stats.intervals import Interval
from gauges.core.stats.ordered import Ordered
from gauges.core.stats.reading import GroupStats, Reading, group_stats, reading_from
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, is_binary, ratio, renumbered
from gauges.core.stats.tally import BAR, SCORES, Moments, Tally, examples_of


def added(parts: Sequence[Moments], count: int, shifts: Sequence[int] | None = None) -> Moments:
    """With an entry for each group under `count`. `shifts` has what to add to the groups of each part."""
    nothing = Moments(*np.empty((2, 0), np.int64), *np.empty((4, 0)))
    each = Moments(*map(np.concatenate, zip(nothing, *parts, strict=True)))
    if shifts:
        each = each._replace(group=each.group + np.repeat(shifts, [len(part.group) for part in parts]))
    cases = np.bincount(each.group, each.cases, count).astype(np.int64)
    total = np.bincount(each.group, each.total, count).astype(np.float64)
    apart = each.total / each.cases.clip(min=1) - (total / cases.clip(min=1))[each.group]
    squares = np.bincount(each.group, each.squares + each.cases * np.square(apart), count).astype(np.float64)
    least, most = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(least, each.group, each.least)
    np.maximum.at(most, each.group, each.most)
    return Moments(np.arange(count), cases, total, squares, least, most)


class Tallies:
    """Of `count` groups. No two parts share a case, and all were made for this `bar` and `range`.

    They know nothing of classes or of numbered repeats. `shifts` has what to add to the groups of each part.
    """

    def __init__(
        self,
        parts: Sequence[Tally],
        count: int = 1,
        shifts: Sequence[int] | None = None,
        *,
        bar: Bar | None,
        range: Interval | None,
        pass_rates: bool,
    ) -> None:
        self.parts, self.count, self.bar, self.range, self.pass_rates = parts, count, bar, range, pass_rates
        self._shifts = shifts
        group, kind, runs = np.concatenate([np.empty((3, 0), np.int64), *(part.cells for part in parts)], axis=1)
        if shifts:
            group += np.repeat(shifts, [part.cells.shape[1] for part in parts])
        kinds, column = renumbered(kind)
        self.examples = examples_of(kinds)
        self._runs = np.zeros((count, len(kinds)), np.int32)
        np.add.at(self._runs, (group, column), runs.astype(np.int32))
        self._moments: dict[str | float, Moments] = {}

    def runs(self, like: Mask) -> Ints:
        """By group, the runs that are like these of the `examples`."""
        return self._runs[:, like].sum(axis=1, dtype=np.int64)

    def moments(self, name: str | float) -> Moments:
        if name not in self._moments:
            # A part without unscored runs is the same whatever is supposed of them.
            parts = [part.moments[name if name in part.moments else BAR] for part in self.parts]
            self._moments[name] = added(parts, self.count, self._shifts)
        return self._moments[name]

    def ordered(self, group: int = 0) -> Ordered:
        shifts = self._shifts or [0] * len(self.parts)
        return Ordered([part.scores_in(group - shift) for part, shift in zip(self.parts, shifts, strict=True)])

    @cached_property
    def stats(self) -> GroupStats:
        return self._stats(self.examples, self.moments(SCORES), self.range, self.pass_rates)

    @property
    def chances(self) -> GroupStats:
        """With each run's score being whether it is as a chance bar wants it."""
        return self._stats(replace(self.examples, score=self.examples.score * 0), self.moments(BAR), None, True)

    def reading(self, group: int = 0, *, version: str, lower_is_better: bool) -> Reading:
        """Without `by_provenance`."""
        present = np.flatnonzero(self._runs[group])
        examples, runs = self.examples.at(present), self._runs[group, present].astype(np.int64)
        is_rate = admits_rates(self.pass_rates, self.range) and bool(is_binary(examples.score[examples.scored]).all())
        mean, ordered = self.mean(SCORES, group, is_rate=is_rate, range=self.range), self.ordered(group)
        return reading_from(
            examples,
            partial(_runs_like, runs),
            mean,
            ordered,
            version=version,
            lower_is_better=lower_is_better,
            bar=judge_bar(_TalliedEvidence(self, group, examples, runs, ordered, self.bar)) if self.bar else None,
        )

    def mean(self, name: str | float, group: int, *, is_rate: bool, range: Interval | None) -> Mean | None:
        _, cases, total, squares, least, most = (column[group].item() for column in self.moments(name))
        if not cases:
            return None
        deviation = math.sqrt(squares / (cases - 1)) if cases > 1 else 0.0
        return Mean(min(max(total / cases, least), most), deviation, cases, is_rate, range)

    def _stats(self, examples: Sample, moments: Moments, range: Interval | None, pass_rates: bool) -> GroupStats:
        mean: Floats = ratio(moments.total, moments.cases)
        figures = moments.cases, mean, moments.squares, moments.least, moments.most
        return group_stats(examples, self.runs, *figures, range=range, pass_rates=pass_rates)


def _runs_like(runs: Ints, like: Mask) -> int:
    return int(runs[like].sum())


class _TalliedEvidence(BarEvidence):
    def __init__(self, tallies: Tallies, group: int, examples: Sample, runs: Ints, ordered: Ordered, bar: Bar) -> None:
        super().__init__(examples, bar, range=tallies.range, pass_rates=tallies.pass_rates)
        self._tallies, self._group, self._ordered, self._total = tallies, group, ordered, int(runs.sum())
        self.scored, self.unscored = _runs_like(runs, examples.scored), _runs_like(runs, examples.unscored)

    @property
    def total(self) -> int:
        return self._total

    def _estimate(self, supposed: float | None, is_rate: bool) -> Estimate:
        mean = self._tallies.mean(
            BAR if supposed is None else supposed, self._group, is_rate=is_rate, range=self._range
        )
        assert mean is not None
        if self.bar.percentile is None:
            return mean
        ordered = self._ordered if supposed is None else self._ordered.adding(supposed, self.unscored)
        return Quantile(self.bar.percentile / 100, ordered, mean.cases)
