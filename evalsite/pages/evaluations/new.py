"""The pages that start work: New evaluation, and Rescore."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from evalsite.eval_command import command_for
from evalsite.pages.evaluations.form import JudgingForm, build_form, changed_choices
from evalsite.pages.fields import first_error
from evalsite.pages.once import answer_once, form_stamp
from evalsite.pages.responses import errors_into, go, is_htmx
from gauges.core.jsontext import JSON
from runs.actions import proposals
from runs.actions.evaluations import rescore_planned
from runs.actions.plans import JudgingPlan, plan_rescore, require_cases
from runs.actions.sets import SetPlan, plan_set, start_planned_set
from runs.actions.sync import SyncReport, sync
from runs.results.datasets import list_datasets
from runs.results.evaluations import find_evaluation
from runs.results.programs import programs_to_run

if TYPE_CHECKING:
    from gauges.models import Gauge
    from runs.models import Evaluation

Plan = TypeVar("Plan", SetPlan, JudgingPlan)


def new_evaluation(request: HttpRequest) -> HttpResponse:
    report = _synced(request)
    proposals.refuse_callables(request.GET.getlist("program"), request.GET.get("from"))
    programs = programs_to_run()
    datasets = list(list_datasets())
    context: dict[str, Any] = {"report": report, "programs": programs, "datasets": datasets}
    if programs and datasets:
        data = request.POST if request.method == "POST" else request.GET
        form, changed = build_form(data, programs, datasets), changed_choices(data)
        planned = _planned(form, lambda: plan_set(form.request(), sync=False))
        context |= {"redrawn": bool(changed) and is_htmx(request)} | _preview(request, form, planned)
        if planned:
            asked, first = form.request(), planned.members[0]
            context |= {"plan": first, "variants": [each.program for each in planned.members]}
            if first.dataset.dataset.current_id == first.dataset.pk:
                context["command"] = command_for(asked.shared, asked.programs, asked.models)
        # After a changed choice the rest of the form is new, and nobody has seen it yet.
        if request.method == "POST" and planned and not (changed or report.errors):
            with errors_into(form):
                versions = [[each.program.fingerprint for each in planned.members], _declared(first.gauges)]
                return _started(request, lambda: start_planned_set(asked, planned, attended=False)[0], versions)
    return render(request, "evaluations/new.html", context)


def rescore_evaluation(request: HttpRequest, id: int) -> HttpResponse:
    source, report = find_evaluation(id), _synced(request)
    require_cases(source)
    data, used = request.POST or request.GET, list(source.protocol.gauges.versions)
    offers = proposals.offers(source.program.program.name, source.dataset, also=used + data.getlist("gauges"))
    proposed = [each.name for each in offers if each.proposed or (each.name in used and not (each.paid or each.misfit))]
    ticked = data.getlist("gauges") if data else proposed
    form = JudgingForm({"gauges": ticked, "spend_cap": data.get("spend_cap", "")}, offers)
    planned = _planned(form, lambda: plan_rescore(source, gauges=ticked, sync=False))
    context = {"source": source, "report": report} | _preview(request, form, planned)
    if request.method == "POST" and planned and not report.errors:
        with errors_into(form):
            start = partial(rescore_planned, source, planned, spend_cap=form.cap(), attended=False)
            return _started(request, start, [source.revision, _declared(planned.gauges)])
    return render(request, "evaluations/rescore.html", context)


def _synced(request: HttpRequest) -> SyncReport:
    """On arriving and on starting, but not for every key that is typed, nor because another site links here."""
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return SyncReport() if request.method != "POST" and (is_htmx(request) or from_elsewhere) else sync()


def _planned(form: JudgingForm, make: Callable[[], Plan]) -> Plan | None:
    if form.is_valid():
        with errors_into(form):
            return make()
    return None


def _preview(request: HttpRequest, form: JudgingForm, planned: Plan | None) -> dict[str, Any]:
    context: dict[str, Any] = {"form": form, "stamp": form_stamp(request)}
    if planned is None:
        return context | {"obstacle": first_error(form)}
    # A start that succeeds draws no page, and so needs no estimate.
    estimate = partial(planned.estimate, quick=True) if isinstance(planned, SetPlan) else planned.estimate
    return context | {"plan": planned, "estimate": SimpleLazyObject(estimate), "cap": form.cap()}


def _declared(gauges: list["Gauge"]) -> JSON:
    return [[gauge.current_id, gauge.declaration] for gauge in gauges]


def _started(request: HttpRequest, start: Callable[[], "Evaluation"], versions: JSON) -> HttpResponse:
    """After an edit to one of the `versions`, the same form starts new work."""

    def answer() -> HttpResponse:
        started = start()
        return go(request, reverse("evaluation_set" if started.set_id else "evaluation", args=[started.pk]))

    return answer_once(request, answer, versions)
