"""Did it get better? A paired comparison of two evaluations on one gauge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Literal, TypeAlias

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.stats.drift import Drift, measure_drift
from gauges.core.stats.intervals import ALPHA, ROUNDING, Interval
from gauges.core.stats.precision import rounded
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, case_means, is_binary
from gauges.core.stats.signflip import sign_flip
from gauges.core.wording import counted

Verdict: TypeAlias = Literal["improvement", "regression", "undecided"]
Withheld: TypeAlias = Literal["one_repeat", "ineligible", "program_errors"]

POWER = 0.8
# Five cases that all move one way give p = 0.0625.
FEWEST_DECISIVE = 6
WITHHELD_BECAUSE = {
    "ineligible": "the candidate has more ineligible runs, and leaving those out may flatter it",
    "program_errors": "the candidate has more program errors without a score, and leaving those out may flatter it",
    "one_repeat": "a model can drift from one pass to the next; evaluate with 3 repeats to settle it",
}


@dataclass(frozen=True, eq=False)
class DifferenceFigures:
    """`delta` and `interval` are candidate minus baseline. The rest minds the gauge's direction."""

    verdict: Verdict = "undecided"
    delta: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    p_better: float | None = None
    pairs: int = 0
    wins: int = 0
    losses: int = 0
    ties: int = 0
    drift_measured: bool = False
    baseline_mean: float | None = None
    candidate_mean: float | None = None
    detectable: float | None = None
    only_baseline: int = 0
    only_candidate: int = 0
    withheld: Withheld | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Difference(DifferenceFigures):
    """`units` and `deltas` are parallel, one entry per pair. `broke` has the units that went from pass to fail."""

    units: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    deltas: Floats = field(default_factory=lambda: np.empty(0))
    broke: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def figures(self) -> DifferenceFigures:
        return DifferenceFigures(*(getattr(self, figure.name) for figure in fields(DifferenceFigures)))


class _Side:
    """One evaluation's scored runs, with per-case figures indexed by unit."""

    def __init__(self, sample: Sample, size: int) -> None:
        self.sample, self.size = sample, size
        self.runs = sample.where(sample.scored)
        self.means, self.counts = case_means(self.runs.unit, self.runs.score, size)

    def drift(self, paired: Mask) -> Drift | None:
        kept = paired[self.runs.unit]
        case = (np.cumsum(paired) - 1)[self.runs.unit[kept]]
        return measure_drift(case, self.runs.repeat[kept], self.runs.score[kept])

    def mostly(self, passed: Mask) -> Mask:
        return 2 * np.bincount(self.runs.unit[passed], minlength=self.size) > self.counts

    def left_out(self) -> tuple[float, float]:
        """Ineligible runs and unscored program errors, as shares, since the sides' repeats may differ."""
        sample = self.sample
        return float(np.mean(~sample.eligible)), float(np.mean(sample.having(Status.PROGRAM_ERROR) & ~sample.scored))


def compare(
    baseline: Sample,
    candidate: Sample,
    *,
    lower_is_better: bool = False,
    baseline_uses_model: bool = False,
    candidate_uses_model: bool = False,
    pass_rates: bool = True,
    seed: int = 0,
) -> Difference:
    """Units are matched by code. `pass_rates=False` is for gauges whose 0s and 1s are amounts."""
    from scipy.special import betainc, stdtr, stdtrit

    size = int(max(baseline.unit.max(initial=0), candidate.unit.max(initial=0))) + 1
    old, new = _Side(baseline, size), _Side(candidate, size)
    paired = (old.counts > 0) & (new.counts > 0)
    units = np.flatnonzero(paired)
    pairs = len(units)
    found = Difference(
        pairs=pairs,
        only_baseline=int(np.count_nonzero(old.counts)) - pairs,
        only_candidate=int(np.count_nonzero(new.counts)) - pairs,
    )
    if not pairs:
        return replace(found, notes=["No case has a score on both sides.", *_unpaired_notes(found)])

    direction = -1 if lower_is_better else 1
    deltas = new.means[units] - old.means[units]
    wins, losses = (int(np.count_nonzero(sign * deltas > TOLERANCE)) for sign in (direction, -direction))
    delta = float(deltas.mean()) if wins or losses else 0.0
    is_rate = pass_rates and bool(is_binary(old.runs.score).all() and is_binary(new.runs.score).all())
    steps = _steps(old.counts[units], new.counts[units]) if is_rate else None
    p_value = sign_flip(deltas, steps=steps, seed=seed)

    drifts = old.drift(paired), new.drift(paired)
    error, freedom = _standard_error(deltas, drifts, scale=float(np.abs(old.means[units]).max()))
    interval = detectable = None
    p_better = float(betainc(0.5 + losses, 0.5 + wins, 0.5)) if wins != losses else 0.5
    if error:
        half = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
        interval = (max(-1.0, delta - half), min(1.0, delta + half)) if is_rate else (delta - half, delta + half)
        detectable = half + float(stdtrit(freedom, POWER)) * error
        if not is_rate:
            p_better = float(stdtr(freedom, direction * delta / error))
    if is_rate:
        most_repeats = int(max(old.counts.max(), new.counts.max()))
        detectable = min(1.0, max(detectable or 0.0, FEWEST_DECISIVE / (pairs * most_repeats)))

    verdict: Verdict = "undecided"
    withheld = None
    if p_value < ALPHA and (interval is None or interval[0] > 0 or interval[1] < 0):
        if direction * delta < 0:
            verdict = "regression"
        else:
            unmeasured = (baseline_uses_model and not drifts[0]) or (candidate_uses_model and not drifts[1])
            withheld = _reason_to_withhold(old, new, unmeasured_model=unmeasured)
            verdict = "undecided" if withheld else "improvement"

    found = replace(
        found,
        verdict=verdict,
        delta=delta,
        interval=interval,
        p_value=p_value,
        p_better=p_better,
        wins=wins,
        losses=losses,
        ties=pairs - wins - losses,
        drift_measured=all(drifts),
        baseline_mean=float(old.means[units].mean()),
        candidate_mean=float(new.means[units].mean()),
        detectable=detectable if pairs >= FEWEST_DECISIVE else None,
        withheld=withheld,
        units=units,
        deltas=deltas,
        broke=np.flatnonzero(paired & _broke(old, new, is_rate, lower_is_better)),
    )
    return replace(found, notes=[*_notes(found, drifts), *_unpaired_notes(found)])


