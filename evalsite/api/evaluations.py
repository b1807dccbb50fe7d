"""Evaluations: starting and steering them, and reading them whole, run by run and group by group."""

from dataclasses import replace

from django.http import HttpRequest, StreamingHttpResponse
from ninja import File, Query, Router, Status, UploadedFile
from pydantic import Field, StrictBool

from evalsite.api.bodies import Capped, Name, Names
from evalsite.api.errors import blaming
from evalsite.api.queries import Page, Paging, Shelved
from evalsite.downloads import download, file_in
from gauges.core.errors import Refused
from runs.actions import bundles, deleting, editions, plans
from runs.actions import evaluations as actions
from runs.actions.uploads import on_disk
from runs.reports import exports
from runs.results import evaluations as results
from runs.results.estimates import Estimate
from runs.results.evaluation_results import CaseKind, EvaluationDetails, EvaluationResults, evaluation_details
from runs.results.evaluations import BaselineEntry, EvaluationEntry, Shelf, State, find_evaluation
from runs.results.runs import CaseRun
from runs.results.stuck_groups import StuckGroup

router = Router(tags=["evaluations"])


class Resumption(Capped):
    """`remove_cap` lets it go on whatever that costs."""

    remove_cap: StrictBool = False


SAME_CAP, AS_IT_WAS = Capped(), Resumption()


class Experiment(Capped):
    """What the variants of a set share."""

    dataset: Name
    version: int | None = None
    split: Name | None = None
    gauges: Names = []
    metrics: Names = []
    repeats: int | None = Field(1, description="Left out or null, a recorded program gives all that it holds.")
    seed: int = 0
    limit: int | None = None
    sample: int | None = Field(None, description="Only this many cases, drawn by `seed`: the same for every program.")
    concurrency: int | None = None
    optimization_allowed: bool = False
    case_ids: Names = []

    def request_for(self, program: str, model: str | None = None) -> plans.EvaluationRequest:
        shared = {name: getattr(self, name) for name in Experiment.model_fields}
        request = plans.EvaluationRequest(program, model=model, **shared)
        return request if "repeats" in self.model_fields_set else replace(request, repeats=None)


class NewEvaluation(Experiment):
    """Without gauges or metrics, every free gauge that fits. Without `version`, the dataset's current one."""

    program: Name
    model: Name | None = Field(None, description="Run a prompt program on this provider/model in place of its own.")

    def request(self) -> plans.EvaluationRequest:
        return self.request_for(self.program, self.model)


class NewRescore(Capped):
    """With none named: the present versions of its free gauges, and every other free gauge that fits."""

    gauges: Names = []
    metrics: Names = []


FREE_GAUGES = NewRescore()


class EvaluationFilter(Shelved):
    program: str | None = None
    dataset: str | None = None
    split: str | None = None
    status: State | None = None
    scorings: bool = Field(False, description="List the scorings of past runs instead.")


class CaseRunFilter(Paging):
    only: CaseKind | None = Field(None, description="Such cases, with all their repeats.")
    gauge: str | None = Field(None, description="The gauge that `only` goes by, or * for any. Without it, the first.")
    search: str = Field("", max_length=1000, description="Text in the case, an output or an error.")
    expected: str | None = Field(None, description="A row of that gauge's confusion matrix.")
    label: str | None = Field(None, description="A column of that gauge's confusion matrix.")


@router.post("/evaluations", response={201: EvaluationDetails})
def start_evaluation(request: HttpRequest, body: NewEvaluation) -> EvaluationDetails:
    """Answers once it is queued. Workers do the rest."""
    return evaluation_details(actions.start(body.request()))


@router.post("/evaluations/plan", response=Estimate)
def plan_evaluation(request: HttpRequest, body: NewEvaluation) -> Estimate:
    """The runs and paid calls that the same body would start, with warnings and notes."""
    return plans.plan(body.request()).estimate()


@router.get("/evaluations", response=Page[EvaluationEntry])
def list_evaluations(request: HttpRequest, query: Query[EvaluationFilter]) -> Page[EvaluationEntry]:
    """Newest first."""
    shelf: Shelf = "archived" if query.archived else "scorings" if query.scorings else "current"
    listed = results.list_evaluations(shelf, **query.model_dump(include={"program", "dataset", "split", "status"}))
    return query.page(listed.map(results.evaluation_entry))


@router.get("/evaluations/{int:id}", response=EvaluationDetails)
def get_evaluation(
    request: HttpRequest, id: int, group_by: str | None = None, gauge: str | None = None
) -> EvaluationDetails:
    """As `evalsite show --json` prints it. `group_by` is a field such as meta.topic, output.FIELD or gauge.NAME.

    The worst group comes first: by `gauge`, or else by the evaluation's lead gauge.
    """
    return EvaluationResults(find_evaluation(id)).details(group_by, gauge)


