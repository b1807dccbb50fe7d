"""Labelling runs, and how far two gauges agree."""

from typing import Any

from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.query import paginate, query_int, query_text, query_with, scope_of
from evalsite.pages.responses import go
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.judges import KINDS, REVIEW
from gauges.core.typed import parse_number
from gauges.gauge_versions import find_gauge
from gauges.models import Gauge
from runs.actions.review import label_run, review_gauge
from runs.models import Observation, Run
from runs.results.agreement import SideBySide, side_by_side
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import find_evaluation, listed_evaluations
from runs.results.gauges import listed_gauges
from runs.results.programs import program_names
from runs.results.review import review_queue
from runs.results.runs import find_run, latest_observations
from runs.results.scopes import RunScope

OFFERED_EVALUATIONS = 30
FIRST_NAME = "review"
ANSWERS = {"pass": True, "fail": False, "unsure": None}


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
    return render(request, "review/review.html", context)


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


def store_answer(request: HttpRequest, run: Run) -> Gauge:
    """The first label under a name declares its gauge."""
    if (answer := request.POST.get("answer", "")) not in ANSWERS:
        raise Refused("Answer with pass, fail or cannot tell.")
    gauge = review_gauge(request.POST.get("gauge", "").strip() or FIRST_NAME)
    label_run(gauge, run, ok=ANSWERS[answer], note=storable(request.POST.get("note", "").strip()))
    return gauge


def agreement(request: HttpRequest) -> HttpResponse:
    offered = [gauge for gauge in listed_gauges() if not gauge.built_in]
    a, b = query_text(request, "a"), query_text(request, "b")
    if a and not b:
        b = next((each.name for each in offered if each.version.kind == REVIEW and each.name != a), "")
    context: dict[str, Any] = {"a": a, "b": b, "programs": program_names()}
    context["names"] = list(dict.fromkeys([*(gauge.name for gauge in offered), *filter(None, (a, b))]))
    if a and b:
        first, second = find_gauge(a), find_gauge(b)
        try:
            threshold = parse_number(typed) if (typed := query_text(request, "threshold")) else None
            paired = remembered_pairs(Snapshot(), first, second, threshold, scope_of(request))
        except Refused as refusal:
            context["problem"] = str(refusal)
        else:
            page = paginate(request, paired.agreement.n)
            context |= {"paired": paired, "page": page, "rows": _rows(paired, page.rows)}
    return render(request, "review/agreement.html", context)


def remembered_pairs(
    snapshot: Snapshot, first: Gauge, second: Gauge, threshold: float | None, scope: RunScope
) -> SideBySide:
    key = ("agreement", *((snapshot.stamp(each.version), each.spec) for each in (first, second)), threshold, scope)
    return snapshot.remember(key, lambda: side_by_side(first, second, threshold=threshold, scope=scope))


def _rows(paired: SideBySide, shown: slice) -> list[dict[str, Any]]:
    ids, sides = paired.run_ids[shown].tolist(), (paired.first, paired.second)
    runs = {run["id"]: run for run in Run.objects.filter(id__in=ids).values("id", "scenario", "excerpt")}
    judged = Observation.objects.filter(run__in=ids, gauge_version__in=[side.gauge.version for side in sides])
    stated = judged.order_by("attempt").values_list("run", "gauge_version", Substr("reason", 1, 200))
    reasons = {(run, version): reason for run, version, reason in stated}
    return [
        runs[id]
        | {
            "differs": at < paired.disagreements,
            "sides": [
                {"passed": side.passed[at], "score": side.scores[at], "reason": reasons[id, side.gauge.current_id]}
                for side in sides
            ],
        }
        for at, id in enumerate(ids, shown.start)
    ]


@require_POST
def label(request: HttpRequest, id: int) -> HttpResponse:
    store_answer(request, find_run(id))
    return go(request, reverse("run", args=[id], query=request.GET))
