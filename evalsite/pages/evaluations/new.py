"""The pages that start work: New evaluation, and Rescore."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from evalsite.eval_command import command_for
from evalsite.pages.evaluations.form import JudgingForm, build_form, changed_choices
from evalsite.pages.fields import first_error
from evalsite.pages.responses import errors_into, go, is_htmx
from runs.actions import proposals
from runs.actions.evaluations import rescore, start
from runs.actions.plans import plan, plan_rescore, require_cases
from runs.actions.sync import SyncReport, sync
from runs.results.datasets import list_datasets
from runs.results.evaluations import find_evaluation
from runs.results.programs import programs_to_run


def new_evaluation(request: HttpRequest) -> HttpResponse:
    report = _synced(request)
    programs = programs_to_run()
    datasets = list(list_datasets())
    context: dict[str, Any] = {"report": report, "programs": programs, "datasets": datasets}
    if programs and datasets:
        data = request.POST if request.method == "POST" else request.GET
        form, changed = build_form(data, programs, datasets), changed_choices(data)

        def preview() -> dict[str, Any]:
            planned = plan(form.request(), sync=False)
            command = command_for(form.request()) if planned.dataset.dataset.current_id == planned.dataset.pk else ""
            return {"plan": planned, "estimate": planned.estimate(), "command": command}

        context |= {"form": form, "redrawn": bool(changed) and is_htmx(request)} | _previewed(form, preview)
        # After a changed choice the rest of the form is new, and nobody has seen it yet.
        if request.method == "POST" and not (changed or report.errors or form.errors):
            with errors_into(form):
                return go(request, reverse("evaluation", args=[start(form.request()).pk]))
    return render(request, "evaluations/new.html", context)


def rescore_evaluation(request: HttpRequest, id: int) -> HttpResponse:
    source, report = find_evaluation(id), _synced(request)
    require_cases(source)
    data, used = request.POST or request.GET, list(source.protocol.gauges.versions)
    offers = proposals.offers(source.program.program.name, source.dataset, also=used)
    proposed = [offer.name for offer in offers if offer.proposed or (offer.name in used and not offer.paid)]
    ticked = data.getlist("gauges") if data else proposed
    form = JudgingForm({"gauges": ticked, "spend_cap": data.get("spend_cap", "")}, offers)

    def preview() -> dict[str, Any]:
        planned = plan_rescore(source, gauges=ticked, sync=False)
        return {"plan": planned, "estimate": planned.estimate()}

    context = {"form": form, "source": source, "report": report} | _previewed(form, preview)
    if request.method == "POST" and not (report.errors or form.errors):
        with errors_into(form):
            return go(request, reverse("evaluation", args=[rescore(source, gauges=ticked, spend_cap=form.cap()).pk]))
    return render(request, "evaluations/rescore.html", context)


def _synced(request: HttpRequest) -> SyncReport:
    """On arriving and on starting, but not for every key that is typed, nor because another site links here."""
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return SyncReport() if request.method != "POST" and (is_htmx(request) or from_elsewhere) else sync()


def _previewed(form: JudgingForm, preview: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if form.is_valid():
        with errors_into(form):
            return preview() | {"cap": form.cleaned_data["spend_cap"]}
    return {"obstacle": first_error(form)}
