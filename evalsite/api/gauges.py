"""Gauges: their readings and versions, declaring them, and sending past runs to one."""

from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import Base64Bytes, Field, StrictInt

from evalsite.api.bodies import Body, Capped, Defect, Id, MadeUpRecord, Name, Names, Text
from evalsite.api.errors import OPEN_PREFIX, blaming
from evalsite.api.queries import Page, Paging, ScopeQuery, WhereQuery
from gauges.core import language
from gauges.core.errors import Refused
from gauges.core.gauge import Bar, GaugeSpec
from gauges.core.metrics.common import COMMON_CHECKS
from gauges.core.selection import META
from runs.actions import gauges as actions
from runs.actions import trials
from runs.actions.common_checks import declare_common_gauge
from runs.actions.evaluations import score_runs
from runs.actions.metrics import record_defect
from runs.actions.plans import JudgingPlan, plan_scoring
from runs.actions.sampling import NothingToScore, gauge_to_sample, plan_sample, score_sample
from runs.results import gauges as results
from runs.results.estimates import Estimate
from runs.results.evaluation_results import EvaluationDetails, evaluation_details
from runs.results.gauges import GaugeEntry, GaugeReading, GaugeVersionEntry, find_gauge, gauge_entry
from runs.results.run_details import JudgmentDetails, judgment_details
from runs.results.runs import find_run

router = Router(tags=["gauges"])


class GaugeText(Body):
    """With neither `files` nor `binary_files`, a gauge keeps the files that it was given before."""

    text: Text = Field(examples=['gauge short {\n  judge via exec "python3 short.py"\n}'])
    files: dict[Name, Text] | None = Field(None, description="Scripts or labels, by the names that the text uses.")
    binary_files: dict[Name, Base64Bytes] | None = Field(None, description="The same in base64, as for a workbook.")

    def spec(self) -> GaugeSpec:
        declared = language.parse(self.text, "text")
        if len(declared) != 1:
            raise Refused(f"The text must declare one gauge, and it declares {len(declared)}.")
        return declared[0].spec

    def uploads(self) -> dict[str, bytes] | None:
        if self.files is None and self.binary_files is None:
            return None
        return {name: text.encode() for name, text in (self.files or {}).items()} | (self.binary_files or {})


class NewBar(Body):
    statistic: str = Field(
        "P",
        pattern=r"^(P|mean|macro_f1|p[0-9]{1,2}|pass[\^@][0-9]{1,3})$",
        description="P is the share that passes, pass^4 the chance that all of 4 repeats do, and pass@4 that any does.",
    )
    side: Literal["at least", "at most"] = "at least"
    threshold: float


class NewCheck(Body):
    name: Name
    check: Annotated[Name, Field(json_schema_extra={"enum": list(COMMON_CHECKS)})]
    candidate: Name = "output"
    reference: Name | None = Field(None, examples=["reference.answer"])
    bar: NewBar | None = None
    programs: Names = []
    datasets: Names = []


class PastRuns(ScopeQuery, Capped):
    runs: list[Id] | None = Field(None, description="Without it, all the runs that the other keys allow.")
    sample: StrictInt | None = Field(None, description="Only so many random live runs, counting those that it judged.")

    def plan(self, name: str) -> JudgingPlan:
        if self.sample is not None:
            return plan_sample(
                gauge_to_sample(name, named_runs=self.runs is not None), self.sample, self.scope()
            ).judging
        return plan_scoring(name, run_ids=self.runs, scope=self.scope)


class ReadingsQuery(WhereQuery):
    program: str | None = None


class VersionFilter(ScopeQuery, Paging):
    pass


class TryRequest(GaugeText):
    """Give a stored `run` or a made-up `record`."""

    run: int | Name | None = None
    record: MadeUpRecord | None = None


