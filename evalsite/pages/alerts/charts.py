"""The chart of an alert's page."""

from evalsite.pages.gauges.charts import fall_band, figure_over_time, series_trace
from evalsite.pages.tags.charts import chart_time, plain
from gauges.core.jsontext import JSON
from runs.reports.alerts import segment_text
from runs.results.alert_runs import FALLEN, REST
from runs.results.alerts import AlertEntry
from runs.results.history import STEPS, History

LOOKS = {FALLEN: ("var(--live)", "circle"), REST: ("var(--muted)", "square-open")}


def alert_figure(alert: AlertEntry, history: History) -> dict[str, JSON]:
    """A point stands in the middle of its step, so that the fall can be marked to the minute."""
    step = STEPS[history.step]
    names = {FALLEN: plain(segment_text(alert.segment) if alert.segment else alert.program, 36), REST: "the rest"}
    middles = [start + step / 2 for start in history.starts]
    traces = [
        series_trace(names[side], series, history.starts, *LOOKS[side]) | {"x": list(map(chart_time, middles))}
        for side, series in reversed(history.series.items())
    ]
    edges = history.starts[0], history.starts[-1] + step
    band = fall_band(alert.since, alert.until or edges[1], f"alert {alert.id}")
    return figure_over_time(history, traces, edges, alert.bar if alert.concern == "bar" else None, [band])
