"""Evaluations against each other, two or many, and the CI gate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from evalsite.api.advice import as_request
from evalsite.api.bodies import Capped, Id
from evalsite.downloads import download, file_in
from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of
from runs.actions.ci_gate import baseline_for
from runs.actions.comparisons import align, plan_alignment
from runs.comparisons.ci_gate import CiGateDetails, CiRules, ci_gate
from runs.comparisons.comparison import Comparison, ComparisonDetails, compare_evaluations
from runs.comparisons.rank_rows import RankingDetails
from runs.comparisons.ranks import find_variants, rank_evaluations
from runs.reports import exports
from runs.results.estimates import Estimate
from runs.results.evaluations import EvaluationEntry, evaluation_entry, find_evaluation

if TYPE_CHECKING:
    from runs.models import Evaluation

router = Router(tags=["comparisons"])


def _sides(baseline: int, candidate: int) -> tuple["Evaluation", "Evaluation"]:
    return find_evaluation(baseline, "baseline"), find_evaluation(candidate, "candidate")


class Allowances(BaseModel):
    vary: Literal["model"] | None = Field(None, description="Make the model the subject of the comparison.")
    shared_cases: bool = Field(False, description="Compare on the unchanged cases that both have.")


class Pair(Allowances):
    baseline: int
    candidate: int

    def compared(self) -> Comparison:
        sides = _sides(self.baseline, self.candidate)
        return compare_evaluations(*sides, vary_model=self.vary == "model", shared_cases=self.shared_cases)


class TwoToRescore(Capped):
    """`spend_cap` holds for each of the two."""

    baseline: Id
    candidate: Id


@dataclass(frozen=True)
class RescoredPair:
    """The two to compare once they have finished. A side that needed no rescore is the one that was given."""

    baseline: EvaluationEntry
    candidate: EvaluationEntry


class RankQuery(BaseModel):
    ids: list[str] = Field(description="The evaluations, as `ids=1,2,3` or repeated.")
    gauge: str | None = Field(None, description="The gauge to rank by. Without it, the first that all have.")
    shared_cases: bool = Field(False, description="Rank on the unchanged cases that all have.")


class GateQuery(Allowances):
    against: str | None = Field(None, description="An evaluation's id, or `baseline` for the one that is set.")
    max_drop: float | None = Field(None, description="Fail if a mean gets worse by more, whatever the verdict.")


@dataclass(frozen=True)
class GateAnswer(CiGateDetails):
    comparison: ComparisonDetails | None


@router.get("/compare", response=ComparisonDetails)
def compare(request: HttpRequest, pair: Query[Pair]) -> ComparisonDetails:
    """As `evalsite compare --json` prints it."""
    return pair.compared().details()


@router.get("/compare/report", openapi_extra=file_in("html"))
def export_comparison(request: HttpRequest, pair: Query[Pair]) -> StreamingHttpResponse:
    """One HTML file that needs no other."""
    return download(exports.export_comparison(pair.compared()))


@router.post("/compare/rescore/plan", response=Estimate)
def plan_rescore_of_both(request: HttpRequest, body: TwoToRescore) -> Estimate:
    return plan_alignment(*_sides(body.baseline, body.candidate)).estimate()


@router.post("/compare/rescore", response=RescoredPair)
def rescore_both(request: HttpRequest, body: TwoToRescore) -> RescoredPair:
    """Brings two evaluations under the present versions of their gauges, so that they can be compared."""
    return RescoredPair(*map(evaluation_entry, align(*_sides(body.baseline, body.candidate), body.spend_cap)))


@router.get("/rank", response=RankingDetails)
def rank(request: HttpRequest, query: Query[RankQuery]) -> RankingDetails:
    """As `evalsite rank --json` prints it."""
    return rank_evaluations(find_variants(query.ids), query.gauge, shared_cases=query.shared_cases).details()


@router.get("/evaluations/{int:id}/gate", response=GateAnswer)
def gate(request: HttpRequest, id: int, query: Query[GateQuery]) -> GateAnswer:
    """May it ship? By its bars, and with `against` by its comparison. One that has not finished does not pass."""
    evaluation = find_evaluation(id)
    if not query.against and (query.vary or query.shared_cases or query.max_drop is not None):
        raise Refused("max_drop, vary and shared_cases need a baseline to go against.", field="against")
    baseline = baseline_for(evaluation, query.against) if query.against else None
    found = ci_gate(evaluation, baseline, CiRules(bool(query.vary), query.shared_cases, query.max_drop))
    return GateAnswer(
        **fields_of(found.details(as_request)), comparison=found.comparison.details() if found.comparison else None
    )
