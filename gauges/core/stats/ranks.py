"""Which of several variants does the evidence separate? Every pair is compared, under Holm's correction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gauges.core.stats.comparison import Difference, Withheld, flattered
from gauges.core.stats.intervals import ALPHA, Interval
from gauges.core.stats.sample import Floats, Sample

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


def _tests(
    samples: Sequence[Sample], found: dict[tuple[int, int], Difference], lower_is_better: bool
) -> list[PairTest]:
    flips = np.array([1.0 if each.p_value is None else each.p_value for each in found.values()])
    p_values = np.maximum(flips, [each.drift_p for each in found.values()])
    figures = zip(flips.tolist(), p_values.tolist(), holm(p_values).tolist(), holm(flips).tolist(), strict=True)
    tests = []
    for ((old, new), each), (flip, p_value, adjusted, without_drift) in zip(found.items(), figures, strict=True):
        delta, span = each.delta or 0.0, each.cautious_interval
        ahead, behind = (new, old) if (delta < 0 if lower_is_better else delta > 0) else (old, new)
        if span and delta < 0:
            span = -span[1], -span[0]
        withheld = flattered(samples[behind], samples[ahead]) if adjusted < ALPHA else None
        if without_drift < ALPHA <= adjusted and each.drift_assumed:
            withheld = "one_repeat"
        lead = abs(delta) if each.pairs else None
        tests.append(PairTest(ahead, behind, each.pairs, lead, span, flip, p_value, adjusted, withheld))
    return tests
