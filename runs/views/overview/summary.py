"""The first page: every gauge's reading, the latest evaluations, and what needs attention."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges import KINDS
from runs.evaluations.showing import listed_evaluations
from runs.evidence.readings import gauge_reading, listed_gauges
from runs.evidence.snapshot import Snapshot
from runs.evidence.trend import trend
from runs.models import Dataset, Evaluation, Program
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
    cards = [
        {"name": gauge.name, "reading": reading, "trend": trend(snapshot, gauge)}
        for gauge in sorted(gauges, key=lambda gauge: (not readings[gauge.name].total, not gauge.spec.bar))
        if (reading := readings[gauge.name]).bar or not gauge.built_in
    ]
    context = {
        "stamp": stamp,
        "cards": cards,
        "ledger": [(name, known.unit, readings[name]) for name, known in BUILT_IN.items() if name in readings],
        "concerns": list(concerns(readings)),
        "recent": [(evaluation, _first_readings(evaluation)) for evaluation in recent],
        "has_runs": len(snapshot.runs) > 0,
    }
    if not recent:
        context["steps"] = {
            "dataset": Dataset.objects.filter(archived=False).exclude(current=None).last(),
            "program": Program.objects.filter(archived=False).exclude(current=None).last(),
            "gauge": next((gauge for gauge in gauges if gauge.version.kind in KINDS), None),
        }
    return render(request, "runs/overview/page.html", context)


def _first_readings(evaluation: Evaluation) -> list[tuple[str, JSON]]:
    """Gauges with a bar come first."""
    own = [(name, reading) for name, reading in evaluation.summary.items() if name not in BUILT_IN]
    return sorted(own, key=lambda pair: pair[1]["bar"] is None)[:READINGS_IN_A_ROW]
