"""Two evaluations against each other."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from evalsite.api import shapes
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON
from runs.comparisons.comparing import Comparison as Compared
from runs.comparisons.comparing import compare_evaluations
from runs.evaluations.showing import find_evaluation
from runs.models import Evaluation

router = Router(tags=["comparisons"])


class Pair(BaseModel):
    baseline: int
    candidate: int
    vary: Literal["model"] | None = Field(None, description="Make the model the subject of the comparison.")
    shared_cases: bool = Field(False, description="Compare on the unchanged cases that both have.")

    def compared(self) -> Compared:
        sides = (self._find("baseline"), self._find("candidate"))
        return compare_evaluations(*sides, vary_model=self.vary == "model", shared_cases=self.shared_cases)

    def _find(self, side: str) -> Evaluation:
        try:
            return find_evaluation(getattr(self, side))
        except NotFound as missing:
            missing.field = side
            raise


class Mismatch(shapes.Shape):
    field: str
    baseline: Any
    candidate: Any


class Comparison(shapes.Shape):
    """If the two are not `comparable`, `differences` says why and `gauges` is empty."""

    baseline: int
    candidate: int
    comparable: bool
    summary: str
    differences: list[Mismatch]
    gauges: dict[str, shapes.Difference]
    not_compared: dict[str, str]
    notes: list[str]
    warnings: list[str]


@router.get("/compare", response=Comparison)
def compare(request: HttpRequest, pair: Query[Pair]) -> JSON:
    """As `evalsite compare --json` prints it."""
    return pair.compared().to_json()
