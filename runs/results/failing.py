"""What it means for a run to fail a gauge."""

import math

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.gauge import GaugeSpec, number_text
from gauges.core.stats.sample import Mask, Sample, is_binary
from runs.results.readings import scale_of


def states_passes(sample: Sample) -> bool:
    """Whether the judge says `ok`. A program error is never ok, even on a gauge of mere scores."""
    judged = sample.having(Status.SCORED)
    return bool(((judged if judged.any() else sample.scored) & (sample.ok >= 0)).any())


def failing_scores(sample: Sample, spec: GaugeSpec) -> tuple[Mask, str]:
    """The runs whose judgment fails, and the rule in words.

    A gauge of mere scores has no passes, so its bar, or else its best possible score, draws the line.
    """
    lower = spec.lower_is_better
    if states_passes(sample):
        return sample.ok == 0, "a run did not pass"
    if (line := score_line(sample, spec)) is None:
        return np.zeros(len(sample), bool), "the program raised an error"
    failing = sample.score > line + TOLERANCE if lower else sample.score < line - TOLERANCE
    return failing, f"a run scored {'above' if lower else 'below'} {number_text(line)}"


def score_line(sample: Sample, spec: GaugeSpec) -> float | None:
    """The score that a run must reach on a gauge of mere scores, if anything says."""
    lower, scale = spec.lower_is_better, scale_of(spec)
    bar = None if spec.bar and spec.bar.is_on_classes else spec.bar
    is_rate = scale["pass_rates"] and is_binary(sample.score[sample.scored]).all()
    ends = scale["range"] or ((0, 1) if is_rate else (-math.inf, math.inf))
    line = bar.threshold if bar else ends[0 if lower else 1]
    return None if not math.isfinite(line) or (lower and not bar and not scale["pass_rates"]) else line


def failed_runs(sample: Sample, spec: GaugeSpec) -> Mask:
    return (sample.scored & failing_scores(sample, spec)[0]) | sample.having(Status.PROGRAM_ERROR)