def _steps(*counts: Ints) -> int:
    return math.lcm(*np.flatnonzero(np.bincount(np.concatenate(counts))).tolist())


def _standard_error(deltas: Floats, drifts: tuple[Drift | None, ...], *, scale: float) -> tuple[float, float]:
    """The standard error of the mean difference, 0 if nothing varies, and Satterthwaite's degrees of freedom."""
    if len(deltas) < 2:
        return 0.0, 0.0
    parts = [(float(deltas.var(ddof=1)) / len(deltas), len(deltas) - 1)]
    parts += [(drift.variance, drift.freedom) for drift in drifts if drift]
    variance = sum(part for part, _ in parts)
    if math.sqrt(variance) <= ROUNDING * max(scale, float(np.abs(deltas).max())):
        return 0.0, 0.0
    return math.sqrt(variance), 1 / sum((part / variance) ** 2 / freedom for part, freedom in parts)


def _reason_to_withhold(old: _Side, new: _Side, *, unmeasured_model: bool) -> Withheld | None:
    (old_ineligible, old_errors), (new_ineligible, new_errors) = old.left_out(), new.left_out()
    if new_ineligible > old_ineligible:
        return "ineligible"
    if new_errors > old_errors:
        return "program_errors"
    return "one_repeat" if unmeasured_model else None


def _broke(old: _Side, new: _Side, is_rate: bool, lower_is_better: bool) -> Mask:
    """The units that passed in most of the baseline's repeats, and not in most of the candidate's."""
    # Where `ok` is absent or merely is the score, the direction says which value passes.
    if is_rate and all(((side.runs.ok < 0) | (side.runs.ok == side.runs.score)).all() for side in (old, new)):
        before, after = (side.mostly(side.runs.score != lower_is_better) for side in (old, new))
    else:
        before, after = (side.mostly(side.runs.ok == 1) for side in (old, new))
    return before & ~after


def _notes(found: Difference, drifts: tuple[Drift | None, Drift | None]) -> Iterator[str]:
    if found.withheld:
        yield f"The gain is not called an improvement: {WITHHELD_BECAUSE[found.withheld]}."
    elif found.pairs < FEWEST_DECISIVE:
        yield f"No verdict is possible on {counted(found.pairs, 'case')}; it takes at least {FEWEST_DECISIVE}."
    elif found.verdict == "undecided" and found.detectable:
        gain = rounded(found.detectable, found.interval)
        yield f"The smallest gain that {found.pairs:,} cases like these would reliably show is about {gain}."
    if not found.drift_measured:
        sides = "the candidate" if drifts[0] else "the baseline" if drifts[1] else "either side"
        yield f"Drift was not measured on {sides}: that takes two repeats of at least two cases."


def _unpaired_notes(found: Difference) -> Iterator[str]:
    for side, count in (("baseline", found.only_baseline), ("candidate", found.only_candidate)):
        if count:
            yield f"Left out: {counted(count, 'case')} that only the {side} scored."


def change_text(difference: Difference) -> str:
    sign = "+" if (difference.delta or 0) > 0 else ""
    return sign + rounded(difference.delta, difference.interval)
