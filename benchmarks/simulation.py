"""How often a comparison gives a verdict when the truth is known: python benchmarks/simulation.py"""

import sys
from dataclasses import dataclass

import numpy as np

from gauges.core.stats.comparison import compare
from gauges.core.stats.intervals import ALPHA
from gauges.core.stats.sample import Floats, Sample

TRIALS = 3000
REPEATS = 3
NOISE = 0.03
MOST_FALSE_VERDICTS = 0.075
LEAST_POWER = 0.88


@dataclass(frozen=True)
class Situation:
    name: str
    cases: int
    gain: float = 0.0
    drift: float = 0.0
    pass_fail: bool = False

    def evaluate(self, ease: Floats, gain: float, random: np.random.Generator) -> Sample:
        """One evaluation. `ease` is each case's true score, or its chance of passing, under the baseline."""
        shape = (self.cases, REPEATS)
        truth = ease[:, None] + gain + random.normal(0, self.drift, REPEATS)
        scores = (random.random(shape) < truth if self.pass_fail else random.normal(truth, NOISE)).ravel()
        unit, column = np.indices(shape).reshape(2, -1)
        return Sample(
            unit=unit,
            repeat=column + 1,
            live=np.zeros(len(unit), np.bool_),
            eligible=np.ones(len(unit), np.bool_),
            status=np.zeros(len(unit), np.int8),
            score=scores.astype(np.float64),
            ok=scores.astype(np.int8) if self.pass_fail else np.full(len(unit), -1, np.int8),
        )


SITUATIONS = [
    Situation("No change, no drift", 11),
    Situation("No change, drift 0.01", 200, drift=0.01),
    Situation("No change, drift 0.01", 11, drift=0.01),
    Situation("Gain of 0.05, drift 0.01", 11, gain=0.05, drift=0.01),
    Situation("Pass rate up by 0.10", 200, gain=0.10, pass_fail=True),
]


def simulate(situation: Situation, seed: int) -> tuple[float, float]:
    """The share of trials with a verdict, by the sign-flip test alone and in full. Of a gain, only the right one."""
    random = np.random.default_rng(seed)
    by_test = in_full = 0
    for trial in range(TRIALS):
        ease = random.uniform(0.1, 0.9, situation.cases)
        baseline, candidate = (situation.evaluate(ease, gain, random) for gain in (0.0, situation.gain))
        found = compare(baseline, candidate, baseline_uses_model=True, candidate_uses_model=True, seed=trial)
        by_test += found.p_value is not None and found.p_value < ALPHA
        in_full += found.verdict == "improvement" if situation.gain else found.verdict != "undecided"
    return by_test / TRIALS, in_full / TRIALS


def main() -> int:
    print("| Truth | Cases | Sign-flip test alone | evalsite | Target |\n|---|---|---|---|---|")
    held = True
    for seed, situation in enumerate(SITUATIONS):
        by_test, in_full = simulate(situation, seed)
        held &= in_full >= LEAST_POWER if situation.gain else in_full <= MOST_FALSE_VERDICTS
        target = f"at least {LEAST_POWER:.0%}" if situation.gain else f"at most {MOST_FALSE_VERDICTS:.1%}"
        print(f"| {situation.name} | {situation.cases} | {by_test:.1%} | {in_full:.1%} | {target} |")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
