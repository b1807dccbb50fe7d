"""The charts of a gauge's page. An alert's page shares their parts."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from evalsite.pages.tags.charts import chart_time, plain
from gauges.core.gauge import Bar, number_text
from gauges.core.jsontext import JSON
from gauges.core.stats.precision import with_interval
from runs.reports.alerts import moment_text
from runs.results.alerts import AlertEntry
from runs.results.history import STEPS, Distribution, History, Series

COLOURS = {"live": "var(--live)", "regen": "var(--accent)"}
SYMBOLS = {"live": "circle", "regen": "diamond"}
HATCHES = {"live": "", "regen": "/"}


def history_figure(history: History, bar: Bar | None, falls: Sequence[AlertEntry]) -> dict[str, JSON]:
    """A point stands at the start of its step, so a fall is marked around the points that it touches."""
    starts, step = history.starts, STEPS[history.step]
    traces = [series_trace(name, each, starts, COLOURS[name], SYMBOLS[name]) for name, each in history.series.items()]
    bands = [
        fall_band(starts[steps[0]] - step / 2, starts[steps[-1]] + step / 2, f"alert {fall.id}")
        for fall in falls
        if (steps := history.steps_within(fall.since, fall.until))
    ]
    return figure_over_time(history, traces, (starts[0] - step, starts[-1] + step), bar, bands)


def figure_over_time(
    history: History, traces: list[JSON], edges: tuple[datetime, datetime], bar: Bar | None, bands: list[JSON]
) -> dict[str, JSON]:
    ends = [chart_time(edge) for edge in edges]
    layout: dict[str, JSON] = {
        "xaxis": {"type": "date", "range": ends, "showgrid": False, "nticks": 6},
        "yaxis": {"title": {"text": plain(history.statistic)}, "rangemode": "tozero"},
        "showlegend": True,
        "shapes": bands,
    }
    if bar:
        rule = {"line": {"color": "var(--muted)", "dash": "dash", "width": 1.5}, "mode": "lines", "hoverinfo": "skip"}
        name = f"bar: {bar.side} {number_text(bar.threshold)}"
        traces = [*traces, {"x": ends, "y": [bar.threshold] * 2, "name": name} | rule]
    return {"data": traces, "layout": layout}


def fall_band(since: datetime, until: datetime, label: str) -> dict[str, JSON]:
    return {
        "type": "rect",
        "x0": chart_time(since),
        "x1": chart_time(until),
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "layer": "below",
        "fillcolor": "var(--bad-bg)",
        "line": {"color": "var(--bad)", "width": 1, "dash": "dot"},
        "label": {"text": label, "textposition": "bottom right", "font": {"color": "var(--bad)"}},
    }


def series_trace(name: str, series: Series, starts: list[datetime], colour: str, symbol: str) -> dict[str, JSON]:
    margins = {"array": series.hi - series.value, "arrayminus": series.value - series.lo}
    return {
        "name": name,
        "x": [chart_time(start) for start in starts],
        "y": series.value,
        "mode": "lines+markers",
        "connectgaps": False,
        "marker": {"color": colour, "symbol": symbol, "size": 7},
        "line": {"color": colour, "width": 1.5},
        "error_y": margins | {"symmetric": False, "color": colour, "thickness": 1, "width": 0},
        "text": [_described(series, at) if series.n[at] else "" for at in range(len(starts))],
        "customdata": [moment_text(start) for start in starts],
        "hovertemplate": f"From %{{customdata}}<br>{name}: %{{text}}<extra></extra>",
    }


def _described(series: Series, at: int) -> str:
    interval = None if np.isnan(series.lo[at]) else (float(series.lo[at]), float(series.hi[at]))
    return f"{with_interval(float(series.value[at]), interval)}, N {series.n[at]:,}"


def distribution_figure(spread: Distribution) -> dict[str, JSON]:
    half = spread.width / 2
    labels = [f"{at:g}" if spread.exact else f"{at - half:.3g} to {at + half:.3g}" for at in spread.centres.tolist()]
    data = [
        {
            "type": "bar",
            "name": name,
            "x": spread.centres,
            "y": counts,
            "width": spread.width * (0.5 if spread.exact else 0.92),
            "marker": {"color": COLOURS[name], "pattern": {"shape": HATCHES[name], "fillmode": "overlay", "size": 6}},
            "hovertext": labels,
            "hovertemplate": f"%{{hovertext}}: %{{y:,}} {name}<extra></extra>",
        }
        for name, counts in spread.by_provenance.items()
    ]
    across: dict[str, JSON] = {"title": {"text": "score"}, "zeroline": False}
    if spread.exact:
        across |= {"tickvals": spread.centres, "range": [spread.centres[0] - 1, spread.centres[-1] + 1]}
    up: dict[str, JSON] = {"title": {"text": "runs"}, "tickformat": ",d"}
    if max(counts.sum() for counts in spread.by_provenance.values()) < 6:
        up["dtick"] = 1
    return {"data": data, "layout": {"barmode": "stack", "xaxis": across, "yaxis": up, "showlegend": True}}
