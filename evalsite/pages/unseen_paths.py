"""Asking before a form stores a metric version that reads a path which nothing has."""

from django.http import HttpRequest

from gauges.core.jsontext import JSON
from gauges.core.metrics.definition import MetricDefinition
from runs.results.paths import UnseenPath, unseen_paths


def unseen_in(definition: dict[str, JSON]) -> list[UnseenPath]:
    return unseen_paths(MetricDefinition.model_validate(definition).paths)


def are_meant(request: HttpRequest, unseen: list[UnseenPath]) -> bool:
    """Whether each has its tick in parts/unseen_paths.html."""
    return {each.path for each in unseen} <= set(request.POST.getlist("meant"))
