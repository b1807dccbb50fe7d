"""Where a bar stands on the evidence, and what the runs without a score could still do to it."""

from bisect import bisect_left
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.gauge import PASS_ALL, Bar
from gauges.core.jsontext import JSON
from gauges.core.stats.classes import ClassEvidence, MacroF1
from gauges.core.stats.estimates import Mean, Quantile, admits_rates
from gauges.core.stats.intervals import Interval
from gauges.core.stats.precision import with_interval
from gauges.core.stats.reliability import RepeatTally, repeats_in
from gauges.core.stats.sample import Mask, Sample, is_binary
from gauges.core.wording import counted

BarState: TypeAlias = Literal["established", "met", "missed", "incomplete"]
Estimate: TypeAlias = Mean | Quantile | MacroF1

# Stands in for an unbounded score, and is small enough to be squared and summed.
EXTREME = 1e140
MOST_CASES = 10_000_000
NO_CLASSES = 'No decision has both "label" and "expected", which macro-F1 needs.'


@dataclass(frozen=True)
class BarReading:
    text: str
    value: float | None
    state: BarState
    interval: Interval | None
    more_needed: int | None
    explanation: str

    def to_json(self) -> dict[str, JSON]:
        return asdict(self) | {"interval": self.interval and list(self.interval)}

    @property
    def sentence(self) -> str:
        value = "" if self.value is None else f" at {with_interval(self.value, self.interval)}"
        return f"{self.text} is {self.state}{value}. {self.explanation}".strip()

    @property
    def holds(self) -> bool:
        return self.state in ("established", "met")


def supposed_ends(range: Interval | None, *, is_rate: bool) -> Interval:
    """The lowest and the highest score that an unscored run might have had."""
    lo, hi = range or ((0.0, 1.0) if is_rate else (-EXTREME, EXTREME))
    return max(float(lo), -EXTREME), min(float(hi), EXTREME)


class BarEvidence:
    """A bar's statistic as observed, and with every unscored run at its worst or its best."""

    def __init__(self, sample: Sample, bar: Bar, *, range: Interval | None, pass_rates: bool) -> None:
        self.sample, self.bar = sample, bar
        self.scored = int(np.count_nonzero(sample.scored))
        self.unscored = int(np.count_nonzero(sample.unscored))
        if bar.statistic == "P":
            self._values, self._range, self._is_rate = (sample.ok == bar.wants).astype(np.float64), None, True
        else:
            self._values, self._range = sample.score, range
            self._is_rate = admits_rates(pass_rates, range) and bool(is_binary(sample.score[sample.scored]).all())
        lo, hi = supposed_ends(self._range, is_rate=self._is_rate)
        self._worst_score, self._best_score = (lo, hi) if bar.side == "at least" else (hi, lo)

    @property
    def total(self) -> int:
        return len(self.sample)

    @cached_property
    def observed(self) -> Estimate:
        return self._estimate(None, self._is_rate)

    @cached_property
    def worst(self) -> Estimate:
        return self._supposing(self._worst_score)

    @cached_property
    def best(self) -> Estimate:
        return self._supposing(self._best_score)

    def clears(self, value: float) -> bool:
        margin = value - self.bar.threshold
        return (margin if self.bar.side == "at least" else -margin) >= -TOLERANCE

    def establishes(self, estimate: Estimate) -> bool:
        interval = estimate.interval()
        return interval is not None and all(map(self.clears, interval))

    def refutes(self, estimate: Estimate) -> bool:
        interval = estimate.interval()
        return interval is not None and not any(map(self.clears, interval))

    def more_needed(self) -> int | None:
        """How many more cases would put the whole interval on the estimate's side, if they scored as these did."""
        estimate = self.observed
        side = self.clears(estimate.value)

        def decides(more: int) -> bool:
            interval = estimate.interval(estimate.cases + more)
            return interval is not None and all(self.clears(end) == side for end in interval)

        if not decides(MOST_CASES):
            return None
        return bisect_left(range(MOST_CASES), True, lo=1, key=decides)

    def unscored_text(self) -> str:
        return counted(self.unscored, "unscored run")

    def lack_text(self) -> str:
        """Why there is no estimate, though some runs have a score."""
        return NO_CLASSES

    def left_out_text(self) -> str:
        return ""

    def no_interval_text(self) -> str:
        """Why more cases like these would decide nothing."""
        if self.observed.cases == 1:
            return "one case gives no interval"
        if self.observed.interval(MOST_CASES) is None:
            return "scores that do not vary give no interval"
        return "the value is too near the bar for more cases like these to decide"

    def _supposing(self, score: float) -> Estimate:
        return self._estimate(score, self._is_rate and score in (0, 1)) if self.unscored else self.observed

    def _estimate(self, supposed: float | None, is_rate: bool) -> Estimate:
        """Of the scored runs, and with a `supposed` score of the unscored ones too."""
        runs, values = self.sample.scored, self._values
        if supposed is not None:
            runs, values = runs | self.sample.unscored, np.where(runs, values, supposed)
        unit, values = self.sample.unit[runs], values[runs]
        if self.bar.statistic in ("P", "mean"):
            return Mean.of(unit, values, is_rate=is_rate, range=self._range)
        return Quantile.of(unit, values, level=float(self.bar.statistic[1:]) / 100)


