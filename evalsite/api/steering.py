"""What can be done to an evaluation after its start."""

from django.http import HttpRequest
from ninja import Query, Router

from evalsite.api import shapes
from evalsite.api.bodies import Capped, Names
from evalsite.api.paging import Page, Paging
from gauges.core.jsontext import JSON
from runs import models
from runs.actions import evaluations, plans
from runs.actions.sync import require_sync
from runs.results.evaluations import find_evaluation, show

SAME_CAP = Capped()

router = Router(tags=["evaluations"])


class Rescoring(Capped):
    """With none named: the present versions of its free gauges, and every other free gauge for the program."""

    gauges: Names = []
    metrics: Names = []


FREE_GAUGES = Rescoring()


class Baseline(shapes.Shape):
    dataset: str
    split: str | None
    evaluation: int


def _baseline_json(baseline: models.Baseline) -> JSON:
    return {"dataset": baseline.dataset.name, "split": baseline.split or None, "evaluation": baseline.evaluation_id}


@router.post("/evaluations/{int:id}/cancel", response=shapes.Evaluation)
def cancel_evaluation(request: HttpRequest, id: int) -> JSON:
    """What has finished is kept, and it can be resumed."""
    evaluations.cancel(find_evaluation(id))
    return show(find_evaluation(id))


@router.post("/evaluations/{int:id}/resume", response=shapes.Evaluation)
def resume_evaluation(request: HttpRequest, id: int, body: Capped = SAME_CAP) -> JSON:
    """`spend_cap` is the new total, which includes what is spent already."""
    require_sync()
    evaluations.resume(find_evaluation(id), spend_cap=body.spend_cap)
    return show(find_evaluation(id))


@router.post("/evaluations/{int:id}/retry", response=shapes.Evaluation)
def retry_errors(request: HttpRequest, id: int, body: Capped = SAME_CAP) -> JSON:
    """Attempt its program errors and judge errors again."""
    require_sync()
    evaluations.retry_errors(find_evaluation(id), spend_cap=body.spend_cap)
    return show(find_evaluation(id))


@router.post("/evaluations/{int:id}/rescore/plan", response=shapes.Estimate)
def plan_rescore(request: HttpRequest, id: int, body: Rescoring = FREE_GAUGES) -> JSON:
    require_sync()
    planned = plans.plan_rescore(find_evaluation(id), gauges=body.gauges, metrics=body.metrics)
    return shapes.estimate_json(planned.estimate(), len(planned.run_ids), planned.gauges)


@router.post("/evaluations/{int:id}/rescore", response={201: shapes.Evaluation})
def rescore(request: HttpRequest, id: int, body: Rescoring = FREE_GAUGES) -> JSON:
    """A new evaluation that judges this one's stored outputs, and calls no program."""
    require_sync()
    return show(evaluations.rescore(find_evaluation(id), **vars(body)))


@router.post("/evaluations/{int:id}/baseline", response=Baseline)
def set_baseline(request: HttpRequest, id: int) -> JSON:
    """Make it the baseline of its dataset and split."""
    evaluation = find_evaluation(id)
    evaluations.set_baseline(evaluation)
    return _baseline_json(evaluation.baseline_of.get())


@router.get("/baselines", response=Page[Baseline])
def list_baselines(request: HttpRequest, query: Query[Paging]) -> JSON:
    baselines = models.Baseline.objects.select_related("dataset").order_by("dataset__name", "split")
    return query.each(baselines, _baseline_json)


@router.post("/evaluations/{int:id}/archive", response=shapes.Evaluation)
def archive_evaluation(request: HttpRequest, id: int, archived: bool = True) -> JSON:
    """Take it out of the lists, or with `archived=false` put it back."""
    evaluations.set_archived(find_evaluation(id), archived)
    return show(find_evaluation(id))
