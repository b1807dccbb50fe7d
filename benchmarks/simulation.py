"""How often a comparison gives a verdict when the truth is known: python benchmarks/simulation.py"""

import sys
from dataclasses import dataclass

import numpy as np

from benchmarks import correction_simulation, watch_simulation
from gauges.core.stats.comparison import compare
from gauges.core.stats.intervals import ALPHA
from gauges.core.stats.sample import Floats, Sample

TRIALS = 3000
NOISE = 0.03
MOST_FALSE_VERDICTS = 0.075
LEAST_POWER = 0.88


@dataclass(frozen=True)
class Situation:
    """`counted` are the verdicts that count as false where there is no gain."""

    name: str
    cases: int
    gain: float = 0.0
    drift: float = 0.0
    pass_fail: bool = False
    repeats: int = 3
    counted: tuple[str, ...] = ("improvement", "regression")
    has_target: bool = True

    def evaluate(self, ease: Floats, gain: float, random: np.random.Generator) -> Sample:
        """One evaluation. `ease` is each case's true score, or its chance of passing, under the baseline."""
        shape = (self.cases, self.repeats)
        truth = ease[:, None] + gain + random.normal(0, self.drift, self.repeats)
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
    Situation("No change, drift 0.02: false gains", 200, drift=0.02, repeats=1, counted=("improvement",)),
    Situation("Pass rate up by 0.20, drift 0.02", 200, gain=0.20, drift=0.02, pass_fail=True, repeats=1),
    Situation(
        "No change, drift 0.04: false gains", 200, drift=0.04, repeats=1, counted=("improvement",), has_target=False
    ),
    Situation(
        "No change, drift 0.02: false regressions",
        200,
        drift=0.02,
        repeats=1,
        counted=("regression",),
        has_target=False,
    ),
]


def simulate(situation: Situation, seed: int) -> tuple[float, float]:
    """The share of trials with a verdict, by the sign-flip test alone and in full. Of a gain, only the right one."""
    random = np.random.default_rng(seed)
    counted = ("improvement",) if situation.gain else situation.counted
    by_test = in_full = 0
    for trial in range(TRIALS):
        ease = random.uniform(0.1, 0.9, situation.cases)
        baseline, candidate = (situation.evaluate(ease, gain, random) for gain in (0.0, situation.gain))
        found = compare(
            baseline, candidate, baseline_uses_model=True, candidate_uses_model=True, range=(0, 1), seed=trial
        )
        leaning = "improvement" if (found.delta or 0) > 0 else "regression"
        by_test += found.p_value is not None and found.p_value < ALPHA and leaning in counted
        in_full += found.verdict in counted
    return by_test / TRIALS, in_full / TRIALS


def main() -> int:
    print("| Truth | Cases | Repeats | Sign-flip test alone | evalsite | Target |\n|---|---|---|---|---|---|")
    held = True
    for seed, situation in enumerate(SITUATIONS):
        by_test, in_full = simulate(situation, seed)
        target = "none"
        if situation.has_target:
            held &= in_full >= LEAST_POWER if situation.gain else in_full <= MOST_FALSE_VERDICTS
            target = f"at least {LEAST_POWER:.0%}" if situation.gain else f"at most {MOST_FALSE_VERDICTS:.1%}"
        print(
            f"| {situation.name} | {situation.cases} | {situation.repeats} | {by_test:.1%} | {in_full:.1%} | {target} |"
        )
    print()
    held &= correction_simulation.main() == 0
    print()
    held &= watch_simulation.main() == 0
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
