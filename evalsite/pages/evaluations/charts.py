"""The charts of an evaluation."""

from typing import Any

import numpy as np

from evalsite.pages.tags.charts import category_axis, plain
from gauges.core.gauge import GaugeSpec
from gauges.core.stats.intervals import Interval
from gauges.core.stats.precision import with_interval
from gauges.core.stats.reading import Reading
from runs.reports.units import Unit
from runs.results.history import Histogram

ROW_HEIGHT, LEAST_HEIGHT = 20, 220


def group_plot(
    groups: list[tuple[str, Reading]], gauge: str, unit: Unit, overall: float | None
) -> dict[str, Any] | None:
    """Each group's label and reading. None if no group has a mean."""
    scored = [
        (label, unit.factor * reading.mean, unit.span(reading.interval))
        for label, reading in groups
        if reading.mean is not None
    ]
    return dot_plot(scored, gauge, unit.text, unit.scaled(overall)) if scored else None


def dot_plot(
    groups: list[tuple[str, float, Interval | None]], gauge: str, unit: str, overall: float | None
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
        "hovertext": [f"{plain(label)}: {with_interval(mean, interval)}" for label, mean, interval in reversed(groups)],
    }
    rule = {"color": "var(--muted)", "dash": "dot", "width": 1}
    layout = {
        "height": max(LEAST_HEIGHT, 50 + ROW_HEIGHT * len(labels)),
        "xaxis": {"title": {"text": _title(gauge, unit)}, "zeroline": False},
        "yaxis": category_axis(labels),
        "shapes": [{"type": "line", "x0": overall, "x1": overall, "yref": "paper", "y0": 0, "y1": 1, "line": rule}],
    }
    return {"data": [dots], "layout": layout}


def histogram(scores: Histogram, spec: GaugeSpec) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": _title(spec.name, spec.unit)}, "zeroline": False}
    if scores.width is None:
        bars: dict[str, Any] = {"x": range(len(scores.labels)), "width": 0.4}
        axis |= category_axis(scores.labels)
    else:
        bars = {"x": scores.centres, "width": 0.92 * scores.width}
    texts = [f"{label}: {count:,}" for label, count in zip(scores.labels, scores.counts, strict=True)]
    bars |= {"type": "bar", "y": scores.counts, "hoverinfo": "text", "hovertext": texts}
    runs = {"title": {"text": "runs"}} | ({"dtick": 1} if max(scores.counts) < 6 else {})
    return {"data": [bars], "layout": {"height": LEAST_HEIGHT, "xaxis": axis, "yaxis": runs}}


def _title(gauge: str, unit: str) -> str:
    return plain(gauge, 24) + (f" ({plain(unit)})" if unit else "")
