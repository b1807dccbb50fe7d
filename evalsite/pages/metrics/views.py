"""Metrics: their versions, a text tried on one, and declaring the next."""

from itertools import count, groupby
from typing import Any

from django import forms
from django.db.models import QuerySet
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
from gauges.core.jsontext import JSON, storable
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition, Use, without_semantic
from gauges.core.metrics.registry import CHECKS
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from gauges.gauge_versions import active_gauges
from gauges.metric_versions import find_metric
from gauges.models import MetricVersion, Owner
from runs.actions.metrics import declare_metric


def metrics(request: HttpRequest) -> HttpResponse:
    return render(request, "metrics/list.html", {"versions": _described(MetricVersion.objects.filter(archived=False))})


def metric(request: HttpRequest, name: str) -> HttpResponse:
    name, _, asked = storable(name).partition("@")
    if not (versions := _described(MetricVersion.objects.filter(name=name))):
        raise NotFound(f"There is no metric {name}.")
    asked = query_text(request, "version", asked)
    shown = next((each for each in versions if each["metric"].version == asked), versions[-1])
    stored, definition = shown["metric"], shown["definition"]
    notes = {"known_defects": [defect.text for defect in stored.defects.all()] or None}
    context = shown | {
        "versions": [each["metric"] for each in versions],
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
        return render(request, "parts/problem.html", {"problem": str(refusal)})
    return render(request, "metrics/decision.html", context)


def metric_new(request: HttpRequest) -> HttpResponse:
    extended = find_metric(key) if (key := query_text(request, "extends")) else None
    initial = {"name": extended.name, "version": _next_version(extended.name)} if extended else {}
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
        "others": MetricVersion.objects.filter(archived=False).order_by("name", "id"),
    }
    if form.is_bound and "save" not in request.POST:
        form.hold_errors()
    return render(request, "metrics/fields.html" if is_htmx(request) else "metrics/form.html", context)


def _described(versions: QuerySet[MetricVersion]) -> list[dict[str, Any]]:
    gauges = [gauge for gauge in active_gauges() if gauge.owner != Owner.PRODUCT]
    return [
        {
            "metric": each,
            "definition": MetricDefinition.model_validate(each.definition),
            "gauges": [gauge.name for gauge in gauges if gauge.version.metric_id == each.pk],
        }
        for each in sorted(versions.prefetch_related("defects"), key=lambda v: (v.name, len(v.version), v.version))
    ]


def _check(use: Use, title: str) -> dict[str, Any]:
    return {"title": title, "use": use, "description": CHECKS[use.check].description, "options": use.options.items()}


def _next_version(name: str) -> str:
    taken = set(MetricVersion.objects.filter(name=name).values_list("version", flat=True))
    return next(f"v{number}" for number in count(len(taken) + 1) if f"v{number}" not in taken)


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
