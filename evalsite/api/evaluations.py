"""Evaluations: starting, reading and steering them."""

from django.http import HttpRequest
from ninja import Query, Router

from evalsite.api import shapes
from evalsite.api.bodies import Capped, Name, Names
from evalsite.api.paging import Page, Paging
from gauges.core.jsontext import JSON
from runs.evaluations.showing import brief, find_evaluation, listed_evaluations, show
from runs.evaluations.starting import Request, start
from runs.sync import require_sync

router = Router(tags=["evaluations"])


class NewEvaluation(Capped):
    """Without gauges or metrics, every free gauge for the program. Without `version`, the dataset's current one."""

    program: Name
    dataset: Name
    version: int | None = None
    split: Name | None = None
    gauges: Names = []
    metrics: Names = []
    repeats: int = 1
    seed: int = 0
    limit: int | None = None
    concurrency: int | None = None
    optimization_allowed: bool = False
    case_ids: Names = []


@router.post("/evaluations", response={201: shapes.Evaluation})
def start_evaluation(request: HttpRequest, body: NewEvaluation) -> JSON:
    """Answers once it is queued. Workers do the rest."""
    require_sync()
    return show(start(Request(**body.model_dump())))


@router.get("/evaluations", response=Page[shapes.EvaluationEntry])
def list_evaluations(request: HttpRequest, query: Query[Paging]) -> JSON:
    """Newest first."""
    return query.each(listed_evaluations(), brief)


@router.get("/evaluations/{id}", response=shapes.Evaluation)
def get_evaluation(request: HttpRequest, id: int, group_by: str | None = None) -> JSON:
    """As `evalsite show --json` prints it. `group_by` is a path into the case, such as meta.topic."""
    return show(find_evaluation(id), group_by)
