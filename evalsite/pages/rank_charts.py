"""A ranking's gauge against cost and against latency."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from evalsite.pages.point_labels import label_sides
from evalsite.pages.tags.charts import plain
from evalsite.pages.tags.texts import line
from runs.comparisons.ranks import Ranking
from runs.reports.ranks import RowTexts, cost_unit, row_texts, score_unit
from runs.reports.units import Unit

HEIGHT = 250
# In pixels, on a phone. Labels that are apart there are apart on any screen.
SMALLEST_PLOT = 260, 150
# Beyond this ratio, a linear axis would crowd the cheap variants into its corner.
WIDEST_LINEAR = 30


@dataclass(frozen=True)
class TradeOff:
    """`figure` is None if fewer than two variants can be placed. `absent` names those that cannot."""

    title: str
    against: str
    figure: dict[str, Any] | None
    absent: str


def trade_offs(ranking: Ranking) -> list[TradeOff]:
    rows, costs = row_texts(ranking), cost_unit(ranking)
    axes = [
        ("cost", "std.spend", costs.text, [costs.scaled(each.row.spend_per_run) for each in rows]),
        ("latency", "std.latency", "mean ms per run", [each.row.latency_ms for each in rows]),
    ]
    charts = []
    for against, gauge, unit, places in axes:
        if gauge == ranking.gauge:
            continue
        points = [
            (x, each) for x, each in zip(places, rows, strict=True) if x is not None and each.row.mean is not None
        ]
        absent = ", ".join(f"#{each.row.evaluation}" for x, each in zip(places, rows, strict=True) if x is None)
        figure = _figure(ranking, points, unit) if len(points) > 1 else None
        charts.append(TradeOff(f"{ranking.gauge} against {against}", against, figure, absent))
    return charts


def _figure(ranking: Ranking, points: list[tuple[float, RowTexts]], title: str) -> dict[str, Any]:
    unit, xs = score_unit(ranking), [x for x, _ in points]
    is_wide = 0 < min(xs) * WIDEST_LINEAR < max(xs)
    scale = _log_axis(min(xs), max(xs)) if is_wide else {"rangemode": "tozero"}
    gauge = ", ".join(
        filter(None, [line(ranking.gauge, 24), unit.text, "lower is better" * ranking.spec.lower_is_better])
    )
    layout = {
        "height": HEIGHT,
        "showlegend": True,
        "xaxis": {"title": {"text": title + ", on a log scale" * is_wide}, **scale},
        "yaxis": {"title": {"text": plain(gauge)}, "zeroline": False},
    }
    kinds = [[(x, each) for x, each in points if each.row.tied_for_best == tied] for tied in (True, False)]
    sides = _sides(points, is_wide)
    return {"data": [_dots(kind, unit, title, sides) for kind in kinds if kind], "layout": layout}


def _sides(points: list[tuple[float, RowTexts]], is_wide: bool) -> dict[int, str]:
    """Where each evaluation's label goes, unless it has no room."""
    rows = [each.row for _, each in points]
    xs, ys = [math.log(x) if is_wide else x for x, _ in points], [row.mean or 0.0 for row in rows]
    ends = [*ys, *(end for row in rows for end in row.interval or ())]
    width, height = (max(xs) - (min(xs) if is_wide else 0)) or 1, (max(ends) - min(ends)) or 1
    dots = [(x / width * SMALLEST_PLOT[0], y / height * SMALLEST_PLOT[1]) for x, y in zip(xs, ys, strict=True)]
    sides = label_sides(dots, [f"#{row.evaluation}" for row in rows])
    return {row.evaluation: side for row, side in zip(rows, sides, strict=True) if side}


def _log_axis(low: float, high: float) -> dict[str, Any]:
    """Plotly's own labels would call 0.05, 0.5 and 5 all "5"."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [step * Decimal(10) ** power for power in powers for step in ((1, 3) if len(powers) < 6 else (1,))]
    return {"type": "log", "tickvals": list(map(float, ticks)), "ticktext": [f"{tick:,f}" for tick in ticks]}


def _dots(points: list[tuple[float, RowTexts]], unit: Unit, title: str, sides: dict[int, str]) -> dict[str, Any]:
    """All of one position."""
    rows = [each.row for _, each in points]
    means = [unit.scaled(row.mean) or 0.0 for row in rows]
    spans = [(unit.span(row.interval) or (mean, mean), mean) for row, mean in zip(rows, means, strict=True)]
    colour, symbol = ("var(--accent)", "circle") if rows[0].tied_for_best else ("var(--muted)", "diamond-open")
    reach = {"array": [hi - mean for (_, hi), mean in spans], "arrayminus": [mean - lo for (lo, _), mean in spans]}
    return {
        "name": points[0][1].position,
        "mode": "markers+text",
        "x": [x for x, _ in points],
        "y": means,
        "text": [f"#{row.evaluation}" * (row.evaluation in sides) for row in rows],
        "textposition": [sides.get(row.evaluation, "middle right") for row in rows],
        "cliponaxis": False,
        "marker": {"size": 8, "color": colour, "symbol": symbol},
        "error_y": reach | {"width": 0, "thickness": 1, "color": colour},
        "hoverinfo": "text",
        "hovertext": [
            f"#{each.row.evaluation} {plain(each.row.name, 80)}<br>{each.mean} ({each.interval})<br>"
            f"{Unit().number(x, None)} {title}"
            for x, each in points
        ],
    }
