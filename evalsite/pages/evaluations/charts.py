"""The charts of an evaluation."""

from itertools import pairwise
from typing import Any

import numpy as np

from evalsite.pages.tags.charts import category_axis, plain
from gauges.core.decision import TOLERANCE
from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.stats.intervals import Interval
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.stats.sample import Floats, is_binary
from runs.results.readings import scale_of

BINS, ROW_HEIGHT, LEAST_HEIGHT = 20, 20, 220


def dot_plot(
    groups: list[tuple[str, float, Interval | None]], spec: GaugeSpec, overall: float | None
) -> dict[str, Any]:
    """Each group's label, mean and interval, from the top down."""
    labels, means, intervals = zip(*reversed(groups), strict=True)
    ends = np.array([interval or (mean, mean) for mean, interval in zip(means, intervals, strict=True)])
    dots = {
        "mode": "markers",
        "x": means,
        "y": range(len(labels)),
        "marker": {"size": 8, "color": "var(--accent)"},
        "error_x": {"array": ends[:, 1] - means, "arrayminus": means - ends[:, 0], "width": 0, "thickness": 1.5},
        "hoverinfo": "text",
        "hovertext": [
            f"{plain(label)}: {rounded(mean, interval)} ({interval_text(interval)})"
            for label, mean, interval in reversed(groups)
        ],
    }
    rule = {"color": "var(--muted)", "dash": "dot", "width": 1}
    layout = {
        "height": max(LEAST_HEIGHT, 50 + ROW_HEIGHT * len(labels)),
        "xaxis": {"title": {"text": _title(spec)}, "zeroline": False},
        "yaxis": category_axis(labels),
        "shapes": [{"type": "line", "x0": overall, "x1": overall, "yref": "paper", "y0": 0, "y1": 1, "line": rule}],
    }
    return {"data": [dots], "layout": layout}


def histogram(scores: Floats, spec: GaugeSpec) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": _title(spec)}, "zeroline": False}
    scale = scale_of(spec)
    if (scale["pass_rates"] and is_binary(scores).all()) or np.ptp(scores) <= TOLERANCE * max(1, abs(scores[0])):
        values, counts = np.unique(scores.round(9), return_counts=True)
        labels = [f"{value:g}" for value in values]
        bars: dict[str, Any] = {"x": range(len(values)), "width": 0.4}
        axis |= category_axis(labels)
    else:
        ends = scale["range"] if scale["range"] and np.isfinite(scale["range"]).all() else None
        edges = np.histogram_bin_edges(scores, BINS, ends)
        # A score such as 0.65 belongs to the bin that starts there, whatever its last binary digit.
        counts = np.bincount(np.clip(np.searchsorted(edges, scores + TOLERANCE) - 1, 0, BINS - 1), minlength=BINS)
        labels = [f"{lo:.4g} to {hi:.4g}" for lo, hi in pairwise(edges)]
        bars = {"x": (edges[:-1] + edges[1:]) / 2, "width": 0.92 * (edges[1] - edges[0])}
    texts = [f"{label}: {count:,}" for label, count in zip(labels, counts, strict=True)]
    bars |= {"type": "bar", "y": counts, "hoverinfo": "text", "hovertext": texts}
    runs = {"title": {"text": "runs"}} | ({"dtick": 1} if counts.max() < 6 else {})
    return {"data": [bars], "layout": {"height": LEAST_HEIGHT, "xaxis": axis, "yaxis": runs}}


def _title(spec: GaugeSpec) -> str:
    unit = BUILT_IN[spec.name].unit if spec.name in BUILT_IN else ""
    return plain(f"{spec.name} ({unit})" if unit else spec.name)
