"""The first page: what needs attention, and how each program stands on each dataset and on its live runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from evalsite.pages.responses import has_seen
from evalsite.pages.tags.standings import cases_href
from runs.comparisons.baselines import Verdict, is_comparable, verdicts_against_baseline
from runs.reports.attention import Concern, concerns
from runs.results.overview import DatasetSection, LiveSection, Overview, ProgramRow, leads

if TYPE_CHECKING:
    from gauges.models import Gauge
    from runs.results.standings import Standing

MOST_CONCERNS, MOST_ROWS, MOST_SECTIONS, MOST_GAUGES = 6, 12, 12, 12
LATENCY, SPEND = "std.latency", "std.spend"
# The first so many of a list, unless all are asked for.
_First = Callable[[int, list[Any]], list[Any]]


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    found = Overview()
    if has_seen(request, found.stamp):
        return HttpResponse(status=204)
    whole = request.GET.get("show") == "all"

    def first(most: int, of: list[Any]) -> list[Any]:
        return of if whole else of[:most]

    needed = [(concern, _href(concern)) for concern in concerns(found)]
    context = {
        "stamp": found.stamp,
        "concerns": first(max(MOST_CONCERNS, sum(bool(concern.alert) for concern, _ in needed)), needed),
        "concern_count": len(needed),
        "working": [each for each in found.unfinished if each.is_open],
        "live": [_live(found, section, first) for section in first(MOST_SECTIONS, found.live)],
        "datasets": [_table(each, first) for each in first(MOST_SECTIONS, found.datasets)],
        "has_more": not whole and max(len(found.live), len(found.datasets)) > MOST_SECTIONS,
        "steps": None if found.datasets or any(map(_has_a_score, found.live)) else found.first_steps(),
        "token_source": "$EVALSITE_TOKEN" if os.environ.get("EVALSITE_TOKEN") else "$(cat .evalsite/token)",
        "send_to": request.build_absolute_uri("/api/v1/runs"),
    }
    return render(request, "overview/page.html", context)


def _has_a_score(section: LiveSection) -> bool:
    return any(standing.reading.n and leads(gauge) for gauge, standing in section.standings)


def _href(concern: Concern) -> str:
    if concern.alert:
        return reverse("alert", args=[concern.alert])
    if concern.kind in ("paused", "failed") or (concern.kind == "missed" and not concern.gauge):
        return reverse("evaluation", args=[concern.evaluation])
    if concern.kind == "disputed":
        return reverse("gauge", args=[concern.gauge], query={"program": concern.program})
    if concern.baseline:
        return _comparison_href(concern.baseline, concern.evaluation, concern.gauge)
    return cases_href(concern, concern.gauge, "failed" if concern.kind == "missed" else concern.kind)


def _comparison_href(baseline: int, candidate: int | None, gauge: str | None) -> str:
    sides = {"baseline": baseline, "candidate": candidate}
    return reverse("compare", query=sides | {"vary": "model", "cases": "shared"} | ({"gauge": gauge} if gauge else {}))


def _is_troubled(standing: Standing) -> bool:
    bar = standing.reading.bar
    return bool(standing.dispute or (bar and bar.state == "missed"))


def _shown(gauges: list[Gauge], troubled: Container[str | None], first: _First) -> list[Gauge]:
    """The gauges that get a place, in their order. The `troubled` are the last to be left out."""
    kept = set(first(MOST_GAUGES, sorted(gauges, key=lambda gauge: gauge.name not in troubled)))
    return [gauge for gauge in gauges if gauge in kept]


def _live(found: Overview, section: LiveSection, first: _First) -> dict[str, Any]:
    zone = timezone.get_current_timezone()
    standings = {gauge: standing for gauge, standing in section.standings if leads(gauge)}
    troubled = {alert.gauge for alert in section.alerts} | {
        gauge.name for gauge, standing in standings.items() if _is_troubled(standing)
    }
    lines = [
        (gauge, standings[gauge], found.falls(gauge, section.window), found.trend(gauge, section.window, zone))
        for gauge in _shown(list(standings), troubled, first)
    ]
    ledger = {gauge.name: standing.reading for gauge, standing in section.standings}
    return {
        "section": section,
        "lines": lines,
        "more_gauges": len(standings) - len(lines),
        "has_trend": any(trend and len(trend.starts) > 1 for *_, trend in lines),
        "latency": ledger.get(LATENCY),
        "spend": ledger.get(SPEND),
    }


def _table(section: DatasetSection, first: _First) -> dict[str, Any]:
    leading, rows = list(filter(leads, section.gauges)), first(MOST_ROWS, section.rows)
    troubled = {name for row in rows for name, standing in row.standings.items() if _is_troubled(standing)}
    gauges, ledger = _shown(leading, troubled, first), {gauge.name for gauge in section.gauges if not leads(gauge)}
    lines = []
    for row in rows:
        verdicts = verdicts_against_baseline(section, row)
        cells = [_cell(section, row, gauge, verdicts.get(gauge.name)) for gauge in gauges]
        line = {"row": row, "cells": cells, "latency": row.standings.get(LATENCY), "spend": row.standings.get(SPEND)}
        if section.baseline and not is_comparable(section, row):
            line["why_not"] = _comparison_href(section.baseline.pk, row.evaluation.pk, None)
        lines.append(line)
    return {
        "section": section,
        "gauges": gauges,
        "lines": lines,
        "has_latency": LATENCY in ledger,
        "has_spend": SPEND in ledger,
        "more_gauges": len(leading) - len(gauges),
        "more": len(section.rows) - len(rows),
    }


def _cell(section: DatasetSection, row: ProgramRow, gauge: Gauge, verdict: Verdict | None) -> dict[str, Any]:
    baseline = section.baseline
    comparison = baseline and verdict and _comparison_href(baseline.pk, verdict.evaluation.pk, gauge.name)
    return {"gauge": gauge, "standing": row.standings.get(gauge.name), "verdict": verdict, "comparison": comparison}
