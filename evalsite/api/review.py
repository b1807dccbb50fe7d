"""Labels that people give, and how far two gauges agree."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field, StrictBool

from evalsite.api.bodies import Body, Name, Text
from evalsite.api.queries import ScopeQuery
from runs.actions import review as actions
from runs.results.agreement import AgreementDetails, side_by_side
from runs.results.corrected import corrected_rate
from runs.results.evaluations import find_evaluation
from runs.results.gauges import find_gauge
from runs.results.review import review_queue
from runs.results.runs import WholeRun, find_run, whole_run

router = Router(tags=["review"])


class Label(Body):
    gauge: Name = Field(description="One that is declared with `judge via review`.")
    ok: StrictBool | None = Field(description="Null says that you cannot tell, and withdraws an earlier label.")
    note: Text = ""
    picked: StrictBool = Field(False, description="You chose this run, so its label stays out of standings.")


class TwoGauges(ScopeQuery):
    a: str
    b: str
    threshold: float | None = Field(None, allow_inf_nan=False, description="Where a score without `ok` passes.")
    evaluation: int | None = Field(None, description="Only its runs.")


class ReviewQuery(ScopeQuery):
    gauge: str | None = Field(None, description="The review gauge, whose labelled runs are passed over.")
    evaluation: int | None = Field(None, description="Only its runs.")
    judge: str | None = Field(None, description="Only the runs that this gauge has scored.")


@dataclass(frozen=True)
class Unlabelled:
    """`run` and `record` are null once every run has a label."""

    total: int
    labelled: int
    run: int | None
    record: dict[str, Any] | None


@router.get("/review/next", response=Unlabelled)
def next_to_review(request: HttpRequest, query: Query[ReviewQuery]) -> Unlabelled:
    """In the Review page's shuffled order, and like it without any judge's verdict."""
    gauge = actions.require_review(find_gauge(query.gauge, "gauge")) if query.gauge else None
    evaluation = None if query.evaluation is None else find_evaluation(query.evaluation)
    judge = find_gauge(query.judge, "judge") if query.judge else None
    queue = review_queue(gauge, query.scope(), evaluation, judge)
    record = find_run(queue.next).record().to_json() if queue.next else None
    return Unlabelled(queue.total, len(queue.labelled), queue.next, record)


@router.post("/runs/{run}/labels", response={201: WholeRun})
def label_run(request: HttpRequest, run: str, body: Label) -> WholeRun:
    found = find_run(run)
    actions.label_run(find_gauge(body.gauge, "gauge"), found, ok=body.ok, note=body.note, picked=body.picked)
    return whole_run(found)


@router.get("/agreement", response=AgreementDetails)
def agreement(request: HttpRequest, query: Query[TwoGauges]) -> AgreementDetails:
    """On the runs that both gauges have scored. A judge beside a review gauge also gets its corrected rate."""
    first, second = find_gauge(query.a, "a"), find_gauge(query.b, "b")
    evaluation = None if query.evaluation is None else find_evaluation(query.evaluation)
    scope = query.scope()
    paired = side_by_side(first, second, threshold=query.threshold, scope=scope, evaluation=evaluation)
    return paired.details(corrected_rate(first, second, scope, evaluation, query.threshold))
