"""The charts of a gauge's page."""

import numpy as np

from evalsite.pages.tags.charts import chart_time, plain
from gauges.core.gauge import Bar, number_text
from gauges.core.jsontext import JSON
from gauges.core.stats.precision import interval_text, rounded
from runs.results.history import STEPS, Distribution, History, Series

COLOURS = {"live": "var(--live)", "regen": "var(--accent)"}
SYMBOLS = {"live": "circle", "regen": "diamond"}
HATCHES = {"live": "", "regen": "/"}


def history_figure(history: History, bar: Bar | None) -> dict[str, JSON]:
    times = [chart_time(start) for start in history.starts]
    margin = STEPS[history.step]
    edges = [chart_time(history.starts[0] - margin), chart_time(history.starts[-1] + margin)]
    layout: dict[str, JSON] = {
        "xaxis": {"type": "date", "range": edges, "showgrid": False, "nticks": 6},
        "yaxis": {"title": {"text": plain(history.statistic)}, "rangemode": "tozero"},
        "showlegend": True,
    }
    data = [_points(name, series, times) for name, series in history.by_provenance.items()]
    if bar:
        rule = {"line": {"color": "var(--muted)", "dash": "dash", "width": 1.5}, "mode": "lines", "hoverinfo": "skip"}
        data.append(
            {"x": edges, "y": [bar.threshold] * 2, "name": f"bar: {bar.side} {number_text(bar.threshold)}"} | rule
        )
    return {"data": data, "layout": layout}


def _points(name: str, series: Series, times: list[str]) -> dict[str, JSON]:
    margins = {"array": series.hi - series.value, "arrayminus": series.value - series.lo}
    return {
        "name": name,
        "x": times,
        "y": series.value,
        "mode": "lines+markers",
        "connectgaps": False,
        "marker": {"color": COLOURS[name], "symbol": SYMBOLS[name], "size": 7},
        "line": {"color": COLOURS[name], "width": 1.5},
        "error_y": margins | {"symmetric": False, "color": COLOURS[name], "thickness": 1, "width": 0},
        "text": [_described(series, at) if series.n[at] else "" for at in range(len(times))],
        "hovertemplate": f"%{{x}}<br>{name}: %{{text}}<extra></extra>",
    }


def _described(series: Series, at: int) -> str:
    interval = None if np.isnan(series.lo[at]) else (float(series.lo[at]), float(series.hi[at]))
    return f"{rounded(float(series.value[at]), interval)} ({interval_text(interval)}), N {series.n[at]:,}"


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
