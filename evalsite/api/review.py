"""Labels that people give, and how far two gauges agree."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field, StrictBool

from evalsite.api import shapes
from evalsite.api.bodies import Body, Name, Text
from evalsite.api.scopes import RunScope
from gauges.core.jsontext import JSON
from gauges.declaring import find_gauge
from runs.comparisons.agreeing import side_by_side
from runs.evidence import reviewing
from runs.evidence.showing import find_run, show_runs

router = Router(tags=["review"])


class Label(Body):
    gauge: Name = Field(description="One that is declared with `judge via review`.")
    ok: StrictBool | None = Field(description="Null says that you cannot tell, and withdraws an earlier label.")
    note: Text = ""


class TwoGauges(RunScope):
    a: str
    b: str
    threshold: float | None = Field(None, allow_inf_nan=False, description="Where a score without `ok` passes.")


class Agreement(shapes.Shape):
    n: int
    agreed: int
    agreement: float | None
    interval: shapes.Interval
    kappa: float | None
    confusion: dict[str, int]
    disagreements: list[dict[str, Any]]


@router.post("/runs/{run}/labels", response={201: shapes.Run})
def label_run(request: HttpRequest, run: str, body: Label) -> JSON:
    found = find_run(run)
    reviewing.label_run(find_gauge(body.gauge, "gauge"), found, ok=body.ok, note=body.note)
    return show_runs([found])[0]


@router.get("/agreement", response=Agreement)
def agreement(request: HttpRequest, query: Query[TwoGauges]) -> JSON:
    """On the runs that both gauges have scored."""
    first, second = find_gauge(query.a, "a"), find_gauge(query.b, "b")
    return side_by_side(first, second, threshold=query.threshold, scope=query.scope()).to_json()
