"""The paired change in macro-F1 between two evaluations, and the classes that moved."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.stats.classes import SEED
from gauges.core.stats.confusion import Confusion, resampled
from gauges.core.stats.intervals import Interval, student
from gauges.core.stats.sample import Floats, Sample, case_means

MOST_MOVED = 200


@dataclass(frozen=True)
class MovedClass:
    """`baseline` and `candidate` are the class's F1 on each side."""

    label: str
    baseline: float
    candidate: float
    delta: float
    support: int


@dataclass(frozen=True)
class ClassChange:
    """On the `pairs` cases that have a class on both sides, of which `changed` got another answer.

    `moved` has the 200 largest changes of the `moved_count` classes whose F1 changed, the largest first.
    """

    baseline_macro_f1: float
    candidate_macro_f1: float
    delta: float
    interval: Interval | None
    pairs: int
    changed: int
    moved: list[MovedClass]
    moved_count: int


def compare_classes(baseline: Sample, candidate: Sample) -> ClassChange | None:
    """Units are matched by code. None if a scored run has no known class: leaving out errors would flatter."""
    if not all(side.labels and not (side.scored & ~side.classed).any() for side in (baseline, candidate)):
        return None
    units = np.intersect1d(baseline.unit[baseline.classed], candidate.unit[candidate.classed])
    if not len(units):
        return None
    old, new = (Confusion.of(side, side.classed & np.isin(side.unit, units)) for side in (baseline, candidate))
    before, after = float(old.tally.macro_f1), float(new.tally.macro_f1)
    delta = after - before if abs(after - before) > TOLERANCE else 0.0
    was, now = (case_means(side.unit, _marks(side))[0] for side in (old, new))
    changed, moved = int(np.count_nonzero(np.abs(now - was)[units] > TOLERANCE)), _moved(old, new)
    interval = _interval(delta, resampled([old, new], SEED), len(units))
    return ClassChange(before, after, delta, interval, len(units), changed, moved[:MOST_MOVED], len(moved))


def _marks(side: Confusion) -> Floats:
    """A number for each answer, whose mean over a case's repeats changes if its answers do."""
    of_class = [zlib.crc32(name.encode(errors="replace")) / 2**32 for name in side.names]
    return np.array([*of_class, -1.0])[side.given]


def _interval(delta: float, resamples: Sequence[Floats], pairs: int) -> Interval | None:
    error = float((resamples[1] - resamples[0]).std(ddof=1))
    if pairs < 2 or error <= TOLERANCE:
        return None
    deviation = error * pairs / np.sqrt(pairs - 1)
    (lo,), (hi,) = student(np.array([delta]), np.array([deviation]), np.array([float(pairs)]))
    return max(-1.0, float(lo)), min(1.0, float(hi))


def _moved(old: Confusion, new: Confusion) -> list[MovedClass]:
    before = dict(zip(old.names, old.tally.f1.tolist(), strict=True))
    moved = [
        MovedClass(name, before[name], f1, f1 - before[name], support)
        for name, f1, support in zip(new.names, new.tally.f1.tolist(), new.support.tolist(), strict=True)
        if name in before and abs(f1 - before[name]) > TOLERANCE
    ]
    return sorted(moved, key=lambda each: -abs(each.delta))
