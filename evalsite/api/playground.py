"""Playgrounds: drafts of a prompt on a few cases, and the verdict on one that is saved."""

from typing import TYPE_CHECKING, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from evalsite.api.bodies import Body, Dollars, Id, Name, Names
from evalsite.api.programs import PromptSettings
from evalsite.api.queries import Page, Paging
from gauges.core.errors import Refused
from runs.actions import confirmations
from runs.actions import playground as actions
from runs.actions import playground_cases as cases
from runs.actions.confirmations import ConfirmationEstimate, ConfirmationRequest
from runs.comparisons.unseen import ConfirmationDetails, confirmation_details, find_confirmation
from runs.results import playground as results
from runs.results.evaluations import find_evaluation
from runs.results.playground import PlaygroundDetails, PlaygroundEntry, find_playground, find_try, playground_details
from runs.results.programs import ProgramEntry, program_entry
from runs.results.runs import find_run

if TYPE_CHECKING:
    from runs.models import Playground, Try

router = Router(tags=["playground"])


class NewPlayground(Body):
    """Give one of `program`, `evaluation` and `run`."""

    program: Name | None = None
    dataset: Name | None = Field(None, description="With `program`: where to take the cases from.")
    evaluation: Id | None = None
    gauge: Name | None = Field(None, description="With `evaluation`: the gauge whose failures are picked.")
    run: Id | None = None


class OfTry(BaseModel):
    number: int | None = Field(None, ge=0, description="A try's. By default the latest is meant.")


class DraftChanges(PromptSettings):
    """A key that is left out keeps its value, and null removes it."""


class NewDraft(Body, OfTry):
    draft: DraftChanges = DraftChanges()

    def kept(self, playground: "Playground") -> "Try":
        base = find_try(playground, self.number)
        stated = base.declaration | self.draft.model_dump(exclude_unset=True)
        return actions.keep_draft(playground, {key: value for key, value in stated.items() if value is not None}, base)


class NewTry(NewDraft):
    afresh: bool = Field(False, description="Call the model again, though this draft has run.")


class Terms(Body):
    """A key that is left out keeps its value."""

    paid: Names = Field([], description="The paid gauges that judge from now on.")
    spend_cap: Dollars | None = None


class MoreCases(Body):
    cases: Names = Field([], description="Ids in the playground's dataset.")
    runs: list[Id] = Field([], max_length=20)
    pick: Literal["failing", "passing", "any"] | None = None


class Saving(Body, OfTry):
    name: Name | None = None


class Confirming(Saving):
    dataset: Name | None = None
    split: Name | None = None
    sample: int | None = None
    repeats: int = ConfirmationRequest.repeats
    spend_cap: Dollars | None = None

    def request(self) -> ConfirmationRequest:
        return ConfirmationRequest(**self.model_dump(exclude={"number"}))


def _details(playground: "Playground", number: int | None = None) -> PlaygroundDetails:
    return playground_details(playground, find_try(playground, number))


@router.get("/playgrounds", response=Page[PlaygroundEntry])
def list_playgrounds(request: HttpRequest, query: Query[Paging]) -> Page[PlaygroundEntry]:
    """Newest first."""
    return query.page(results.list_playgrounds())


@router.post("/playgrounds", response={201: PlaygroundDetails})
def open_playground(request: HttpRequest, body: NewPlayground) -> PlaygroundDetails:
    """Nothing is run. One that was opened on the same, and has not been touched, is used again."""
    if [body.program, body.evaluation, body.run].count(None) != 2:
        raise Refused("Give exactly one of program, evaluation and run.", field="program")
    if body.dataset and body.program is None:
        raise Refused("A dataset goes with a program.", field="dataset")
    if body.gauge and not body.evaluation:
        raise Refused("A gauge goes with an evaluation.", field="gauge")
    if body.evaluation:
        return _details(cases.open_on_evaluation(find_evaluation(body.evaluation), body.gauge))
    if body.run:
        return _details(cases.open_on_run(find_run(body.run)))
    return _details(cases.open_on_program(body.program or "", body.dataset))


