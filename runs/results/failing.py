"""What it means for a run to fail a gauge."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.gauge import GaugeSpec, number_text
from gauges.core.stats.sample import Mask, Sample, is_binary
from runs.results.readings import scale_of


def states_passes(sample: Sample) -> bool:
    """Whether the judge says `ok`. A program error is never ok, even on a gauge of mere scores."""
    judged = sample.having(Status.SCORED)
    return bool(((judged if judged.any() else sample.scored) & (sample.ok >= 0)).any())


@dataclass(frozen=True)
class FailRule:
    """A judgment fails `by_ok`, or else if its score is beyond the `line`. With neither, none does."""

    by_ok: bool
    line: float | None
    lower_is_better: bool

    @classmethod
    def of(cls, sample: Sample, spec: GaugeSpec) -> Self:
        """A gauge of mere scores has no passes, so its bar, or else its best possible score, draws the line."""
        by_ok = states_passes(sample)
        return cls(by_ok, None if by_ok else score_line(sample, spec), spec.lower_is_better)

    @property
    def text(self) -> str:
        if self.line is None:
            return "a run did not pass" if self.by_ok else "the program raised an error"
        return f"a run scored {'above' if self.lower_is_better else 'below'} {number_text(self.line)}"

    def failing(self, sample: Sample) -> Mask:
        if self.line is None:
            return sample.ok == 0 if self.by_ok else np.zeros(len(sample), bool)
        return sample.score > self.line + TOLERANCE if self.lower_is_better else sample.score < self.line - TOLERANCE

    def failed(self, sample: Sample) -> Mask:
        return (sample.scored & self.failing(sample)) | sample.having(Status.PROGRAM_ERROR)


def failing_scores(sample: Sample, spec: GaugeSpec) -> tuple[Mask, str]:
    """The runs whose judgment fails, and the rule in words."""
    rule = FailRule.of(sample, spec)
    return rule.failing(sample), rule.text


def score_line(sample: Sample, spec: GaugeSpec) -> float | None:
    """The score that a run must reach on a gauge of mere scores, if anything says."""
    lower, scale = spec.lower_is_better, scale_of(spec)
    bar = spec.bar_on_runs
    is_rate = scale["pass_rates"] and is_binary(sample.score[sample.scored]).all()
    ends = scale["range"] or ((0, 1) if is_rate else (-math.inf, math.inf))
    line = bar.threshold if bar else ends[0 if lower else 1]
    return None if not math.isfinite(line) or (lower and not bar and not scale["pass_rates"]) else line


def failed_runs(sample: Sample, spec: GaugeSpec) -> Mask:
    return FailRule.of(sample, spec).failed(sample)
