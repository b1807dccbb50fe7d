"""Known defects, all together. A gauge's and a metric version's own routes note them."""

from django.http import HttpRequest
from ninja import Query, Router, Status

from evalsite.api.queries import Page, Paging
from runs.actions import metrics as actions
from runs.results import metrics as results
from runs.results.metrics import DefectEntry

router = Router(tags=["known defects"])


@router.get("/defects", response=Page[DefectEntry])
def list_defects(request: HttpRequest, query: Query[Paging]) -> Page[DefectEntry]:
    return query.page(results.list_defects())


@router.delete("/defects/{int:id}", response={204: None})
def remove_defect(request: HttpRequest, id: int) -> Status:
    """One that evalsite.toml states is removed there."""
    actions.remove_defect(id)
    return Status(204, None)
