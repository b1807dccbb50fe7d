"""What the buttons of a gauge do."""

from __future__ import annotations

import shlex
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import CapForm
from evalsite.pages.once import once
from evalsite.pages.query import query_int, query_ints, query_text, scope_of
from evalsite.pages.responses import errors_into, go
from gauges.core.errors import Refused
from gauges.core.selection import parse_moment
from runs.actions.evaluations import score_runs
from runs.actions.gauges import archive_gauge
from runs.actions.plans import JudgingPlan, plan_scoring, scoring_gauge
from runs.actions.sampling import NothingToScore, gauge_to_sample, plan_sample, score_sample
from runs.actions.workspace import check_provider
from runs.results.gauges import find_gauge
from runs.results.programs import program_names
from runs.results.scopes import RunScope

if TYPE_CHECKING:
    from gauges.models import Gauge

SAMPLE_SIZE, SAMPLE_SINCE = "100", "24h"


@once
def gauge_score(request: HttpRequest, name: str) -> HttpResponse:
    chosen = query_ints(request, "run") if "run" in request.GET else None

    def plan(sync: bool) -> JudgingPlan:
        return plan_scoring(name, run_ids=chosen, scope=partial(scope_of, request), sync=sync)

    form = CapForm(request.POST if request.method == "POST" else None)
    if request.GET.keys() & {"sample", "draw"} and chosen is None:
        return _score_sample(request, name, form)
    if form.is_valid():
        with errors_into(form):
            scoring = score_runs(plan(sync=True), spend_cap=form.cleaned_data["spend_cap"])
            return go(request, reverse("evaluation", args=[scoring.pk]))
    return _score_page(request, find_gauge(name), form, plan(sync=False), chosen=chosen and len(set(chosen)))


def _score_sample(request: HttpRequest, name: str, form: CapForm) -> HttpResponse:
    if form.is_valid():
        with errors_into(form):
            scoring = score_sample(gauge_to_sample(name), *_asked(request), spend_cap=form.cleaned_data["spend_cap"])
            if isinstance(scoring, NothingToScore):
                return go(request, reverse("gauge", args=[name]), scoring.sentence)
            return go(request, reverse("evaluation", args=[scoring.pk]))
    gauge = scoring_gauge(name)
    try:
        planned = plan_sample(gauge, *_asked(request))
    except Refused as refusal:
        return _score_page(request, gauge, form, None, sampling=True, problem=refusal)
    asked = (f"--{key}={text}" for key in ("sample", "since", "until", "program") if (text := query_text(request, key)))
    command = shlex.join(["evalsite", "score", name, *asked])
    drawn, *notes = planned.judging.notes
    judging = replace(planned.judging, notes=notes)
    return _score_page(request, gauge, form, judging, sampling=True, drawn=drawn, command=command)


def _asked(request: HttpRequest) -> tuple[int, RunScope]:
    """A period that cannot be read is refused, since taking it for none would pay for other runs."""
    if (size := query_int(request, "sample")) is None:
        raise Refused("Write the size of the sample as a whole number.")
    since, until = (parse_moment(text) if (text := query_text(request, key)) else None for key in ("since", "until"))
    return size, RunScope.of(query_text(request, "program"), since=since, until=until)


def _score_page(
    request: HttpRequest, gauge: Gauge, form: CapForm, planned: JudgingPlan | None, **more: Any
) -> HttpResponse:
    # A change of filter draws the plan anew, and the cap is within it.
    form.fields["spend_cap"].widget.attrs["hx-preserve"] = True
    context = {"gauge": gauge, "form": form, "programs": program_names(gauge)}
    context |= {"usual_size": SAMPLE_SIZE, "usual_since": SAMPLE_SINCE}
    if planned:
        inputs = [each.name for each in planned.gauges if each != gauge and not each.built_in]
        context |= {"count": len(planned.run_ids), "inputs": inputs, "estimate": planned.estimate()}
    return render(request, "gauges/score.html", context | more)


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
