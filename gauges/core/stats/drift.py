"""Drift: what moves a whole repeat at once, and so does not average out over cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauges.core.stats.sample import Floats, Ints, case_means

ASSUMED_SHARE = 0.02
TAIL = 0.05


@dataclass(frozen=True)
class Drift:
    """The variance that drift adds to a side's mean, and its degrees of freedom."""

    variance: float
    freedom: float


def assumed_drift(width: float) -> Drift:
    """Stands in for drift that was not measured, on a gauge whose range is this wide."""
    return Drift((ASSUMED_SHARE * width) ** 2, math.inf)


def usual_span(scores: Floats, anchors: Sequence[float]) -> tuple[float, float]:
    """The lowest and the highest of the anchors, the mean, and the scores that are no outliers.

    The bulk spans the same, less a `TAIL` of the scores at each end. An outlier is more than that width beyond it.
    """
    fixed = [*anchors, float(scores.mean())]
    ordered, cut = np.sort(scores), min(math.ceil(TAIL * len(scores)), (len(scores) - 1) // 2)
    low, high = min(ordered[cut], *fixed), max(ordered[-1 - cut], *fixed)
    usual = ordered[(ordered >= 2 * low - high) & (ordered <= 2 * high - low)]
    return float(min(usual[0], low)), float(max(usual[-1], high))


def pooled_drift(drifts: Sequence[Drift]) -> Drift:
    """That of a single repeat, from several sides' own. Each side has one degree of freedom less than repeats."""
    freedom = sum(each.freedom for each in drifts)
    return Drift(sum(each.variance * (each.freedom + 1) * each.freedom for each in drifts) / freedom, freedom)


def measure_drift(case: Ints, repeat: Ints, score: Floats) -> Drift | None:
    """None unless repeats can be told from noise. `case` counts from 0 without gaps.

    This is the two-way analysis of variance, with repeats adjusted for cases so that the table may have holes.
    On a full table it is max(0, MS_repeats - MS_residual) / (n R), with R - 1 degrees of freedom.
    """
    column = np.cumsum(np.bincount(repeat) > 0)[repeat] - 1
    cases, repeats = int(case.max()) + 1, int(column.max()) + 1
    means, runs = case_means(case, score)
    within = score - means[case]
    table = np.bincount(case * repeats + column, minlength=cases * repeats).reshape(cases, repeats).astype(np.float64)
    shares = table / runs[:, None]
    information = np.diag(table.sum(axis=0)) - table.T @ shares

    strengths, contrasts = np.linalg.eigh(information)
    estimable = strengths > 1e-9 * len(score)
    freedom = int(np.count_nonzero(estimable))
    residual_freedom = len(score) - cases - freedom
    if freedom == 0 or residual_freedom == 0:
        return None
    between = np.sum((np.bincount(column, within) @ contrasts[:, estimable]) ** 2 / strengths[estimable])
    excess = between / freedom - max(0.0, np.square(within).sum() - between) / residual_freedom
    per_repeat = max(0.0, excess) / strengths[estimable].mean()
    return Drift(float(per_repeat * np.square(shares.mean(axis=0)).sum()), freedom)
