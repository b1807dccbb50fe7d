"""Metric versions."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import Body, Defect, Name, TomlTable
from evalsite.api.errors import blaming
from evalsite.api.paging import Listing, Page
from evalsite.api.shapes import Shape
from gauges import models
from gauges.core.jsontext import JSON
from gauges.metric_versions import find_metric, note_defect
from runs.actions import metrics

EXAMPLE = {"candidate": "output", "reference": "reference.answer", "weights": {"exact_match": 1}}

router = Router(tags=["metrics"])


class Metric(Shape):
    key: str = Field(description="NAME@VERSION")
    name: str
    version: str
    fingerprint: str
    definition: dict[str, Any]
    owner: models.Owner
    archived: bool
    known_defects: list[str]
    created_at: str


class NewMetric(Body):
    name: Name
    version: Name
    definition: TomlTable = Field(description="A [metrics.NAME.VERSION] table, as JSON.", examples=[EXAMPLE])


def _metric_json(metric: models.MetricVersion) -> JSON:
    keys = ("key", "name", "version", "fingerprint", "definition", "owner", "archived")
    return {key: getattr(metric, key) for key in keys} | {
        "known_defects": [defect.text for defect in metric.defects.all()],
        "created_at": metric.created_at.isoformat(),
    }


@router.get("/metrics", response=Page[Metric])
def list_metrics(request: HttpRequest, query: Query[Listing]) -> JSON:
    """An entry for each version."""
    versions = models.MetricVersion.objects.filter(archived=query.archived).prefetch_related("defects")
    return query.each(versions.order_by("name", "id"), _metric_json)


@router.post("/metrics", response={201: Metric})
def declare_metric(request: HttpRequest, body: NewMetric) -> JSON:
    """A stored version cannot be redefined."""
    with blaming("definition"):
        metric = metrics.declare_metric(name=body.name, version=body.version, declaration=body.definition)
    return _metric_json(metric)


@router.get("/metrics/{key}", response=Metric)
def get_metric(request: HttpRequest, key: str) -> JSON:
    return _metric_json(find_metric(key))


@router.post("/metrics/{key}/defects", response={201: Metric})
def note_metric_defect(request: HttpRequest, key: str, body: Defect) -> JSON:
    note_defect(find_metric(key), body.text)
    return _metric_json(find_metric(key))
