"""Pinned runs, and trying programs on them."""

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import Body, Capped, Name, Names
from evalsite.api.queries import Page, Paging
from gauges.core.stats.comparison import DifferenceFigures
from gauges.core.stats.settling import Settlement
from runs.actions import pins as actions
from runs.results import pins as results
from runs.results.evaluation_results import EvaluationDetails, EvaluationResults, evaluation_details
from runs.results.evaluations import find_evaluation
from runs.results.pins import PinEntry
from runs.results.runs import find_run

router = Router(tags=["pins"])


class NewPin(Body):
    run: int | Name
    name: Name


class SupposeRequest(Capped):
    name: Name = Field(description="The pin.")
    program: Name
    gauges: Names = []
    repeats: int = 1


class SettleRequest(Capped):
    gauge: Name
    program: Name
    split: Name | None = Field(None, description="Only the runs that were pinned from this program.")
    repeats: int = 1


@router.get("/pins", response=Page[PinEntry])
def list_pins(request: HttpRequest, query: Query[Paging]) -> Page[PinEntry]:
    """Newest first."""
    return query.page(results.list_pins())


@router.post("/pins", response={201: PinEntry})
def pin_run(request: HttpRequest, body: NewPin) -> PinEntry:
    """A live run becomes a case of the dataset `pinned`."""
    return actions.pin(find_run(body.run), body.name)


@router.post("/suppose", response={201: EvaluationDetails})
def suppose(request: HttpRequest, body: SupposeRequest) -> EvaluationDetails:
    """Queues a program on one pinned case. When that has finished, read /evaluations/{id}/against-pins."""
    return evaluation_details(actions.suppose(**vars(body)))


@router.get("/evaluations/{int:id}/against-pins", response=dict[str, DifferenceFigures])
def against_pins(request: HttpRequest, id: int) -> dict[str, DifferenceFigures]:
    """For each gauge, the change from the live runs that were pinned to this evaluation's runs."""
    differences = results.against_pins(EvaluationResults(find_evaluation(id)))
    return {name: found.figures() for name, found in differences.items()}


@router.post("/settle", response={201: EvaluationDetails})
def settle(request: HttpRequest, body: SettleRequest) -> EvaluationDetails:
    """Queues a program on all the pinned cases. When that has finished, read /evaluations/{id}/settlement."""
    return evaluation_details(actions.start_settling(**vars(body)))


@router.get("/evaluations/{int:id}/settlement", response=Settlement)
def settlement(request: HttpRequest, id: int, gauge: str) -> Settlement:
    """Whether this evaluation establishes the gauge's bar, refutes it, or leaves it open."""
    return results.settlement(EvaluationResults(find_evaluation(id)), gauge)
