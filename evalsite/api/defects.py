"""Known defects, all together. A gauge's and a metric version's own routes note them."""

from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import Field

from evalsite.api.paging import Page, Paging
from evalsite.api.shapes import Shape
from gauges import models
from gauges.core.jsontext import JSON
from runs.actions import metrics

router = Router(tags=["known defects"])


class KnownDefect(Shape):
    id: int
    subject: str = Field(description="A metric version as NAME@VERSION, or a gauge's name.")
    text: str
    owner: models.Owner


def _defect_json(defect: models.KnownDefect) -> JSON:
    subject = defect.metric.key if defect.metric else defect.gauge_version and defect.gauge_version.gauge.name
    return {"id": defect.pk, "subject": subject, "text": defect.text, "owner": defect.owner}


@router.get("/defects", response=Page[KnownDefect])
def list_defects(request: HttpRequest, query: Query[Paging]) -> JSON:
    return query.each(models.KnownDefect.objects.select_related("metric", "gauge_version__gauge"), _defect_json)


@router.delete("/defects/{int:id}", response={204: None})
def remove_defect(request: HttpRequest, id: int) -> Status:
    """One that evalsite.toml states is removed there."""
    metrics.remove_defect(id)
    return Status(204, None)
