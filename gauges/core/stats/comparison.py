"""Did it get better? A paired comparison of two evaluations on one gauge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Literal, TypeAlias

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.stats.class_changes import ClassChange
from gauges.core.stats.drift import ASSUMED_SHARE, Drift, assumed_drift, measure_drift, usual_span
from gauges.core.stats.estimates import Mean, admits_rates
from gauges.core.stats.intervals import ALPHA, Interval
from gauges.core.stats.precision import rounded
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, case_means, is_binary
from gauges.core.stats.signflip import sign_flip
from gauges.core.stats.standard_errors import Noise, standard_error
from gauges.core.wording import counted

Verdict: TypeAlias = Literal["improvement", "regression", "undecided"]
Withheld: TypeAlias = Literal["one_repeat", "ineligible", "program_errors"]

# Five cases that all move one way give p = 0.0625.
FEWEST_DECISIVE = 6
WITHHELD_BECAUSE = {
    "ineligible": "the candidate has more ineligible runs, and leaving those out may flatter it",
    "program_errors": "the candidate has more program errors without a score, and leaving those out may flatter it",
    "one_repeat": "a model's drift from one pass to the next could explain it; evaluate with 3 repeats to decide it",
}
WITHHELD_BRIEFLY = {
    "ineligible": "more ineligible runs",
    "program_errors": "more program errors",
    "one_repeat": "drift could explain it",
}
INCLUDES_NO_CHANGE, TOO_SMALL = "the interval includes no change", "may be too small to matter"


@dataclass(frozen=True)
class LeastChange:
    """A verdict needs the whole interval beyond both a share of the baseline's mean and an amount."""

    share: float
    amount: float
    unit: str

    def of(self, baseline_mean: float) -> float:
        return max(self.share * abs(baseline_mean), self.amount)

    @property
    def text(self) -> str:
        return f"both {self.share:.0%} and {self.amount:g} {self.unit}"


@dataclass(frozen=True)
class ProgramErrors:
    """Each side's runs that failed, on the cases that are compared."""

    baseline: int = 0
    candidate: int = 0

    def __bool__(self) -> bool:
        return bool(self.baseline or self.candidate)

    @property
    def text(self) -> str:
        counts = ((self.baseline, "baseline"), (self.candidate, "candidate"))
        return " and ".join(f"{counted(count, 'program error')} in the {side}" for count, side in counts if count)


@dataclass(frozen=True, eq=False)
class DifferenceFigures:
    """`delta` and `interval` are candidate minus baseline. The rest minds the gauge's direction.

    `verdict_without_errors` is the verdict with every run that failed left out. Only a classifier has `classes`.
    """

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
    program_errors: ProgramErrors = ProgramErrors()
    verdict_without_errors: Verdict = "undecided"
    notes: list[str] = field(default_factory=list)
    classes: ClassChange | None = None


@dataclass(frozen=True, eq=False)
class Difference(DifferenceFigures):
    """`units` and `deltas` are parallel, one entry per pair. `broke` has the units that went from pass to fail.

    Each side's interval is that of its own mean. `without_errors` is None if no run failed, `noise` without pairs.
    """

    noise: Noise | None = None
    baseline_interval: Interval | None = None
    candidate_interval: Interval | None = None
    without_errors: "Difference | None" = None
    units: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    deltas: Floats = field(default_factory=lambda: np.empty(0))
    broke: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def state(self) -> str:
        """The verdict as people read it."""
        return "gain withheld" if self.withheld else self.verdict

    @property
    def held_back(self) -> str:
        """In a few words, why there is no verdict although p is small. Otherwise it is empty."""
        if self.verdict != "undecided" or self.p_value is None or self.p_value >= ALPHA:
            return ""
        if self.withheld:
            return WITHHELD_BRIEFLY[self.withheld]
        return INCLUDES_NO_CHANGE if self.interval and self.interval[0] <= 0 <= self.interval[1] else TOO_SMALL

    @property
    def hinges_on_errors(self) -> bool:
        return self.verdict != self.verdict_without_errors

    @property
    def macro_f1_fell(self) -> bool:
        """Whether its whole interval is under 0, on enough cases for a verdict."""
        if (change := self.classes) is None or change.changed < FEWEST_DECISIVE:
            return False
        # There is no interval if every resample changes alike.
        return (change.interval[1] if change.interval else change.delta) < 0

    def figures(self) -> DifferenceFigures:
        return DifferenceFigures(*(getattr(self, figure.name) for figure in fields(DifferenceFigures)))


