"""Metric versions."""

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import Body, Defect, MadeUpRecord, Name, TomlTable
from evalsite.api.errors import blaming
from evalsite.api.queries import Page, Shelved
from gauges.core.errors import Refused
from gauges.core.record import MissingPath
from runs.actions import metrics as actions
from runs.actions import trials
from runs.results import metrics as results
from runs.results.metrics import MetricEntry, find_metric, metric_entry
from runs.results.run_details import JudgmentDetails, judgment_details

EXAMPLE = {"candidate": "output", "reference": "reference.answer", "weights": {"exact_match": 1}}

router = Router(tags=["metrics"])


class NewMetric(Body):
    name: Name
    version: Name
    definition: TomlTable = Field(description="A [metrics.NAME.VERSION] table, as JSON.", examples=[EXAMPLE])


@router.get("/metrics", response=Page[MetricEntry])
def list_metrics(request: HttpRequest, query: Query[Shelved]) -> Page[MetricEntry]:
    """An entry for each version."""
    return query.page(results.list_metrics(query.archived).map(metric_entry))


@router.post("/metrics", response={201: MetricEntry})
def declare_metric(request: HttpRequest, body: NewMetric) -> MetricEntry:
    """A stored version cannot be redefined."""
    with blaming("definition"):
        return metric_entry(actions.declare_metric(name=body.name, version=body.version, declaration=body.definition))


@router.get("/metrics/{key}", response=MetricEntry)
def get_metric(request: HttpRequest, key: str) -> MetricEntry:
    return metric_entry(find_metric(key))


@router.post("/metrics/{key}/defects", response={201: MetricEntry})
def note_metric_defect(request: HttpRequest, key: str, body: Defect) -> MetricEntry:
    actions.record_defect(metric := find_metric(key), body.text)
    return metric_entry(metric)


@router.post("/metrics/{key}/archive", response=MetricEntry)
def archive_metric(request: HttpRequest, key: str) -> MetricEntry:
    """Its scores are kept, and declaring it again brings it back. No gauge may be using it."""
    actions.archive_metric(find_metric(key))
    return metric_entry(find_metric(key))


@router.post("/metrics/{key}/try", response=JudgmentDetails)
def try_metric(request: HttpRequest, key: str, body: MadeUpRecord) -> JudgmentDetails:
    """Score a text of your own. No model is called, so a semantic factor is left out."""
    try:
        return judgment_details(trials.try_metric(find_metric(key), body.record()))
    except MissingPath as missing:
        raise Refused(f"{key} reads {missing.path}, which the body lacks.", field=missing.path) from None