@router.get("/gauges", response=dict[str, GaugeReading], openapi_extra={OPEN_PREFIX: META})
def read_gauges(request: HttpRequest, query: Query[ReadingsQuery]) -> dict[str, GaugeReading]:
    """Each gauge's reading and standings, by name, as `evalsite gauges --json` prints it."""
    return results.gauge_readings(query.program, query.scope_in(request))


@router.post("/gauges", response={201: GaugeEntry})
def declare_gauge(request: HttpRequest, body: GaugeText) -> GaugeEntry:
    """A gauge of that name that was declared here before gets a new version. `exec_allow` governs its command."""
    with blaming("text"):
        return gauge_entry(actions.declare_gauge(body.spec(), body.uploads()))


@router.post("/checks", response={201: GaugeEntry})
def declare_check(request: HttpRequest, body: NewCheck) -> GaugeEntry:
    """A gauge from a common check, which needs no script."""
    bar = Bar(**vars(body.bar), field="ok" if body.bar.statistic == "P" else None) if body.bar else None
    with blaming("check"):
        return gauge_entry(declare_common_gauge(**body.model_dump(exclude={"bar"}), bar=bar))


@router.post("/try", response=JudgmentDetails)
def try_gauge(request: HttpRequest, body: TryRequest) -> JudgmentDetails:
    """Judge one run with a gauge that is not saved. A model judge makes one call, and no score is stored."""
    if (body.run is None) == (body.record is None):
        raise Refused("Give either run or record.", field="run")
    subject = body.record.record() if body.record else find_run(str(body.run))
    with blaming("text"):
        return judgment_details(trials.try_gauge(body.spec(), subject, body.uploads()))


@router.get("/gauges/{name}", response=GaugeEntry, openapi_extra={OPEN_PREFIX: META})
def get_gauge(request: HttpRequest, name: str, query: Query[WhereQuery]) -> GaugeEntry:
    return gauge_entry(find_gauge(name, "gauge"), query.scope_in(request))


@router.get("/gauges/{name}/versions", response=Page[GaugeVersionEntry])
def list_gauge_versions(request: HttpRequest, name: str, query: Query[VersionFilter]) -> Page[GaugeVersionEntry]:
    """Newest first, each with the reading of its own scores."""
    return query.page(results.list_gauge_versions(find_gauge(name, "gauge"), query.scope()))


@router.post("/gauges/{name}/score/plan", response=Estimate)
def plan_scoring_of_past_runs(request: HttpRequest, name: str, body: PastRuns) -> Estimate:
    return body.plan(name).estimate()


@router.post("/gauges/{name}/score", response={201: EvaluationDetails, 200: NothingToScore})
def score_past_runs(request: HttpRequest, name: str, body: PastRuns) -> Status:
    """Queues the runs that it has not judged. Read and steer the work under /evaluations, by the id in the answer.

    A `sample` with nothing left to judge is no error: the answer is 200, with a null id.
    """
    if body.sample is None:
        return Status(201, evaluation_details(score_runs(body.plan(name), spend_cap=body.spend_cap)))
    gauge = gauge_to_sample(name, named_runs=body.runs is not None)
    scoring = score_sample(gauge, body.sample, body.scope(), spend_cap=body.spend_cap)
    return Status(200, scoring) if isinstance(scoring, NothingToScore) else Status(201, evaluation_details(scoring))


@router.post("/gauges/{name}/defects", response={201: GaugeEntry})
def note_gauge_defect(request: HttpRequest, name: str, body: Defect) -> GaugeEntry:
    record_defect(gauge := find_gauge(name, "gauge"), body.text)
    return gauge_entry(gauge)


@router.post("/gauges/{name}/archive", response=GaugeEntry)
def archive_gauge(request: HttpRequest, name: str) -> GaugeEntry:
    """Its scores are kept, and declaring it again brings it back. A built-in gauge only loses its bar."""
    actions.archive_gauge(find_gauge(name, "gauge"))
    return gauge_entry(find_gauge(name))