class _Side:
    """One evaluation's scored runs, with per-case figures indexed by unit."""

    def __init__(self, sample: Sample, size: int) -> None:
        self.sample, self.size = sample, size
        self.runs = sample.where(sample.scored)
        self.means, self.counts = case_means(self.runs.unit, self.runs.score, size)

    def drift(self, paired: Mask) -> Drift | None:
        if self.counts.max() < 2:
            return None
        kept = paired[self.runs.unit]
        case = (np.cumsum(paired) - 1)[self.runs.unit[kept]]
        return measure_drift(case, self.runs.repeat[kept], self.runs.score[kept])

    def mean(self, paired: Mask, terms: "_Terms") -> Mean:
        """As a reading of these cases has it."""
        kept = paired[self.runs.unit]
        scores = self.runs.score[kept]
        is_rate = admits_rates(terms.pass_rates, terms.range) and bool(is_binary(scores).all())
        return Mean.of(self.runs.unit[kept], scores, is_rate=is_rate, range=terms.range)

    def mostly(self, passed: Mask) -> Mask:
        return 2 * np.bincount(self.runs.unit[passed], minlength=self.size) > self.counts


@dataclass(frozen=True)
class _Terms:
    lower_is_better: bool
    uses_model: tuple[bool, bool]
    range: Interval | None
    pass_rates: bool
    least_change: LeastChange | None
    seed: int


def compare(
    baseline: Sample,
    candidate: Sample,
    *,
    lower_is_better: bool = False,
    baseline_uses_model: bool = False,
    candidate_uses_model: bool = False,
    range: Interval | None = None,
    pass_rates: bool = True,
    least_change: LeastChange | None = None,
    seed: int = 0,
) -> Difference:
    """Units are matched by code. `pass_rates=False` is for gauges whose 0s and 1s are amounts."""
    terms = _Terms(lower_is_better, (baseline_uses_model, candidate_uses_model), range, pass_rates, least_change, seed)
    found = _compare(baseline, candidate, terms)
    old_errors, new_errors = (side.having(Status.PROGRAM_ERROR) for side in (baseline, candidate))
    errors = ProgramErrors(int(np.count_nonzero(old_errors)), int(np.count_nonzero(new_errors)))
    if not errors:
        return replace(found, verdict_without_errors=found.verdict)
    rest = _compare(baseline.where(~old_errors), candidate.where(~new_errors), terms)
    return replace(found, program_errors=errors, verdict_without_errors=rest.verdict, without_errors=rest)


def _compare(baseline: Sample, candidate: Sample, terms: _Terms) -> Difference:
    from scipy.special import betainc, stdtr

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

    direction = -1 if terms.lower_is_better else 1
    deltas = new.means[units] - old.means[units]
    wins, losses = (int(np.count_nonzero(sign * deltas > TOLERANCE)) for sign in (direction, -direction))
    delta = float(deltas.mean()) if wins or losses else 0.0
    is_rate = terms.pass_rates and bool(is_binary(old.runs.score).all() and is_binary(new.runs.score).all())
    steps = _steps(old.counts[units], new.counts[units]) if is_rate else None
    p_value = sign_flip(deltas, steps=steps, seed=terms.seed)

    drifts = old.drift(paired), new.drift(paired)
    assumed = [
        assumed_drift(_width(old, new, terms))
        for uses_model, drift in zip(terms.uses_model, drifts, strict=True)
        if uses_model and not drift
    ]
    scale = float(np.abs(old.means[units]).max())
    measured = standard_error(deltas, drifts, scale=scale)
    cautious = standard_error(deltas, [*drifts, *assumed], scale=scale) if assumed else measured
    interval = None
    p_better = float(betainc(0.5 + losses, 0.5 + wins, 0.5)) if wins != losses else 0.5
    if measured:
        half = measured.margin
        interval = (max(-1.0, delta - half), min(1.0, delta + half)) if is_rate else (delta - half, delta + half)
        if not is_rate:
            p_better = float(stdtr(measured.freedom, direction * delta / measured.size))
    detectable = max(measured.detectable, (cautious or measured).detectable) if measured else None
    if is_rate:
        most_repeats = int(max(old.counts.max(), new.counts.max()))
        detectable = min(1.0, max(detectable or 0.0, FEWEST_DECISIVE / (pairs * most_repeats)))

    before, after = old.mean(paired, terms), new.mean(paired, terms)
    least = terms.least_change.of(before.value) if terms.least_change else 0.0
    nearest = abs(delta) - (measured.margin if measured else 0.0)
    survives = not (assumed and cautious) or abs(delta) - cautious.margin > least
    verdict: Verdict = "undecided"
    withheld = None
    if p_value < ALPHA and nearest > least:
        if direction * delta < 0:
            verdict = "regression"
        else:
            withheld = flattered(baseline, candidate) or (None if survives else "one_repeat")
            verdict = "undecided" if withheld else "improvement"

    found = replace(
        found,
        noise=Noise(drifts, terms.uses_model, measured, cautious, least, is_rate),
        verdict=verdict,
        delta=delta,
        interval=interval,
        p_value=p_value,
        p_better=p_better,
        wins=wins,
        losses=losses,
        ties=pairs - wins - losses,
        drift_measured=all(drifts),
        baseline_mean=before.value,
        candidate_mean=after.value,
        baseline_interval=before.interval(),
        candidate_interval=after.interval(),
        detectable=detectable if pairs >= FEWEST_DECISIVE else None,
        withheld=withheld,
        units=units,
        deltas=deltas,
        broke=np.flatnonzero(paired & _broke(old, new, is_rate, terms.lower_is_better)),
    )
    notes = [*_verdict_notes(found, terms.least_change), *_drift_notes(drifts, bool(assumed)), *_unpaired_notes(found)]
    if verdict == "regression" and not survives:
        notes.insert(0, f"A regression is never withheld, but {WITHHELD_BECAUSE['one_repeat']}.")
    return replace(found, notes=notes)