class ClassBarEvidence(BarEvidence):
    """For a bar on macro-F1, to which a run without a class is as good as unscored."""

    def __init__(self, sample: Sample, bar: Bar, classes: ClassEvidence | None) -> None:
        self.sample, self.bar = sample, bar
        self.scored = int(np.count_nonzero(sample.classed))
        self.unscored = int(np.count_nonzero((sample.unscored | sample.scored) & ~sample.classed))
        if classes:
            self.observed = classes.observed
            self.worst, self.best = classes.supposing(right=False), classes.supposing(right=True)


class RepeatBarEvidence(BarEvidence):
    """For a bar on pass^k or pass@k. A case with fewer than k judged repeats counts only in the worst and the best."""

    def __init__(self, sample: Sample, bar: Bar) -> None:
        self.sample, self.bar = sample, bar
        missing, passing = (sample.unscored | sample.scored) & ~sample.decided, sample.decided & (sample.ok == 1)
        self.scored, self.unscored = 0, int(np.count_nonzero(missing))
        if observed := self._chance(sample.decided, passing):
            self.scored, self.observed = int(np.count_nonzero(sample.decided)), observed
            self.worst = self._chance(sample.decided | missing, passing) or observed
            self.best = self._chance(sample.decided | missing, passing | missing) or observed

    def lack_text(self) -> str:
        needs, repeats = f"It needs {counted(self.bar.repeats, 'judged repeat')} of a case", repeats_in(self.sample)
        if repeats < self.bar.repeats and self.sample.copies:
            return f"{needs}, and these are copies of one recorded output."
        if repeats < self.bar.repeats:
            return f"{needs}, and these runs have {'no repeats' if repeats == 1 else repeats}."
        return f"{needs}, and no case has as many."

    def left_out_text(self) -> str:
        short = np.count_nonzero(np.bincount(self.sample.unit[self.sample.scored])) - self.observed.cases
        return f" That is without {counted(int(short), 'case')} with too few judged repeats." if short else ""

    def _chance(self, counted: Mask, passing: Mask) -> Mean | None:
        k, tally = self.bar.repeats, RepeatTally.of(self.sample.unit, counted, passing)
        means, cases = tally.by_k(min(k, repeats_in(self.sample)), every=self.bar.statistic.startswith(PASS_ALL))
        return Mean(float(means[-1]), 0.0, int(cases[-1]), is_rate=True, range=None) if len(means) == k else None


def evidence_for(
    sample: Sample, bar: Bar, *, range: Interval | None, pass_rates: bool, classes: ClassEvidence | None = None
) -> BarEvidence:
    """`classes` are the sample's, if the caller has them already."""
    if bar.is_on_repeats:
        return RepeatBarEvidence(sample, bar)
    if bar.is_on_classes:
        return ClassBarEvidence(sample, bar, classes or ClassEvidence.of(sample))
    return BarEvidence(sample, bar, range=range, pass_rates=pass_rates)


def read_bar(
    sample: Sample, bar: Bar, *, range: Interval | None, pass_rates: bool, classes: ClassEvidence | None = None
) -> BarReading:
    return judge_bar(evidence_for(sample, bar, range=range, pass_rates=pass_rates, classes=classes))


def judge_bar(evidence: BarEvidence) -> BarReading:
    bar = evidence.bar
    if not evidence.scored:
        why = evidence.lack_text() if evidence.sample.scored.any() else "No run has a score."
        return BarReading(bar.text, None, "incomplete", None, None, why)
    state, more, explanation = _judge(evidence)
    explanation += evidence.left_out_text()
    return BarReading(bar.text, evidence.observed.value, state, evidence.observed.interval(), more, explanation)


def _judge(evidence: BarEvidence) -> tuple[BarState, int | None, str]:
    holds = evidence.clears(evidence.observed.value)
    if holds != evidence.clears((evidence.worst if holds else evidence.best).value):
        scored = f"{evidence.scored:,} of {evidence.total:,} scored"
        return "incomplete", None, f"{scored}, and the {evidence.unscored_text()} could change the answer."
    if not holds:
        if evidence.refutes(evidence.observed):
            return "missed", None, "The whole interval misses the bar."
        return "missed", None, "The estimate misses the bar, though the evidence does not rule the bar out."
    if evidence.establishes(evidence.observed):
        if evidence.establishes(evidence.worst):
            return "established", None, "The whole interval clears the bar."
        return "met", None, f"The bar holds, but the {evidence.unscored_text()} could pull the interval across it."
    if more := evidence.more_needed():
        return "met", more, f"The estimate clears the bar; {counted(more, 'more case')} like these would establish it."
    return "met", None, f"The estimate clears the bar, but {evidence.no_interval_text()}."
