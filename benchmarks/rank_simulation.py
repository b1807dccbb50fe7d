"""How often a ranking errs when the truth is known: python -m benchmarks.rank_simulation"""

import sys

import numpy as np

from benchmarks.simulation import Situation
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.intervals import ALPHA
from gauges.core.stats.ranks import Separation, separate
from gauges.core.stats.sample import Sample

VARIANTS, TRIALS = 8, 1000
COLUMNS = {
    "sign flips": "Sign-flip tests alone",
    "uncorrected": "With drift, uncorrected",
    "evalsite": "evalsite",
    "alone": "The last alone is best",
    "gap misses": "Gaps that miss",
    "gap too kind": "Gaps too kind",
}
# Each with whether its programs may call a model, for which one repeat assumes a drift.
SITUATIONS = [
    (Situation("Equal, pass or fail, no model, no drift", 200, pass_fail=True, repeats=1), False),
    (Situation("Equal, pass or fail, no drift", 200, pass_fail=True), True),
    (Situation("Equal, pass or fail, drift 0.02", 200, drift=0.02, pass_fail=True), True),
    (Situation("Equal, scores, drift 0.01", 200, drift=0.01), True),
    (Situation("Equal, scores, drift 0.01", 200, drift=0.01, repeats=2), True),
    (Situation("Equal, scores, drift 0.02", 200, drift=0.02, repeats=1), True),
    (Situation("One is better by 0.05, pass or fail", 200, gain=0.05, pass_fail=True, repeats=1), False),
    (Situation("One is better by 0.15, pass or fail", 200, gain=0.15, pass_fail=True), True),
]


def ranked(samples: list[Sample], uses_model: bool, seed: int) -> Separation:
    def pair(old: int, new: int) -> Difference:
        models = {"baseline_uses_model": uses_model, "candidate_uses_model": uses_model}
        return compare(samples[old], samples[new], range=(0, 1), seed=seed, **models)

    return separate(samples, pair)


def simulate(situation: Situation, uses_model: bool, seed: int) -> dict[str, float]:
    """Shares of the trials, and then of the gaps. The last variant is the one that gains, if any does."""
    random, seen = np.random.default_rng(seed), dict.fromkeys(COLUMNS, 0.0)
    gains = [0.0] * (VARIANTS - 1) + [situation.gain]
    for trial in range(TRIALS):
        ease = random.uniform(0.1, 0.9, situation.cases)
        samples = [situation.evaluate(ease, gain, random) for gain in gains]
        found = ranked(samples, uses_model, trial)
        seen["sign flips"] += any(test.p_sign_flip < ALPHA for test in found.tests)
        seen["uncorrected"] += any(test.p_value < ALPHA for test in found.tests)
        seen["evalsite"] += any(test.told_apart for test in found.tests)
        leader = int(np.argmax([sample.score.mean() for sample in samples]))
        seen["alone"] += [place for place in range(VARIANTS) if not found.better_than(place)] == [VARIANTS - 1]
        for place, gain in enumerate(gains):
            if gap := found.gap(place, leader):
                seen["gap misses"] += (not gap[0] <= gains[leader] - gain <= gap[1]) / (VARIANTS - 1)
                seen["gap too kind"] += (gap[1] < situation.gain - gain) / (VARIANTS - 1)
    return {name: seen[name] / TRIALS for name in COLUMNS}


def main() -> int:
    print(f"| Truth | Repeats | {' | '.join(COLUMNS.values())} |\n|---|---|{'---|' * len(COLUMNS)}")
    held = True
    for seed, (situation, uses_model) in enumerate(SITUATIONS):
        shares = simulate(situation, uses_model, seed)
        held &= bool(situation.gain) or shares["evalsite"] <= ALPHA
        cells = " | ".join(f"{share:.1%}" for share in shares.values())
        print(f"| {situation.name} | {situation.repeats} | {cells} |", flush=True)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