def _width(old: _Side, new: _Side, terms: _Terms) -> float:
    """Of the gauge's range. Without one, of the span of the usual scores, 0 and, unless they are amounts, 1."""
    if terms.range and math.isfinite(width := terms.range[1] - terms.range[0]):
        return width
    return float(np.ptp([usual_span(side.runs.score, [0, terms.pass_rates]) for side in (old, new)]))


def _steps(*counts: Ints) -> int:
    return math.lcm(*np.flatnonzero(np.bincount(np.concatenate(counts))).tolist())


def flattered(baseline: Sample, candidate: Sample) -> Withheld | None:
    """What the candidate leaves out more of. These are shares, since the sides' repeats may differ."""
    sides = baseline, candidate
    old, new = (np.mean(~side.eligible) for side in sides)
    if new > old:
        return "ineligible"
    old, new = (np.mean(side.having(Status.PROGRAM_ERROR) & ~side.scored) for side in sides)
    return "program_errors" if new > old else None


def _broke(old: _Side, new: _Side, is_rate: bool, lower_is_better: bool) -> Mask:
    """The units that passed in most of the baseline's repeats, and not in most of the candidate's."""
    # Where `ok` is absent, the direction says which value passes.
    if is_rate and not all(side.runs.decided.any() for side in (old, new)):
        before, after = (side.mostly(side.runs.score != lower_is_better) for side in (old, new))
    else:
        before, after = (side.mostly(side.runs.ok == 1) for side in (old, new))
    return before & ~after


def _verdict_notes(found: Difference, least_change: LeastChange | None) -> Iterator[str]:
    if found.withheld:
        yield f"The gain is withheld: {WITHHELD_BECAUSE[found.withheld]}."
    elif found.pairs < FEWEST_DECISIVE:
        yield f"No verdict is possible on {counted(found.pairs, 'case')}; it takes at least {FEWEST_DECISIVE}."
    elif found.verdict == "undecided":
        needs = f"A verdict needs the whole interval to lie beyond {least_change.text}." if least_change else ""
        if found.held_back == INCLUDES_NO_CHANGE:
            widens = "Unlike p, it widens with drift and with a few outlying cases."
            yield f"Undecided although p is small: {INCLUDES_NO_CHANGE}. {widens} {needs}".strip()
        elif found.held_back:
            yield f"Undecided although p is small: the change {TOO_SMALL}. {needs}".strip()
        elif needs:
            yield needs
        if found.detectable and not least_change:
            yield detectable_note(found, rounded(found.detectable, found.interval))


def detectable_note(found: Difference, gain: str) -> str:
    return f"The smallest gain that {found.pairs:,} cases like these would reliably show is about {gain}."


def _drift_notes(drifts: tuple[Drift | None, Drift | None], is_assumed: bool) -> Iterator[str]:
    if not all(drifts):
        sides = "the candidate" if drifts[0] else "the baseline" if drifts[1] else "either side"
        assumption = f" A gain must survive a model's drift of {ASSUMED_SHARE:.0%} of the range." * is_assumed
        yield f"Drift was not measured on {sides}: that takes two repeats of at least two cases.{assumption}"


def _unpaired_notes(found: Difference) -> Iterator[str]:
    for side, count in (("baseline", found.only_baseline), ("candidate", found.only_candidate)):
        if count:
            yield f"Left out: {counted(count, 'case')} that only the {side} scored."
