"""A standing as a figure with its bar's state, and its trend."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from evalsite.pages.tags.texts import local_time
from gauges.core.gauge import BUILT_IN, PASS_ALL, PASS_ANY, Bar
from gauges.core.stats.precision import rounded
from runs.comparisons.baselines import Verdict
from runs.reports.alerts import alert_sentence, segment_text
from runs.reports.attention import Concern
from runs.reports.units import Unit, unit_for
from runs.results.alerts import AlertEntry
from runs.results.bodies import LiveWindow
from runs.results.history import RUNS_IN_A_POINT, History
from runs.results.programs import current_numbers
from runs.results.standings import Standing

register = template.Library()
register.filter("alert_sentence", alert_sentence)
register.filter("segment_text", segment_text)
SHOWN_AS = {"failed": "failed", "program_error": "errors", "judge_error": "errors"}
WIDTH, HEIGHT, MARGIN = 190, 34, 3


@register.simple_tag
def cases_href(about: Standing | Concern | LiveWindow, gauge: str | None, result: str = "") -> str:
    """The runs of an evaluation or of a live window, or those of them with one result."""
    query: dict[str, Any] = {"gauge": gauge}
    if not isinstance(about, LiveWindow) and about.evaluation:
        page = reverse("evaluation", args=[about.evaluation])
        query["show"] = SHOWN_AS.get(result)
    else:
        assert about.since and about.until
        page = reverse("runs")
        query |= {"program": about.program, "provenance": "live", "result": result, "picked": gauge and "no"}
        query |= {"since": about.since.isoformat(), "until": about.until.isoformat()}
    return page + "?" + urlencode({name: value for name, value in query.items() if value})


@register.inclusion_tag("parts/standing.html")
def standing_figure(
    standing: Standing, gauge: str, verdict: Verdict | None = None, comparison: str = ""
) -> dict[str, Any]:
    """The number is the one that the bar judges, which need not be the mean. `verdict` is against the baseline."""
    reading, bar = standing.reading, standing.reading.bar
    # A bar stays in the unit that it was declared in.
    unit = Unit(BUILT_IN[gauge].unit if gauge in BUILT_IN else "") if bar else unit_for(gauge, reading.mean)
    value, interval = standing.judged
    return {
        "verdict": verdict,
        "of_what": " mean" if bar and bar.text.startswith((PASS_ALL, PASS_ANY)) else "",
        "comparison": comparison,
        "reading": reading,
        "value": unit.number(value, interval),
        "unit": unit.text,
        "interval": unit.interval(interval),
        "is_partial": reading.is_partial or standing.unjudged,
        "runs": reading.total + standing.unjudged,
        "href": cases_href(standing, gauge),
        "dispute": standing.dispute,
        "dispute_href": dispute_href(standing, gauge),
    }


def dispute_href(standing: Standing, gauge: str) -> str:
    """The corrected rate that goes against a standing, on the same runs."""
    if (dispute := standing.dispute) is None:
        return ""
    query: dict[str, Any] = {"a": gauge, "b": dispute.review, "program": standing.program}
    query |= {"evaluation": standing.evaluation} if standing.evaluation else {"provenance": "live"}
    if dispute.since and dispute.until:
        query |= {"since": dispute.since.isoformat(), "until": dispute.until.isoformat()}
    return f"{reverse('agreement')}?{urlencode(query)}"


@register.inclusion_tag("parts/earlier_version.html", takes_context=True)
def earlier_version(context: template.Context, program: str, number: int | None, variant_model: str) -> dict[str, Any]:
    """Marks evidence about a version that the program no longer has. A variant has a mark of its own."""
    if not number or variant_model:
        return {}
    page: dict[Any, Any] = context.render_context.dicts[0]
    if "current_numbers" not in page:
        page["current_numbers"] = current_numbers()
    current = page["current_numbers"].get(program)
    return {"current": current if current != number else None}


@register.simple_tag
def trend_line(history: History | None, bar: Bar | None, falls: Sequence[AlertEntry] = ()) -> str:
    """Each point with its interval, the bar as a dashed line and each fall as a band.

    A step with hardly any runs leaves a gap.
    """
    if history is None or (series := history.series.get("live")) is None:
        return ""
    known = np.flatnonzero(series.n >= min(RUNS_IN_A_POINT, series.n.max() / 2)).tolist()
    if len(known) < 2:
        return ""
    heights = np.concatenate([series.value[known], series.lo[known], series.hi[known], [bar.threshold] if bar else []])
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))

    def x(step: float) -> str:
        return f"{np.clip(MARGIN + (WIDTH - 2 * MARGIN) * step / (len(series.n) - 1), 0, WIDTH):.1f}"

    def y(value: float) -> str:
        return f"{HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * ((value - low) / (high - low) if high > low else 0.5):.1f}"

    spans = "".join(f"M{x(at)} {y(series.lo[at])}V{y(series.hi[at])}" for at in known if not np.isnan(series.lo[at]))
    line = "".join(f"{'L' if at - 1 in known else 'M'}{x(at)} {y(series.value[at])}l0 0" for at in known)
    first, last = (
        f"{rounded(float(series.value[at]), None)} on {local_time(history.starts[at]):%-d %b}"
        for at in (known[0], known[-1])
    )
    bands = (
        (x(steps[0] - 0.5), x(steps[-1] + 0.5), HEIGHT, alert_sentence(fall))
        for fall in falls
        if (steps := history.steps_within(fall.since, fall.until))
    )
    return format_html(
        '<svg class="trend" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img"><title>{2}</title>{6}{3}'
        '<path class="spans" d="{4}"/><path d="{5}"/></svg>',
        WIDTH,
        HEIGHT,
        f"{history.statistic} by {history.step}, from {first} to {last}",
        format_html('<path class="rule" d="M0 {}H{}"/>', y(bar.threshold), WIDTH) if bar else "",
        spans,
        line,
        format_html_join("", '<path class="fall" d="M{0} 0H{1}V{2}H{0}Z"><title>{3}</title></path>', bands),
    )
