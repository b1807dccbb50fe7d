"""The coverage and width of a corrected rate's interval: python -m benchmarks.correction_simulation"""

import sys
from dataclasses import dataclass

import numpy as np

from gauges.core.stats.correction import Correction
from gauges.core.stats.intervals import wilson

TRIALS, RUNS, TRUTH = 1000, 2000, 0.7
LEAST_COVERAGE = 0.93


@dataclass(frozen=True)
class Judge:
    """The chance that it passes a good run, and a bad one."""

    name: str
    good: float
    bad: float


JUDGES = [Judge("Good", 0.95, 0.1), Judge("Lenient", 0.99, 0.5), Judge("Useless", 0.8, 0.8)]


def simulate(judge: Judge, labels: int, trials: int, seed: int) -> list[float]:
    """The means of: the judge's rate, the corrected rate, its coverage and width, and the labels' own width."""
    random, found = np.random.default_rng(seed), []
    for _ in range(trials):
        good = random.random(RUNS) < TRUTH
        passed = random.random(RUNS) < np.where(good, judge.good, judge.bad)
        corrected = Correction.of(RUNS, int(passed.sum()), passed[:labels], good[:labels])
        (lo, hi), alone = corrected.interval(), wilson(good[:labels].mean(), labels)
        found.append((passed.mean(), corrected.mean, lo <= TRUTH <= hi, hi - lo, float(alone[1] - alone[0])))
    return np.mean(found, axis=0).tolist()


def main(trials: int = TRIALS) -> int:
    print("| Judge | Passes good, bad runs | Labels | Judge alone | Corrected | Covers | Width | Labels alone |")
    print("|---|---|---|---|---|---|---|---|")
    held = True
    for seed, (judge, labels) in enumerate((judge, labels) for judge in JUDGES for labels in (30, 100)):
        raw, mean, covers, width, alone = simulate(judge, labels, trials, seed)
        held &= covers >= LEAST_COVERAGE
        cells = f"{raw:.2f} | {mean:.2f} | {covers:.1%} | {width:.3f} | {alone:.3f}"
        print(f"| {judge.name} | {judge.good:.0%}, {judge.bad:.0%} | {labels} | {cells} |")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
