"""Evaluations: starting them, and reading them whole, run by run and group by group."""

from typing import Any, Literal

import numpy as np
from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import Field

from evalsite.api import shapes
from evalsite.api.bodies import Capped, Name, Names
from evalsite.api.paging import Listing, Page, Paging
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from runs.actions import evaluations as actions
from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.models import Run
from runs.results.arrays.frame import Frame
from runs.results.case_scores import case_scores
from runs.results.cases import search_cases
from runs.results.evaluations import all_evaluations, brief, find_evaluation, show
from runs.results.grouping import group_cases
from runs.results.runs import latest_observations, run_json
from runs.results.stuck_groups import stuck_groups

router = Router(tags=["evaluations"])


class NewEvaluation(Capped):
    """Without gauges or metrics, every free gauge for the program. Without `version`, the dataset's current one."""

    program: Name
    dataset: Name
    version: int | None = None
    split: Name | None = None
    gauges: Names = []
    metrics: Names = []
    repeats: int = 1
    seed: int = 0
    limit: int | None = None
    concurrency: int | None = None
    optimization_allowed: bool = False
    case_ids: Names = []


class EvaluationFilter(Listing):
    program: str | None = None
    dataset: str | None = None
    status: shapes.State | None = None


class CaseRunFilter(Paging):
    only: Literal["failed", "errors", "flaky"] | None = Field(None, description="Such cases, with all their repeats.")
    gauge: str | None = Field(None, description="The gauge that `only` goes by. Without it, the first.")
    search: str = Field("", max_length=1000, description="Text in the case, an output or an error.")


class CaseRun(shapes.RunContent):
    case: str | None
    repeat: int


class Finding(shapes.Shape):
    """A group whose score is pinned, and whose failure that is."""

    gauge: str
    value: Any
    blame: Literal["program", "metric"]
    score: float
    text: str


@router.post("/evaluations", response={201: shapes.Evaluation})
def start_evaluation(request: HttpRequest, body: NewEvaluation) -> JSON:
    """Answers once it is queued. Workers do the rest."""
    require_sync()
    return show(start(EvaluationRequest(**vars(body))))


@router.post("/evaluations/plan", response=shapes.Estimate)
def plan_evaluation(request: HttpRequest, body: NewEvaluation) -> JSON:
    """The runs and paid calls that the same body would start."""
    require_sync()
    planned = plan(EvaluationRequest(**vars(body)))
    return shapes.estimate_json(planned.estimate(), planned.runs, planned.gauges)


@router.get("/evaluations", response=Page[shapes.EvaluationEntry])
def list_evaluations(request: HttpRequest, query: Query[EvaluationFilter]) -> JSON:
    """Newest first."""
    wanted = {
        "program_version__program__name": query.program,
        "dataset_version__dataset__name": query.dataset,
        "status": query.status,
    }
    evaluations = all_evaluations().exclude(dataset_version=None).filter(archived=query.archived)
    return query.each(evaluations.filter(**{key: value for key, value in wanted.items() if value}), brief)


@router.get("/evaluations/{int:id}", response=shapes.Evaluation)
def get_evaluation(request: HttpRequest, id: int, group_by: str | None = None) -> JSON:
    """As `evalsite show --json` prints it. `group_by` is a path into the case, such as meta.topic."""
    return show(find_evaluation(id), group_by)


@router.delete("/evaluations/{int:id}", response={204: None})
def delete_evaluation(request: HttpRequest, id: int, confirm: int | None = None) -> Status:
    """Removes it for good, with its runs and their scores. `confirm` must repeat the id."""
    evaluation = find_evaluation(id)
    if confirm != id:
        raise Refused(
            f"This removes evaluation {id} and its runs for good. To go on, add ?confirm={id}.", field="confirm"
        )
    actions.delete_evaluation(evaluation)
    return Status(204, None)


@router.get("/evaluations/{int:id}/runs", response=Page[CaseRun])
def list_evaluation_runs(request: HttpRequest, id: int, query: Query[CaseRunFilter]) -> JSON:
    """The runs so far, in the dataset's order, with the observations of this evaluation's gauge versions."""
    frame = Frame(find_evaluation(id))
    chosen = frame.run_ids > 0
    if frame.evaluation.is_scoring and (query.only or query.search):
        raise Refused("A scoring of past runs has no cases to filter. Use /runs.", field="only")
    if query.only:
        scores = case_scores(frame, query.gauge or next(iter(frame.gauges)))
        chosen &= {"failed": scores.failed, "errors": scores.erred, "flaky": scores.flaky}[query.only][frame.unit]
    if query.search:
        chosen &= search_cases(frame, query.search).cases[frame.unit]
    return query.page(np.flatnonzero(chosen), lambda slots: _case_runs(frame, slots))


def _case_runs(frame: Frame, slots: list[int]) -> list[JSON]:
    ids = frame.run_ids[slots].tolist()
    runs = Run.objects.select_related("case").defer("log").in_bulk(ids)
    observations = latest_observations(ids, [use.version_id for use in frame.gauges.values()])
    return [
        {"id": id, "case": runs[id].scenario, "repeat": repeat} | run_json(runs[id], observations[id])
        for id, repeat in zip(ids, frame.repeat[slots].tolist(), strict=True)
    ]


@router.get("/evaluations/{int:id}/findings", response=list[Finding])
def list_findings(request: HttpRequest, id: int, group_by: str) -> JSON:
    """For each gauge that a metric judges, among its worst groups."""
    frame = Frame(find_evaluation(id))
    grouping = group_cases(frame, group_by)
    return [
        {"gauge": name, "value": grouping.values[found.group]} | vars(found.pinned)
        for name in frame.gauges
        for found in stuck_groups(frame, name, grouping)
    ]
