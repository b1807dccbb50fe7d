"""Two evaluations against each other, and the gate that CI asks for."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from evalsite.api import shapes
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON
from runs.comparisons import ci_gate
from runs.comparisons.comparison import Comparison as Compared
from runs.comparisons.comparison import compare_evaluations
from runs.models import Evaluation
from runs.results.evaluations import find_baseline, find_evaluation

router = Router(tags=["comparisons"])


class Allowances(BaseModel):
    vary: Literal["model"] | None = Field(None, description="Make the model the subject of the comparison.")
    shared_cases: bool = Field(False, description="Compare on the unchanged cases that both have.")


class Pair(Allowances):
    baseline: int
    candidate: int

    def compared(self) -> Compared:
        sides = (_find(self.baseline, "baseline"), _find(self.candidate, "candidate"))
        return compare_evaluations(*sides, vary_model=self.vary == "model", shared_cases=self.shared_cases)


class Gating(Allowances):
    against: str | None = Field(None, description="An evaluation's id, or `baseline` for the one that is set.")
    max_drop: float | None = Field(None, description="Fail if a mean gets worse by more, whatever the verdict.")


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


class Check(shapes.Shape):
    kind: ci_gate.CheckKind
    gauge: str | None
    passed: bool
    text: str


class Gate(shapes.Shape):
    passed: bool
    exit_code: int = Field(description="What `evalsite eval` would exit with.")
    checks: list[Check]
    advice: list[str]
    comparison: Comparison | None


@router.get("/compare", response=Comparison)
def compare(request: HttpRequest, pair: Query[Pair]) -> JSON:
    """As `evalsite compare --json` prints it."""
    return pair.compared().to_json()


@router.get("/evaluations/{int:id}/gate", response=Gate)
def gate(request: HttpRequest, id: int, query: Query[Gating]) -> JSON:
    """May it ship? By its bars, and with `against` by its comparison. One that has not finished does not pass."""
    evaluation, baseline = find_evaluation(id), None
    if query.against == "baseline" and evaluation.dataset_version:
        baseline = find_baseline(evaluation.dataset_version.dataset.name, evaluation.split)
    elif query.against:
        baseline = _find(query.against, "against")
    elif query.vary or query.shared_cases or query.max_drop is not None:
        raise Refused("max_drop, vary and shared_cases need a baseline to go against.", field="against")
    found = ci_gate.ci_gate(
        evaluation, baseline, vary_model=bool(query.vary), shared_cases=query.shared_cases, max_drop=query.max_drop
    )
    return found.to_json() | {"comparison": found.comparison and found.comparison.to_json()}


def _find(id: int | str, field: str) -> Evaluation:
    try:
        return find_evaluation(id)
    except NotFound as missing:
        missing.field = field
        raise
