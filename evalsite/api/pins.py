"""Pinned runs, and trying programs on them."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import Body, Capped, Name, Names
from evalsite.api.queries import Page, Paging
from gauges.core.jsontext import JSON
from gauges.core.stats.comparison import DifferenceFigures
from gauges.core.stats.settling import Settlement
from runs.actions import pins as actions
from runs.actions.alert_pins import MOST_PINS, USUAL_PINS, PinnedFailures, pin_failures
from runs.results import pins as results
from runs.results import supposed
from runs.results.evaluation_results import EvaluationDetails, EvaluationResults, evaluation_details
from runs.results.evaluations import find_evaluation
from runs.results.pins import PinEntry
from runs.results.runs import find_run
from runs.results.supposed import OldAndNew

router = Router(tags=["pins"])


class PinParts(Body):
    input: Any = Field(None, description="The case's input, in place of the run's.")
    reference: Any = Field(None, description="The case's reference, in place of the run's. Null is none.")

    def parts(self) -> dict[str, JSON]:
        return {root: getattr(self, root) for root in ("input", "reference") if root in self.model_fields_set}


class NewPin(PinParts):
    run: int | Name
    name: Name


class PinChange(PinParts):
    name: Name | None = None


class PinLimit(Body):
    limit: int = Field(USUAL_PINS, description=f"How many failed scenarios, from the first on. At most {MOST_PINS}.")


USUAL_LIMIT = PinLimit(limit=USUAL_PINS)


class SupposeRequest(Capped):
    name: Name = Field(description="The pin.")
    program: Name
    gauges: Names = []
    repeats: int = 1


class SettleRequest(Capped):
    gauge: Name
    program: Name
    split: Name | None = Field(None, description="The program whose pins are taken. By default, `program`.")
    repeats: int = 1


@router.get("/pins", response=Page[PinEntry])
def list_pins(request: HttpRequest, query: Query[Paging]) -> Page[PinEntry]:
    """The last to be made or changed first."""
    return query.page(results.list_pins())


@router.post("/pins", response={201: PinEntry})
def pin_run(request: HttpRequest, body: NewPin) -> PinEntry:
    """A live run becomes a case of the dataset `pinned`."""
    return actions.pin(find_run(body.run), body.name, body.parts())


@router.post("/alerts/{int:id}/pin", response=PinnedFailures)
def pin_alert(request: HttpRequest, id: int, body: PinLimit = USUAL_LIMIT) -> PinnedFailures:
    """The alert's failures become cases, in one version of the dataset `pinned`. Asking again adds nothing twice."""
    return pin_failures(id, body.limit)


@router.patch("/pins/{path:name}", response=PinEntry)
def correct_pin(request: HttpRequest, name: str, body: PinChange) -> PinEntry:
    """Changes what the body names. The live run and earlier evaluations stay as they are."""
    return actions.correct_pin(name, new_name=body.name, parts=body.parts())


@router.delete("/pins/{path:name}", response=PinEntry)
def remove_pin(request: HttpRequest, name: str) -> PinEntry:
    """Its run and its evaluations are kept."""
    return actions.unpin(name)


@router.post("/suppose", response={201: EvaluationDetails})
def suppose(request: HttpRequest, body: SupposeRequest) -> EvaluationDetails:
    """Queues a program on one pinned case. When that has finished, read /evaluations/{id}/against-pins."""
    return evaluation_details(actions.suppose(**vars(body)))


@router.get("/evaluations/{int:id}/against-pins", response=dict[str, DifferenceFigures])
def against_pins(request: HttpRequest, id: int) -> dict[str, DifferenceFigures]:
    """For each gauge, the change from the live runs that were pinned to this evaluation's runs."""
    differences = supposed.against_pins(EvaluationResults(find_evaluation(id)))
    return {name: found.figures() for name, found in differences.items()}


@router.get("/evaluations/{int:id}/pins", response=Page[OldAndNew])
def list_old_and_new(request: HttpRequest, id: int, query: Query[Paging]) -> Page[OldAndNew]:
    """For each pinned case, the live run's output and this evaluation's."""
    return query.page(supposed.old_and_new(EvaluationResults(find_evaluation(id))))


@router.post("/settle", response={201: EvaluationDetails})
def settle(request: HttpRequest, body: SettleRequest) -> EvaluationDetails:
    """Queues a program on one program's pins. When that has finished, read /evaluations/{id}/settlement."""
    return evaluation_details(actions.start_settling(**vars(body)))


@router.get("/evaluations/{int:id}/settlement", response=Settlement)
def settlement(request: HttpRequest, id: int, gauge: str) -> Settlement:
    """Whether this evaluation establishes the gauge's bar, refutes it, or leaves it open."""
    return supposed.settlement(EvaluationResults(find_evaluation(id)), gauge)
