"""Metrics: their versions, a text tried on one, and declaring the next."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import CodeField, typed_value
from evalsite.pages.metrics.form import MetricForm
from evalsite.pages.query import query_text
from evalsite.pages.responses import errors_into, go, is_htmx
from gauges.core.audit.target import placed
from gauges.core.config_file import to_toml
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, fields_of, storable
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition, Use, without_semantic
from gauges.core.metrics.registry import CHECKS
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from runs.actions.metrics import declare_metric
from runs.results.metrics import find_metric, list_metrics, metric_details, next_version_name

if TYPE_CHECKING:
    from gauges.models import MetricVersion


class TrialForm(forms.Form):
    """It calls no model, so a semantic factor is left out. Raises Refused if nothing else is left."""

    def __init__(self, *data: Any, metric: MetricVersion) -> None:
        super().__init__(*data)
        self.metric = MetricDefinition.model_validate(without_semantic(metric.definition))
        self.paths = {f"path{number}": path for number, path in enumerate(self.metric.paths)}
        self.fields |= {name: CodeField(rows=2, label=path) for name, path in self.paths.items()}

    def decide(self) -> dict[str, JSON]:
        record = Record()
        for name, path in self.paths.items():
            record = placed(record, path, typed_value(self.cleaned_data[name]))
        try:
            return Scorer(self.metric).decide(record)
        except (Unscorable, MissingPath) as fault:
            raise Refused(f"On a run this would be a judge error: {fault}") from None


def metrics(request: HttpRequest) -> HttpResponse:
    return render(request, "metrics/list.html", {"versions": metric_details()})


def metric(request: HttpRequest, name: str) -> HttpResponse:
    name, _, asked = storable(name).partition("@")
    if not (versions := metric_details(name)):
        raise NotFound(f"There is no metric {name}.")
    asked = query_text(request, "version", asked)
    shown = next((each for each in versions if each.metric.version == asked), versions[-1])
    stored, definition = shown.metric, shown.definition
    notes = {"known_defects": [defect.text for defect in shown.defects] or None}
    context = fields_of(shown) | {
        "versions": [each.metric for each in versions],
        "gate": [_check(use, use.check) for use in definition.gate],
        "weights": [_check(use, title) for title, use in definition.weights.items()],
        "toml": to_toml(("metrics", name, stored.version), stored.definition | notes),
        "trial": TrialForm(metric=stored) if definition.gate or definition.weights else None,
    }
    return render(request, "metrics/metric.html", context)


@require_POST
def metric_try(request: HttpRequest, name: str) -> HttpResponse:
    form = TrialForm(request.POST, metric=find_metric(name))
    if not form.is_valid():
        raise Refused("A text cannot hold a NUL character.")
    try:
        context = {"decision": form.decide()}
    except Refused as refusal:
        return render(request, "parts/problem.html", {"problem": refusal})
    return render(request, "metrics/decision.html", context)


def metric_new(request: HttpRequest) -> HttpResponse:
    extended = find_metric(key) if (key := query_text(request, "extends")) else None
    initial = {"name": extended.name, "version": next_version_name(extended.name)} if extended else {}
    form = MetricForm(request.POST or None, extended=extended, initial=initial)
    if "preview" in request.POST:
        return render(request, "metrics/preview.html", {"form": form})
    if "save" in request.POST and form.is_valid():
        with errors_into(form):
            values = form.cleaned_data
            stored = declare_metric(name=values["name"], version=values["version"], declaration=form.definition)
            page = reverse("metric", args=[stored.name], query={"version": stored.version})
            return go(request, page, f"{stored.key} is stored, and will never change.")
    kinds = groupby(CHECKS.items(), lambda entry: entry[1].group)
    context = {
        "form": form,
        "groups": [(group, list(entries)) for group, entries in kinds],
        "others": list(list_metrics()),
    }
    if form.is_bound and "save" not in request.POST:
        form.hold_errors()
    return render(request, "metrics/fields.html" if is_htmx(request) else "metrics/form.html", context)


def _check(use: Use, title: str) -> dict[str, Any]:
    return {"title": title, "use": use, "description": CHECKS[use.check].description, "options": use.options.items()}
