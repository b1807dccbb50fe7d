"""Pinned runs, and trying programs on them."""

from typing import Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api import shapes
from evalsite.api.bodies import Body, Capped, Name, Names
from evalsite.api.paging import Page, Paging
from gauges.core.jsontext import JSON
from runs import models
from runs.actions import pins
from runs.actions.pins import start_settling
from runs.actions.sync import require_sync
from runs.results import pins as pinned
from runs.results.evaluations import find_evaluation, show
from runs.results.runs import find_run

router = Router(tags=["pins"])


class Pin(shapes.Shape):
    name: str
    run: int
    created_at: str


class NewPin(Body):
    run: int | Name
    name: Name


class Supposing(Capped):
    name: Name = Field(description="The pin.")
    program: Name
    gauges: Names = []
    repeats: int = 1


class Settling(Capped):
    gauge: Name
    program: Name
    split: Name | None = Field(None, description="Only the runs that were pinned from this program.")
    repeats: int = 1


class Settlement(shapes.Shape):
    state: Literal["established", "refuted", "undetermined"]
    value: float | None
    interval: shapes.Interval
    cases: int
    missing: str = Field(description="What evidence would decide it.")


def _pin_json(pin: models.Pin) -> JSON:
    return {"name": pin.name, "run": pin.run_id, "created_at": pin.created_at.isoformat()}


@router.get("/pins", response=Page[Pin])
def list_pins(request: HttpRequest, query: Query[Paging]) -> JSON:
    """Newest first."""
    return query.each(models.Pin.objects.order_by("-id"), _pin_json)


@router.post("/pins", response={201: Pin})
def pin_run(request: HttpRequest, body: NewPin) -> JSON:
    """A live run becomes a case of the dataset `pinned`."""
    return _pin_json(pins.pin(find_run(body.run), body.name))


@router.post("/suppose", response={201: shapes.Evaluation})
def suppose(request: HttpRequest, body: Supposing) -> JSON:
    """Queues a program on one pinned case. When that has finished, read /evaluations/{id}/against-pins."""
    require_sync()
    return show(pins.suppose(**vars(body)))


@router.get("/evaluations/{int:id}/against-pins", response=dict[str, shapes.Difference])
def against_pins(request: HttpRequest, id: int) -> JSON:
    """For each gauge, the change from the live runs that were pinned to this evaluation's runs."""
    return {name: found.to_json() for name, found in pinned.against_pins(find_evaluation(id)).items()}


@router.post("/settle", response={201: shapes.Evaluation})
def settle(request: HttpRequest, body: Settling) -> JSON:
    """Queues a program on all the pinned cases. When that has finished, read /evaluations/{id}/settlement."""
    require_sync()
    return show(start_settling(**vars(body)))


@router.get("/evaluations/{int:id}/settlement", response=Settlement)
def settlement(request: HttpRequest, id: int, gauge: str) -> JSON:
    """Whether this evaluation establishes the gauge's bar, refutes it, or leaves it open."""
    return pinned.settlement(find_evaluation(id), gauge).to_json()
