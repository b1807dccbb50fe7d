"""How often a ranking errs when the truth is known: python -m benchmarks.rank_simulation"""

import sys
from collections import Counter

import numpy as np

from benchmarks.simulation import TRIALS, Situation
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.intervals import ALPHA
from gauges.core.stats.ranks import Separation, separate
from gauges.core.stats.sample import Sample

VARIANTS = 8
# Each with whether its programs may call a model, for which one repeat assumes a drift.
SITUATIONS = [
    (Situation("Pass or fail, no model, no drift", 200, pass_fail=True, repeats=1), False),
    (Situation("Scores, no model, no drift", 200, repeats=1), False),
    (Situation("Pass or fail, no drift", 200, pass_fail=True), True),
    (Situation("Pass or fail, drift 0.02", 200, drift=0.02, pass_fail=True), True),
    (Situation("Scores, drift 0.01", 200, drift=0.01), True),
    (Situation("Scores, drift 0.01", 200, drift=0.01, repeats=2), True),
    (Situation("Pass or fail, drift 0.02", 200, drift=0.02, pass_fail=True, repeats=1), True),
    (Situation("Scores, drift 0.02", 200, drift=0.02, repeats=1), True),
]


def ranked(samples: list[Sample], uses_model: bool, seed: int) -> Separation:
    def pair(old: int, new: int) -> Difference:
        models = {"baseline_uses_model": uses_model, "candidate_uses_model": uses_model}
        return compare(samples[old], samples[new], range=(0, 1), seed=seed, **models)

    return separate(samples, pair)


def simulate(situation: Situation, uses_model: bool, seed: int) -> dict[str, float]:
    """The share of trials in which each thing happened. The last variant is the one that gains, if any does."""
    random, seen = np.random.default_rng(seed), Counter[str]()
    gains = [0.0] * (VARIANTS - 1) + [situation.gain]
    for trial in range(TRIALS):
        ease = random.uniform(0.1, 0.9, situation.cases)
        samples = [situation.evaluate(ease, gain, random) for gain in gains]
        found = ranked(samples, uses_model, trial)
        seen["sign flips"] += any(test.p_sign_flip < ALPHA for test in found.tests)
        seen["uncorrected"] += any(test.p_value < ALPHA for test in found.tests)
        seen["evalsite"] += any(test.told_apart for test in found.tests)
    return {name: count / TRIALS for name, count in seen.items()}
