"""A classifier's runs by the class that was expected and the one that was given, and resamples of their cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gauges.core.stats.sample import Floats, Ints, Mask, Sample

MOST_DRAWS, FEWEST_DRAWS = 1000, 200
# Draws times kinds of case: what a whole bootstrap aims at, and what is held at once.
WORK, BATCH = 500_000, 250_000


@dataclass(frozen=True, eq=False)
class Tally:
    """By class, along the last axis: the cases that were rightly given it, that expect it, and that were given it."""

    hits: Floats
    expected: Floats
    given: Floats

    @property
    def f1(self) -> Floats:
        """NaN for a class that no case expects, which is therefore no class."""
        return 2 * self.hits / np.where(self.expected > 0, self.expected + self.given, np.nan)

    @property
    def macro_f1(self) -> Floats:
        return np.nanmean(self.f1, axis=-1)


@dataclass(frozen=True, eq=False)
class Confusion:
    """One entry per run. `expected` and `given` are places in `names`; the place after the last is any other answer."""

    names: list[str]
    unit: Ints
    expected: Ints
    given: Ints

    @classmethod
    def of(cls, sample: Sample, runs: Mask) -> Self:
        """`runs` are some of `sample.classed`, and not none."""
        assert sample.labels is not None
        codes, expected = np.unique(sample.labels.expected[runs], return_inverse=True)
        names, answers = sample.labels.names(codes), sample.labels.given[runs]
        given = np.searchsorted(codes, answers)
        given[codes.take(given, mode="clip") != answers] = len(codes)
        order = sorted(range(len(names)), key=names.__getitem__)
        rank = np.append(np.argsort(order), len(names))
        return cls([names[place] for place in order], sample.unit[runs], rank[expected], rank[given])

    @property
    def other(self) -> str:
        """The name for an answer that is no class. It is bracketed until no class has it."""
        name = "other"
        while name in self.names:
            name = f"({name})"
        return name

    @cached_property
    def cell(self) -> Ints:
        return self.expected * (len(self.names) + 1) + self.given

    @cached_property
    def runs_of_case(self) -> Ints:
        return np.bincount(self.unit)

    @cached_property
    def tally(self) -> Tally:
        """Each case counts once, shared among its runs."""
        return self.weighed(1 / self.runs_of_case[self.unit])

    def weighed(self, weight: Floats) -> Tally:
        size, right = len(self.names), self.expected == self.given
        return Tally(
            np.bincount(self.expected, weight * right, size).astype(np.float64),
            np.bincount(self.expected, weight, size).astype(np.float64),
            np.bincount(self.given, weight, size + 1)[:size].astype(np.float64),
        )

    @cached_property
    def support(self) -> Ints:
        """How many cases expect each class."""
        size = len(self.names)
        if self.runs_of_case.max() == 1:
            return np.bincount(self.expected, minlength=size)
        return np.bincount(np.unique(self.unit * size + self.expected) % size, minlength=size)


def runs_in_cell(sample: Sample, expected: str | None, given: str | None) -> Mask:
    """Without one of the two, a whole row or column of the matrix."""
    chosen = sample.classed.copy()
    if chosen.any():
        confusion = Confusion.of(sample, sample.classed)
        places = {name: place for place, name in enumerate([*confusion.names, confusion.other])}
        for name, column in ((expected, confusion.expected), (given, confusion.given)):
            if name:
                chosen[sample.classed] &= column == places.get(name, -1)
    return chosen


def resampled(sides: Sequence[Confusion], seed: int) -> list[Floats]:
    """Each side's macro-F1 on the same resamples of the cases, which all the sides share.

    Cases whose runs fall into the same cells are of one kind, so a resample only says how many of each kind it has.
    """
    random = np.random.default_rng(seed)
    units = np.flatnonzero(sides[0].runs_of_case)
    marks = np.zeros(len(sides[0].runs_of_case), np.uint64)
    for side in sides:
        cells, which = np.unique(side.cell, return_inverse=True)
        np.add.at(marks, side.unit, random.integers(2**64, size=len(cells), dtype=np.uint64)[which])
    _, first, sizes = np.unique(marks[units], return_index=True, return_counts=True)
    kind = np.full(len(marks), -1)
    kind[units[first]] = np.arange(len(first))
    batches = [[_tallies(side, kind, drawn).macro_f1 for side in sides] for drawn in _draws(sizes, random)]
    return [np.concatenate(values) for values in zip(*batches, strict=True)]


def _draws(sizes: Ints, random: "np.random.Generator") -> Iterator[Ints]:
    count, step = min(max(WORK // len(sizes), FEWEST_DRAWS), MOST_DRAWS), max(1, BATCH // len(sizes))
    for done in range(0, count, step):
        yield random.multinomial(sizes.sum(), sizes / sizes.sum(), min(step, count - done))


def _tallies(side: Confusion, kind: Ints, drawn: Ints) -> Tally:
    """`kind` is set for one case of each kind, which stands for the rest."""
    runs, size = np.flatnonzero(kind[side.unit] >= 0), len(side.names)
    unit, expected, given = side.unit[runs], side.expected[runs], side.given[runs]
    weight = drawn[:, kind[unit]] / side.runs_of_case[unit]
    offsets = np.arange(len(drawn))[:, None] * (size + 1)

    def by(place: Ints) -> Floats:
        totals = np.bincount((offsets + place).ravel(), weight.ravel(), len(drawn) * (size + 1))
        return totals.reshape(-1, size + 1)[:, :size].astype(np.float64)

    return Tally(by(np.where(expected == given, expected, size)), by(expected), by(given))
