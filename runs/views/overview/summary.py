"""The first page: every gauge's reading, the latest evaluations, and what needs attention."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import fingerprint
from gauges.core.judges import KINDS
from runs.datasets.selecting import active_datasets
from runs.evaluations.showing import leading_readings, listed_evaluations
from runs.evidence.readings import gauge_reading, listed_gauges
from runs.evidence.snapshot import Snapshot
from runs.evidence.trend import trends
from runs.programs.declaring import runnable_programs
from runs.views.arrivals import evidence_stamp, has_seen
from runs.views.overview.attention import concerns

RECENT, READINGS_IN_A_ROW = 8, 2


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
    return render(request, "runs/overview/page.html", context)
