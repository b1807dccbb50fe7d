"""The first page: every gauge's reading, the latest evaluations, and what needs attention."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.responses import has_seen
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import fingerprint
from gauges.core.judges import KINDS
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from runs.datasets.cases import active_datasets
from runs.models.evaluations import State
from runs.programs.versions import runnable_programs
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import all_evaluations, leading_readings, listed_evaluations
from runs.results.gauges import gauge_reading, listed_gauges
from runs.results.overview import trends
from runs.results.workspace import evidence_stamp

RECENT, READINGS_IN_A_ROW = 8, 2
MOST_STOPPED = 5


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    recent = list(listed_evaluations()[:RECENT])
    gauges = listed_gauges()
    declared = [[gauge.current_id, gauge.declaration] for gauge in gauges]
    stamp = fingerprint([evidence_stamp(), declared, [[each.pk, each.status, each.done] for each in recent]])
    if has_seen(request, stamp):
        return HttpResponse(status=204)
    snapshot = Snapshot()
    readings = {gauge.name: gauge_reading(snapshot, gauge) for gauge in gauges}
    carded = [gauge for gauge in gauges if readings[gauge.name].bar or not gauge.built_in]
    lines = trends(snapshot, carded)
    cards = [
        {"name": gauge.name, "reading": readings[gauge.name], "trend": lines[gauge.name]}
        for gauge in sorted(carded, key=lambda gauge: (not readings[gauge.name].total, not gauge.spec.bar))
    ]
    context = {
        "stamp": stamp,
        "cards": cards,
        "ledger": [(name, known.unit, readings[name]) for name, known in BUILT_IN.items() if name in readings],
        "concerns": list(concerns(readings)),
        "recent": [(evaluation, leading_readings(evaluation)[:READINGS_IN_A_ROW]) for evaluation in recent],
        "has_runs": len(snapshot.runs) > 0,
    }
    if not recent:
        context["steps"] = {
            "dataset": active_datasets().last(),
            "program": runnable_programs().order_by("id").last(),
            "gauge": next((gauge for gauge in gauges if gauge.version.kind in KINDS), None),
        }
    return render(request, "overview/page.html", context)


@dataclass(frozen=True)
class Concern:
    state: str
    subject: str
    text: str
    href: str


def concerns(readings: dict[str, Reading]) -> Iterator[Concern]:
    stopped = all_evaluations().filter(archived=False, status__in=[State.PAUSED, State.FAILED])
    for id, status, reason in stopped.values_list("id", "status", "reason")[:MOST_STOPPED]:
        yield Concern(status, f"Evaluation {id}", reason, reverse("evaluation", args=[id]))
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