@router.get("/playgrounds/{int:id}", response=PlaygroundDetails)
def get_playground(request: HttpRequest, id: int, query: Query[OfTry]) -> PlaygroundDetails:
    return _details(find_playground(id), query.number)


@router.delete("/playgrounds/{int:id}", response={204: None})
def delete_playground(request: HttpRequest, id: int) -> None:
    """Its cases still count as tuned on."""
    actions.delete_playground(find_playground(id))


@router.post("/playgrounds/{int:id}/draft", response=PlaygroundDetails)
def keep_draft(request: HttpRequest, id: int, body: NewDraft) -> PlaygroundDetails:
    """Keeps a change to a try without running it."""
    playground = find_playground(id)
    return _details(playground, body.kept(playground).number)


@router.post("/playgrounds/{int:id}/run", response=PlaygroundDetails)
def run_draft(request: HttpRequest, id: int, body: NewTry) -> PlaygroundDetails:
    """Keeps a change to a try and queues what it lacks. Poll until `shown.status` is neither queued nor running."""
    playground = find_playground(id)
    return _details(playground, actions.run_draft(playground, body.kept(playground), afresh=body.afresh).number)


@router.post("/playgrounds/{int:id}/stop", response=PlaygroundDetails)
def stop_tries(request: HttpRequest, id: int) -> PlaygroundDetails:
    actions.stop_tries(playground := find_playground(id))
    return _details(playground)


@router.post("/playgrounds/{int:id}/terms", response=PlaygroundDetails)
def set_terms(request: HttpRequest, id: int, body: Terms) -> PlaygroundDetails:
    playground, given = find_playground(id), body.model_dump(exclude_unset=True)
    actions.set_terms(playground, given.get("paid"), given.get("spend_cap", playground.spend_cap))
    return _details(playground)


@router.post("/playgrounds/{int:id}/cases", response=PlaygroundDetails)
def add_cases(request: HttpRequest, id: int, body: MoreCases) -> PlaygroundDetails:
    playground = find_playground(id)
    cases.add_cases(playground, keys=body.cases, runs=list(map(find_run, body.runs)), pick=body.pick)
    return _details(playground)


@router.delete("/playgrounds/{int:id}/cases/{int:case}", response=PlaygroundDetails)
def remove_case(request: HttpRequest, id: int, case: int) -> PlaygroundDetails:
    """By its `id` in the playground. It still counts as tuned on."""
    cases.remove_case(playground := find_playground(id), case)
    return _details(playground)


@router.post("/playgrounds/{int:id}/save", response={201: ProgramEntry})
def save_draft(request: HttpRequest, id: int, body: Saving) -> ProgramEntry:
    """Saves a try as a program's version, and evaluates nothing."""
    playground = find_playground(id)
    return program_entry(confirmations.save_draft(playground, find_try(playground, body.number), body.name))


@router.post("/playgrounds/{int:id}/confirmations/estimate", response=ConfirmationEstimate)
def estimate_confirmation(request: HttpRequest, id: int, body: Confirming) -> ConfirmationEstimate:
    playground = find_playground(id)
    return confirmations.estimate_confirmation(playground, find_try(playground, body.number), body.request())


@router.post("/playgrounds/{int:id}/confirmations", response={201: ConfirmationDetails})
def confirm_draft(request: HttpRequest, id: int, body: Confirming) -> ConfirmationDetails:
    """Saves a try and evaluates it, and the original too unless an evaluation of that fits."""
    playground = find_playground(id)
    draft = find_try(playground, body.number)
    return confirmation_details(confirmations.confirm_draft(playground, draft, body.request()))


@router.get("/playgrounds/{int:id}/confirmations/{int:number}", response=ConfirmationDetails)
def get_confirmation(request: HttpRequest, id: int, number: int) -> ConfirmationDetails:
    """The verdict on the cases that the draft was not tuned on."""
    return confirmation_details(find_confirmation(find_playground(id), number))
