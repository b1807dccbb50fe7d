"""Which of several variants does the evidence separate? Every pair is compared, under Holm's correction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np

from gauges.core.stats.comparison import Difference, Withheld, flattered
from gauges.core.stats.drift import Drift, pooled_drift
from gauges.core.stats.intervals import ALPHA, Interval, wilson
from gauges.core.stats.sample import Floats, Sample
from gauges.core.stats.standard_errors import StandardError, standard_error

Differences: TypeAlias = dict[tuple[int, int], Difference]

# Their 276 pairs need a p-value under 0.00018, and a sampled sign-flip test gives none under 0.0001.
MOST_VARIANTS = 24


@dataclass(frozen=True)
class PairTest:
    """Two variants by their places. `lead` is how far the one `ahead` is better, on the `cases` that both scored.

    `p_sign_flip` knows nothing of drift, `p_value` does, and `p_adjusted` is that under the correction.
    """

    ahead: int
    behind: int
    cases: int
    lead: float | None
    interval: Interval | None
    p_sign_flip: float
    p_value: float
    p_adjusted: float
    withheld: Withheld | None

    @property
    def told_apart(self) -> bool:
        return self.p_adjusted < ALPHA and not self.withheld


@dataclass(frozen=True)
class Separation:
    """`without_errors` has the same tests with every run that failed left out, or None if none did."""

    tests: list[PairTest]
    without_errors: "Separation | None" = None

    def better_than(self, place: int) -> list[int]:
        return [test.ahead for test in self.tests if test.behind == place and test.told_apart]

    def between(self, one: int, other: int) -> PairTest:
        return next(test for test in self.tests if {test.ahead, test.behind} == {one, other})

    def gap(self, place: int, leader: int) -> Interval | None:
        """How far a variant is behind the leader, so that above 0 is worse in either direction of a gauge."""
        if place == leader or (span := (test := self.between(place, leader)).interval) is None:
            return None
        return span if test.ahead == leader else (-span[1], -span[0])


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def fewest_cases(variants: int) -> int:
    """It takes this many, all going one way, to tell a first pair apart."""
    return math.floor(math.log2(math.comb(variants, 2) / ALPHA)) + 2


def separate(
    samples: Sequence[Sample], compare: Callable[[int, int], Difference], *, lower_is_better: bool = False
) -> Separation:
    """`compare` is given the places of a baseline and of a candidate among the samples."""
    found = {pair: compare(*pair) for pair in combinations(range(len(samples)), 2)}
    tests = _tests(samples, found, lower_is_better)
    if not any(each.without_errors for each in found.values()):
        return Separation(tests)
    rest = {pair: each.without_errors or each for pair, each in found.items()}
    return Separation(tests, Separation(_tests(samples, rest, lower_is_better)))


def _tests(samples: Sequence[Sample], found: Differences, lower_is_better: bool) -> list[PairTest]:
    shared = _shared_drift(found)
    known = [_known_errors(each, shared) for each in found.values()]
    assumed = [_assumed_errors(each) for each in found.values()]
    flips = np.array([1.0 if each.p_value is None else each.p_value for each in found.values()])
    unassuming = np.maximum(flips, list(map(_known_p, found.values(), known)))
    p_values = np.maximum(unassuming, list(map(_student_p, found.values(), assumed)))
    adjusted, but_for_assumptions = holm(p_values), holm(unassuming)
    tests = []
    for at, ((old, new), each) in enumerate(found.items()):
        delta = each.delta or 0.0
        ahead, behind = (new, old) if (delta < 0 if lower_is_better else delta > 0) else (old, new)
        withheld = None
        if but_for_assumptions[at] < ALPHA:
            withheld = flattered(samples[behind], samples[ahead]) or ("one_repeat" if adjusted[at] >= ALPHA else None)
        lead, span = abs(delta) if each.pairs else None, _interval(each, known[at] + assumed[at])
        figures = float(flips[at]), float(p_values[at]), float(adjusted[at])
        tests.append(PairTest(ahead, behind, each.pairs, lead, span, *figures, withheld))
    return tests


def _shared_drift(found: Differences) -> Drift | None:
    """Among many variants, some pair's few repeats agree by luck. So all that call a model also pool their drift."""
    drifts = {
        place: drift
        for pair, each in sorted(found.items(), key=lambda item: item[1].pairs)
        if each.noise
        for place, drift, uses_model in zip(pair, each.noise.drifts, each.noise.uses_model, strict=True)
        if drift and uses_model
    }
    return pooled_drift(list(drifts.values())) if drifts else None


def _known_errors(found: Difference, shared: Drift | None) -> list[StandardError]:
    """The comparison's own, and one under the pooled drift. The most cautious decides."""
    if (noise := found.noise) is None:
        return []
    pooled = None
    if shared and any(noise.uses_model):
        sides = zip(noise.drifts, noise.uses_model, strict=True)
        variance = sum(shared.variance / (own.freedom + 1 if own else 1) for own, uses in sides if uses)
        pooled = standard_error(found.deltas, [Drift(variance, shared.freedom)], scale=abs(found.baseline_mean or 0))
    return [error for error in (noise.measured, pooled) if error]


def _assumed_errors(found: Difference) -> list[StandardError]:
    noise = found.noise
    return [noise.cautious] if noise and noise.is_assumed and noise.cautious else []


def _known_p(found: Difference, errors: list[StandardError]) -> float:
    """0 where neither drift nor a least change applies, so that the sign-flip test decides alone."""
    if (noise := found.noise) is None or not (any(noise.drifts) or noise.is_assumed or noise.least):
        return 0.0
    return _student_p(found, errors) if errors else float(abs(found.delta or 0) <= noise.least)


def _student_p(found: Difference, errors: list[StandardError]) -> float:
    """The largest, for the distance beyond the least change."""
    distance = abs(found.delta or 0) - (found.noise.least if found.noise else 0)
    return max((error.p_value(distance) for error in errors), default=0.0)


def _interval(found: Difference, errors: list[StandardError]) -> Interval | None:
    """Of the lead. On pass rates it reaches at least as far as cases too rare to have been drawn could move it."""
    lead, half = abs(found.delta or 0), max((error.margin for error in errors), default=0.0)
    if not (found.noise and found.noise.is_rate):
        return found.interval and (lead - half, lead + half)
    unseen = float(wilson(0, found.pairs)[1])
    return max(-1.0, lead - max(half, unseen * (1 + lead))), min(1.0, lead + max(half, unseen * (1 - lead)))
