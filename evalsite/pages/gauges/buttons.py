"""What the buttons of a gauge do."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import CapForm
from evalsite.pages.once import once
from evalsite.pages.query import query_ints, scope_of
from evalsite.pages.responses import errors_into, go
from gauges.core.errors import Refused
from runs.actions.evaluations import score_runs
from runs.actions.gauges import archive_gauge
from runs.actions.plans import JudgingPlan, plan_scoring
from runs.actions.workspace import check_provider
from runs.results.gauges import find_gauge
from runs.results.programs import program_names


@once
def gauge_score(request: HttpRequest, name: str) -> HttpResponse:
    chosen = query_ints(request, "run") if "run" in request.GET else None

    def plan(sync: bool) -> JudgingPlan:
        return plan_scoring(name, run_ids=chosen, scope=partial(scope_of, request), sync=sync)

    form = CapForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            scoring = score_runs(plan(sync=True), spend_cap=form.cleaned_data["spend_cap"])
            return go(request, reverse("evaluation", args=[scoring.pk]))
    gauge, planned = find_gauge(name), plan(sync=False)
    context: dict[str, Any] = {
        "gauge": gauge,
        "form": form,
        "chosen": chosen and len(set(chosen)),
        "count": len(planned.run_ids),
        "inputs": [each.name for each in planned.gauges if each != gauge and not each.built_in],
        "estimate": planned.estimate(),
        "programs": program_names(gauge),
    }
    return render(request, "gauges/score.html", context)


@require_POST
def gauge_provider(request: HttpRequest, name: str) -> HttpResponse:
    """Asks the judge's provider for its list of models, which costs nothing."""
    if (model := find_gauge(name).version.model) is None:
        raise Refused(f"Gauge {name} calls no model.")
    provider, _, known_as = model.partition("/")
    problem = check_provider(provider, known_as)
    return render(request, "gauges/gauge_provider.html", {"problem": problem, "provider": provider, "model": known_as})


@require_POST
def gauge_archive(request: HttpRequest, name: str) -> HttpResponse:
    gauge = find_gauge(name)
    archive_gauge(gauge)
    if gauge.built_in:
        return go(request, reverse("gauge", args=[name]), f"{name} has no bar now.")
    return go(request, reverse("gauges"), f"Gauge {name} is archived. Its evidence is kept.")
