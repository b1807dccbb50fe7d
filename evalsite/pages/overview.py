"""The first page: every gauge's reading, the latest evaluations, and what needs attention."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.responses import has_seen
from gauges.core.gauge import BUILT_IN
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from runs.results.evaluations import leading_readings
from runs.results.overview import Overview
from runs.results.workspace import has_runs

if TYPE_CHECKING:
    from runs.models import Evaluation


READINGS_IN_A_ROW = 2


@dataclass(frozen=True)
class Concern:
    state: str
    subject: str
    text: str
    href: str


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    found = Overview()
    if has_seen(request, found.stamp):
        return HttpResponse(status=204)
    context = {
        "stamp": found.stamp,
        "cards": found.cards(),
        "ledger": [
            (name, known.unit, found.readings[name]) for name, known in BUILT_IN.items() if name in found.readings
        ],
        "concerns": list(_concerns(found.stopped(), found.readings)),
        "recent": [(evaluation, leading_readings(evaluation)[:READINGS_IN_A_ROW]) for evaluation in found.recent],
        "has_runs": has_runs(),
        "steps": None if found.recent else found.first_steps(),
    }
    return render(request, "overview/page.html", context)


def _concerns(stopped: list[Evaluation], readings: dict[str, Reading]) -> Iterator[Concern]:
    for each in stopped:
        yield Concern(each.status, f"Evaluation {each.pk}", each.reason, reverse("evaluation", args=[each.pk]))
    for name, reading in readings.items():
        if (bar := reading.bar) and bar.state == "missed":
            stands = rounded(bar.value, bar.interval)
            if (live := (reading.by_provenance or {}).get("live")) and live.total > live.skipped:
                stands += f" on {counted(live.n, 'live run')}"
            text = f"The bar is {bar.text}, and it stands at {stands}. {bar.explanation}"
            yield Concern("missed", name, text, reverse("gauge", args=[name]))
    for name, reading in readings.items():
        if reading.judge_errors:
            text = f"The judge gave no score for {counted(reading.judge_errors, 'run')}."
            yield Concern("judge_error", name, text, reverse("runs", query={"gauge": name, "result": "judge_error"}))
