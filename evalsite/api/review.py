"""Labels that people give, and how far two gauges agree."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field, StrictBool

from evalsite.api import shapes
from evalsite.api.bodies import Body, Name, Text
from evalsite.api.scopes import ScopeQuery
from gauges.core.jsontext import JSON
from gauges.gauge_versions import find_gauge
from runs.actions import review
from runs.results.agreement import side_by_side
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import find_evaluation
from runs.results.review import review_queue
from runs.results.runs import find_run, show_runs

router = Router(tags=["review"])


class Label(Body):
    gauge: Name = Field(description="One that is declared with `judge via review`.")
    ok: StrictBool | None = Field(description="Null says that you cannot tell, and withdraws an earlier label.")
    note: Text = ""


class TwoGauges(ScopeQuery):
    a: str
    b: str
    threshold: float | None = Field(None, allow_inf_nan=False, description="Where a score without `ok` passes.")


class Reviewing(ScopeQuery):
    gauge: str | None = Field(None, description="The review gauge, whose labelled runs are passed over.")
    evaluation: int | None = Field(None, description="Only its runs.")
    judge: str | None = Field(None, description="Only the runs that this gauge has scored.")


class Unlabelled(shapes.Shape):
    """`run` and `record` are null once every run has a label."""

    total: int
    labelled: int
    run: int | None
    record: dict[str, Any] | None


class Agreement(shapes.Shape):
    n: int
    agreed: int
    agreement: float | None
    interval: shapes.Interval
    kappa: float | None
    confusion: dict[str, int]
    disagreements: list[dict[str, Any]]


@router.get("/review/next", response=Unlabelled)
def next_to_review(request: HttpRequest, query: Query[Reviewing]) -> JSON:
    """In the Review page's shuffled order, and like it without any judge's verdict."""
    gauge = review.require_review(find_gauge(query.gauge, "gauge")) if query.gauge else None
    evaluation = None if query.evaluation is None else find_evaluation(query.evaluation)
    judge = find_gauge(query.judge, "judge") if query.judge else None
    queue = review_queue(Snapshot(), gauge, query.scope(), evaluation, judge)
    record = find_run(queue.next).record().to_json() if queue.next else None
    return {"total": queue.total, "labelled": len(queue.labelled), "run": queue.next, "record": record}


@router.post("/runs/{run}/labels", response={201: shapes.Run})
def label_run(request: HttpRequest, run: str, body: Label) -> JSON:
    found = find_run(run)
    review.label_run(find_gauge(body.gauge, "gauge"), found, ok=body.ok, note=body.note)
    return show_runs([found])[0]


@router.get("/agreement", response=Agreement)
def agreement(request: HttpRequest, query: Query[TwoGauges]) -> JSON:
    """On the runs that both gauges have scored."""
    first, second = find_gauge(query.a, "a"), find_gauge(query.b, "b")
    return side_by_side(first, second, threshold=query.threshold, scope=query.scope()).to_json()