@router.delete("/evaluations/{int:id}", response={204: None})
def delete_evaluation(request: HttpRequest, id: int, confirm: int | None = None) -> Status:
    """Removes it for good, with its runs and their scores. `confirm` must repeat the id."""
    evaluation = find_evaluation(id)
    if confirm != id:
        raise Refused(
            f"This removes evaluation {id} and its runs for good. To go on, add ?confirm={id}.", field="confirm"
        )
    deleting.delete_evaluation(evaluation)
    return Status(204, None)


@router.get("/evaluations/{int:id}/runs", response=Page[CaseRun])
def list_evaluation_runs(request: HttpRequest, id: int, query: Query[CaseRunFilter]) -> Page[CaseRun]:
    """The runs so far, in the dataset's order, with the observations of this evaluation's gauge versions."""
    found = EvaluationResults(find_evaluation(id))
    gauge = query.gauge or next(iter(found.gauges))
    return query.page(found.runs(query.only, gauge, query.search, expected=query.expected, label=query.label))


@router.get("/evaluations/{int:id}/findings", response=list[StuckGroup])
def list_findings(request: HttpRequest, id: int, group_by: str) -> list[StuckGroup]:
    """The groups whose score is stuck: for each gauge that a metric judges, among its worst groups."""
    return EvaluationResults(find_evaluation(id)).stuck_groups(group_by)


@router.post("/evaluations/{int:id}/cancel", response=EvaluationDetails)
def cancel_evaluation(request: HttpRequest, id: int) -> EvaluationDetails:
    """What has finished is kept, and it can be resumed. A set is cancelled whole."""
    actions.cancel(evaluation := find_evaluation(id))
    return evaluation_details(evaluation)


@router.post("/evaluations/{int:id}/resume", response=EvaluationDetails)
def resume_evaluation(request: HttpRequest, id: int, body: Resumption = AS_IT_WAS) -> EvaluationDetails:
    """`spend_cap` is the new total, which includes what is spent already. A set goes on whole."""
    actions.resume(evaluation := find_evaluation(id), spend_cap=body.spend_cap, remove_cap=body.remove_cap)
    return evaluation_details(evaluation)


@router.post("/evaluations/{int:id}/retry", response=EvaluationDetails)
def retry_errors(request: HttpRequest, id: int, body: Capped = SAME_CAP) -> EvaluationDetails:
    """Attempt its program errors and judge errors again."""
    actions.retry_errors(evaluation := find_evaluation(id), spend_cap=body.spend_cap)
    return evaluation_details(evaluation)


@router.post("/evaluations/{int:id}/rescore/plan", response=Estimate)
def plan_rescore(request: HttpRequest, id: int, body: NewRescore = FREE_GAUGES) -> Estimate:
    return plans.plan_rescore(find_evaluation(id), gauges=body.gauges, metrics=body.metrics).estimate()


@router.post("/evaluations/{int:id}/rescore", response={201: EvaluationDetails})
def rescore(request: HttpRequest, id: int, body: NewRescore = FREE_GAUGES) -> EvaluationDetails:
    """A new evaluation that judges this one's stored outputs, and calls no program."""
    return evaluation_details(actions.rescore(find_evaluation(id), **vars(body)))


@router.post("/evaluations/{int:id}/rescore/edition", response={201: EvaluationDetails})
def rescore_in_new_edition(request: HttpRequest, id: int, body: Capped = SAME_CAP) -> EvaluationDetails:
    """Declare the metric versions that its `editions` offer, and rescore it by them."""
    return evaluation_details(editions.rescore_in_new_edition(find_evaluation(id), spend_cap=body.spend_cap))


@router.post("/evaluations/{int:id}/baseline", response=BaselineEntry)
def set_baseline(request: HttpRequest, id: int) -> BaselineEntry:
    """Make it the baseline of its dataset and split."""
    return actions.set_baseline(find_evaluation(id))


@router.get("/baselines", response=Page[BaselineEntry])
def list_baselines(request: HttpRequest, query: Query[Paging]) -> Page[BaselineEntry]:
    return query.page(results.list_baselines())


@router.post("/evaluations/{int:id}/archive", response=EvaluationDetails)
def archive_evaluation(request: HttpRequest, id: int, archived: bool = True) -> EvaluationDetails:
    """Take it out of the lists, or with `archived=false` put it back."""
    actions.set_archived(evaluation := find_evaluation(id), archived)
    return evaluation_details(evaluation)


@router.get("/evaluations/{int:id}/export", openapi_extra=file_in(*exports.FORMATS))
def export_evaluation(
    request: HttpRequest, id: int, format: str = "jsonl", group_by: str | None = None, gauge: str | None = None
) -> StreamingHttpResponse:
    """`format` is jsonl, csv, html or bundle. In html, `group_by` adds groups and `gauge` is the one to go by."""
    return download(exports.export_evaluation(find_evaluation(id), format, group_by=group_by, gauge=gauge))


@router.post("/bundles", response={201: EvaluationDetails})
def import_bundle(request: HttpRequest, file: File[UploadedFile]) -> EvaluationDetails:
    """Another workspace's evaluation, to compare with. One that is here already is not stored again."""
    with on_disk(file.chunks()) as path, blaming("file"):
        return evaluation_details(bundles.import_bundle(path, file.name))
