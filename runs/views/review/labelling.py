"""The review page. Until a run has a label, nothing that another gauge said of it is loaded, let alone shown."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from gauges.core.judges import KINDS, REVIEW
from gauges.declaring import find_gauge
from gauges.models import Gauge
from gauges.pages import go, query_int, query_text, query_with
from runs.evaluations.showing import find_evaluation, listed_evaluations
from runs.evidence.readings import listed_gauges
from runs.evidence.review_queue import review_queue
from runs.evidence.showing import find_run, latest_observations
from runs.evidence.snapshot import Snapshot
from runs.models import Run
from runs.views.review.agreeing import remembered_pairs
from runs.views.review.answers import FIRST_NAME, store_answer
from runs.views.scopes import program_names, scope_of

OFFERED_EVALUATIONS = 30


def review(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _label(request)
    gauges, snapshot, scope = listed_gauges(), Snapshot(), scope_of(request)
    own = {gauge.name: gauge for gauge in gauges if gauge.version.kind == REVIEW}
    name = query_text(request, "gauge", next(iter(own), FIRST_NAME))
    gauge = own.get(name)
    judge = find_gauge(other) if (other := query_text(request, "with")) and other != name else None
    evaluation = find_evaluation(asked) if (asked := query_text(request, "evaluation")) else None
    queue = review_queue(snapshot, gauge, scope, evaluation, judge)
    run = find_run(id) if (id := query_text(request, "run") or queue.next) else None
    context: dict[str, Any] = {
        "name": name,
        "gauge": gauge,
        "names": list(dict.fromkeys([*own, name])),
        "judge": judge,
        "judges": [each.name for each in gauges if each.version.kind in KINDS],
        "programs": program_names(gauge),
        "evaluation": evaluation,
        "evaluations": list(dict.fromkeys([*listed_evaluations()[:OFFERED_EVALUATIONS], *filter(None, [evaluation])])),
        "queue": queue,
        "done": len(queue.labelled),
        "run": run,
        "record": run and run.record(),
        "back": queue.before(run.pk if run else None),
    }
    if gauge:
        last = Run.objects.filter(pk=query_int(request, "after", 0)).only("id").first()
        context |= {"answered": _answered(gauge, run, None), "last": _answered(gauge, last, judge)}
        context["paired"] = judge and remembered_pairs(snapshot, gauge, judge, None, scope)
    return render(request, "runs/review/review.html", context)


def _label(request: HttpRequest) -> HttpResponse:
    run = find_run(request.POST.get("run", ""))
    gauge = store_answer(request, run)
    return go(request, request.path + query_with(request, gauge=gauge.name, run=None, after=run.pk))


def _answered(gauge: Gauge, run: Run | None, judge: Gauge | None) -> dict[str, Any] | None:
    """A run's labels, newest first, and what the judges said. None while it has no label."""
    if run is None or not (labels := list(run.observations.filter(gauge_version=gauge.version).order_by("-attempt"))):
        return None
    verdicts = latest_observations([run.pk], [judge.version.pk] if judge else None)[run.pk]
    return {"run": run.pk, "labels": labels, "verdicts": [pair for pair in verdicts.items() if pair[0] != gauge.name]}
