"""Sets: an evaluation for each of several programs and models. Any member's routes cancel and resume them all."""

from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from evalsite.api.bodies import Names
from evalsite.api.evaluations import Experiment
from runs.actions import sets
from runs.results.estimates import Estimate
from runs.results.sets import EvaluationSet, SetDetails, find_set

router = Router(tags=["evaluations"])


class NewSet(Experiment):
    """Without gauges or metrics, every free gauge that fits all the programs. `spend_cap` is for all together."""

    programs: Names = Field(min_length=1)
    models: Names = Field([], description="Each prompt program runs on each of these, in place of its own.")

    def request(self) -> sets.SetRequest:
        return sets.SetRequest(self.request_for(self.programs[0]), self.programs, self.models)


@router.post("/sets", response={201: SetDetails})
def start_set(request: HttpRequest, body: NewSet) -> SetDetails:
    """Answers once all are queued. When they have finished, /rank takes their ids."""
    return EvaluationSet(sets.start_set(body.request())[0]).details()


@router.post("/sets/plan", response=Estimate)
def plan_set(request: HttpRequest, body: NewSet) -> Estimate:
    """The runs and paid calls that the same body would start, with warnings and notes."""
    return sets.plan_set(body.request()).estimate()


@router.get("/sets/{int:id}", response=SetDetails)
def get_set(request: HttpRequest, id: int) -> SetDetails:
    """`id` is the set's, or that of any member."""
    return find_set(id).details()
