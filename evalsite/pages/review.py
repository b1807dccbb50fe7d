"""Labelling runs, and how far two gauges agree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.contrib import messages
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
from runs.actions.review import change_note, label_run, review_gauge
from runs.results.agreement import side_by_side
from runs.results.corrected import corrected_rate
from runs.results.evaluations import find_evaluation, list_evaluations
from runs.results.gauges import find_gauge, listed_gauges
from runs.results.programs import program_names
from runs.results.review import labelled_run, review_queue
from runs.results.runs import find_run
from runs.results.step_tree import step_tree

if TYPE_CHECKING:
    from gauges.models import Gauge
    from runs.models import Evaluation, Run


OFFERED_EVALUATIONS = 30
FIRST_NAME = "review"
ANSWERS = {"pass": True, "fail": False, "unsure": None}
SAME_ANSWER = "same"


def review(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _label(request)
    gauges, scope = listed_gauges(), scope_of(request)
    own = {gauge.name: gauge for gauge in gauges if gauge.version.kind == REVIEW}
    name = query_text(request, "gauge", next(iter(own), FIRST_NAME))
    gauge = own.get(name)
    judge = find_gauge(other) if (other := query_text(request, "with")) and other != name else None
    evaluation = _chosen_evaluation(request)
    queue = review_queue(gauge, scope, evaluation, judge)
    run = find_run(id) if (id := query_text(request, "run") or queue.next) else None
    context: dict[str, Any] = {
        "name": name,
        "gauge": gauge,
        "names": list(dict.fromkeys([*own, name])),
        "judge": judge,
        "judges": [each.name for each in gauges if each.version.kind in KINDS],
        "programs": program_names(gauge),
        "evaluation": evaluation,
        "evaluations": _offered_evaluations(evaluation),
        "queue": queue,
        "done": len(queue.labelled),
        "run": run,
        "record": run and run.record(),
        "tree": run and step_tree(run),
        "back": queue.before(run.pk if run else None),
    }
    if gauge:
        context["answered"] = run and labelled_run(gauge, run.pk)
        context["last"] = labelled_run(gauge, query_int(request, "after", 0), judge)
        context["paired"] = judge and side_by_side(gauge, judge, scope=scope, evaluation=evaluation)
        context["corrected"] = judge and corrected_rate(judge, gauge, scope, evaluation)
    return render(request, "review/review.html", context)


@require_POST
def label(request: HttpRequest, id: int) -> HttpResponse:
    _store_answer(request, find_run(id), picked=True)
    return go(request, reverse("run", args=[id], query=request.GET))


def agreement(request: HttpRequest) -> HttpResponse:
    offered = [gauge for gauge in listed_gauges() if not gauge.built_in]
    a, b = query_text(request, "a"), query_text(request, "b")
    if a and not b:
        b = next((each.name for each in offered if each.version.kind == REVIEW and each.name != a), "")
    evaluation = _chosen_evaluation(request)
    context: dict[str, Any] = {"a": a, "b": b, "programs": program_names()}
    context |= {"evaluation": evaluation, "evaluations": _offered_evaluations(evaluation)}
    context["names"] = list(dict.fromkeys([*(gauge.name for gauge in offered), *filter(None, (a, b))]))
    if a and b:
        first, second = find_gauge(a), find_gauge(b)
        try:
            threshold = parse_number(typed) if (typed := query_text(request, "threshold")) else None
            paired = side_by_side(first, second, threshold=threshold, scope=scope_of(request), evaluation=evaluation)
        except Refused as refusal:
            context["problem"] = refusal
        else:
            context |= {"paired": paired, "page": paginate(request, paired.rows())}
            context["corrected"] = corrected_rate(first, second, scope_of(request), evaluation, threshold)
    return render(request, "review/agreement.html", context)


def _chosen_evaluation(request: HttpRequest) -> Evaluation | None:
    return find_evaluation(asked) if (asked := query_text(request, "evaluation")) else None


def _offered_evaluations(chosen: Evaluation | None) -> list[Evaluation]:
    return list(dict.fromkeys([*list_evaluations()[:OFFERED_EVALUATIONS], *filter(None, [chosen])]))


def _label(request: HttpRequest) -> HttpResponse:
    run = find_run(request.POST.get("run", ""))
    gauge = _store_answer(request, run)
    if request.POST["answer"] == SAME_ANSWER:
        return go(request, request.path + query_with(request, gauge=gauge.name, run=run.pk, after=None))
    return go(request, request.path + query_with(request, gauge=gauge.name, run=None, after=run.pk))


def _store_answer(request: HttpRequest, run: Run, *, picked: bool = False) -> Gauge:
    """The first label under a name declares its gauge."""
    if (answer := request.POST.get("answer", "")) not in (*ANSWERS, SAME_ANSWER):
        raise Refused("Answer with pass, fail or cannot tell.")
    gauge = review_gauge(request.POST.get("gauge", "").strip() or FIRST_NAME)
    note = storable(request.POST.get("note", "").strip())
    if answer == SAME_ANSWER:
        change_note(gauge, run, note)
        messages.success(request, "The note is saved.")
    else:
        label_run(gauge, run, ok=ANSWERS[answer], note=note, picked=picked)
    return gauge
