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
from evalsite.pages.query import query_choice, query_text
from evalsite.pages.responses import errors_into, go, is_htmx
from evalsite.pages.unseen_paths import are_meant, unseen_in
from gauges.core.audit.target import placed
from gauges.core.config_file import to_toml
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, fields_of, storable
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition, Use, without_semantic
from gauges.core.metrics.registry import CHECKS
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from runs.actions.metrics import archive_metric, declare_metric
from runs.results.metrics import find_metric, list_metrics, metric_details, next_version_name

if TYPE_CHECKING:
    from gauges.models import MetricVersion

HELP = {"steps": 'A conversation, or a list of calls such as [{"name": "search", "arguments": {}, "error": null}].'}


class TrialForm(forms.Form):
    """It calls no model, so a semantic factor is left out. Raises Refused if nothing else is left."""

    def __init__(self, *data: Any, metric: MetricVersion) -> None:
        super().__init__(*data)
        self.metric = MetricDefinition.model_validate(without_semantic(metric.definition))
        self.paths = {f"path{number}": path for number, path in enumerate(self.metric.paths)}
        self.fields |= {
            name: CodeField(rows=2, label=path, help_text=HELP.get(path, "")) for name, path in self.paths.items()
        }

    def decide(self) -> dict[str, JSON]:
        record = Record()
        for name, path in self.paths.items():
            record = placed(record, path, typed_value(self.cleaned_data[name]))
        try:
            return Scorer(self.metric).decide(record)
        except (Unscorable, MissingPath) as fault:
            raise Refused(f"On a run this would be a judge error: {fault}") from None


def metrics(request: HttpRequest) -> HttpResponse:
    show = query_choice(request, "show", ["archived"])
    context = {"versions": metric_details(archived=bool(show)), "show": show, "archived": len(list_metrics(True))}
    return render(request, "metrics/list.html", context)


def metric(request: HttpRequest, name: str) -> HttpResponse:
    name, _, asked = storable(name).partition("@")
    if not (versions := metric_details(name)):
        raise NotFound(f"There is no metric {name}.")
    by_version = {each.metric.version: each for each in versions}
    latest = ([each for each in versions if not each.metric.archived] or versions)[-1]
    asked = query_text(request, "version", asked or latest.metric.version)
    if (shown := by_version.get(asked)) is None:
        raise NotFound(f"Metric {name} has no version {asked}. Its versions are: {', '.join(by_version)}.")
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


@require_POST
def metric_archive(request: HttpRequest, name: str) -> HttpResponse:
    stored = find_metric(name)
    if "undo" in request.POST:
        declare_metric(name=stored.name, version=stored.version, declaration=stored.definition)
        return go(request, _page_of(stored), f"{stored.key} is listed again.")
    archive_metric(stored)
    return go(request, reverse("metrics"), f"{stored.key} is archived. Its scores are kept.")


def metric_new(request: HttpRequest) -> HttpResponse:
    extended = find_metric(key) if (key := query_text(request, "extends")) else None
    initial = {"name": extended.name, "version": next_version_name(extended.name)} if extended else {}
    form = MetricForm(request.POST or None, extended=extended, initial=initial)
    unseen = unseen_in(form.definition) if form.is_valid() and form.definition else []
    if "preview" in request.POST:
        return render(request, "metrics/preview.html", {"form": form, "unseen": unseen})
    inherited = MetricDefinition.model_validate(extended.definition).paths if extended else ()
    unseen = [each for each in unseen if each.path not in inherited]
    if "save" in request.POST and form.is_valid() and are_meant(request, unseen):
        with errors_into(form):
            values = form.cleaned_data
            stored = declare_metric(name=values["name"], version=values["version"], declaration=form.definition)
            return go(request, _page_of(stored), f"{stored.key} is stored, and will never change.")
    kinds = groupby(CHECKS.items(), lambda entry: entry[1].group)
    context = {
        "form": form,
        "groups": [(group, list(entries)) for group, entries in kinds],
        "others": list(list_metrics()),
        "unseen": unseen if "save" in request.POST and form.is_valid() else [],
    }
    if form.is_bound and "save" not in request.POST:
        form.hold_errors()
    return render(request, "metrics/fields.html" if is_htmx(request) else "metrics/form.html", context)


def _page_of(stored: MetricVersion) -> str:
    return reverse("metric", args=[stored.name], query={"version": stored.version})


def _check(use: Use, title: str) -> dict[str, Any]:
    return {"title": title, "use": use, "description": CHECKS[use.check].description, "options": use.options.items()}
