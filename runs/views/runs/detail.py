"""One run's page."""

from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from gauges.choosing import applies
from gauges.core.judges import REVIEW
from gauges.core.stats.sample import Ints
from gauges.declaring import active_gauges
from gauges.pages import query_int
from runs.evaluations.frame import Frame
from runs.evaluations.showing import find_evaluation
from runs.evidence.listing import list_runs
from runs.evidence.showing import find_run
from runs.evidence.snapshot import Snapshot
from runs.models import Run
from runs.programs.declaring import runnable_programs
from runs.views.arrivals import evidence_stamp, has_seen
from runs.views.runs.filters import chosen_filter, filter_query
from runs.views.runs.observations import diff_pairs, judgments

MOST_FACTS, MOST_EVALUATIONS = 20, 10


@require_safe
def run(request: HttpRequest, id: int) -> HttpResponse:
    if has_seen(request, stamp := evidence_stamp()):
        return HttpResponse(status=204)
    shown, snapshot = find_run(id), Snapshot()
    evaluation = find_evaluation(number) if (number := query_int(request, "evaluation")) else None
    if evaluation:
        ids = Frame(evaluation, snapshot).run_ids
        ids, query = ids[ids > 0], f"?evaluation={evaluation.pk}"
    else:
        ids, query = list_runs(snapshot, chosen_filter(request)).ids, filter_query(request)
    record, judged = shown.record(), judgments(shown, evaluation)
    runnable = runnable_programs().exclude(current__kind="recorded")
    context = {
        "run": shown,
        "stamp": stamp,
        "record": record,
        "evaluation": evaluation,
        "query": query,
        "place": _place(ids, shown.pk),
        "judged": judged,
        "pairs": diff_pairs(record, judged),
        "facts": record.facts[:MOST_FACTS],
        "is_waiting": shown.slots.filter(done=False).exclude(evaluation__status__in=["paused", "cancelled"]).exists(),
        "slots": shown.slots.exclude(evaluation=None).order_by("-evaluation")[:MOST_EVALUATIONS],
        "successor": next(iter(snapshot.ids_of(np.flatnonzero(snapshot.runs["replaces"] == shown.pk))), None),
        "pin": shown.pins.first(),
        "runnable": runnable.values_list("name", flat=True),
        "reviews": _reviews(shown),
    }
    return render(request, "runs/runs/run.html", context)


def _place(ids: Ints, id: int) -> dict[str, int | None] | None:
    if not len(found := np.flatnonzero(ids == id)):
        return None
    at = int(found[0])
    return {
        "number": at + 1,
        "total": len(ids),
        "previous": int(ids[at - 1]) if at else None,
        "next": int(ids[at + 1]) if at + 1 < len(ids) else None,
    }


def _reviews(shown: Run) -> list[dict[str, Any]]:
    """Each gauge that takes labels, with this run's latest. Without one, the first label declares it."""
    labels = shown.observations.filter(gauge_version__kind=REVIEW).order_by("attempt")
    latest = {label.gauge_version_id: label for label in labels}
    gauges = active_gauges().filter(current__kind=REVIEW)
    return [
        {"gauge": gauge.name, "label": latest.get(gauge.version.pk)}
        for gauge in gauges
        if applies(gauge, shown.program_version.program.name)
    ] or [{"gauge": "", "label": None}]
