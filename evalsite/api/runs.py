"""Runs: sending live ones, and reading all of them."""

from dataclasses import dataclass
from typing import Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import read_json
from evalsite.api.errors import OPEN_PREFIX, TooLarge
from evalsite.api.queries import Page, Paging, WhereQuery
from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, fields_of
from gauges.core.selection import META
from runs.actions import runs as actions
from runs.actions.runs import SentRuns
from runs.live.live_run import LiveRun
from runs.results.beside import RunPair, runs_beside
from runs.results.case_table import Order
from runs.results.live_groups import LiveGroupDetails, LiveGroups
from runs.results.run_details import RunEvidence, run_evidence
from runs.results.run_search import Result, RunFilter, search_runs
from runs.results.runs import RunEntry, WholeRun, find_run, whole_run

MOST_RUNS = 10_000

router = Router(tags=["runs"])


class RunQuery(WhereQuery, Paging):
    lacks: str = Field("", max_length=1000, description="The runs with nothing, or null, at this path.")
    gauge: str | None = Field(None, description="Without `result`, the runs that its current version has judged.")
    result: Result | None = Field(None, description="By `gauge`, or else by all gauges but the built-in ones.")
    picked: bool = Field(True, description="False leaves out the runs that `gauge` judged only as hand-picked ones.")
    tool: str = Field("", max_length=1000, description="The runs that called this tool.")
    step: Literal["failed"] | None = Field(None, description="The runs in which a step failed; with `tool`, its call.")
    search: str = Field("", max_length=1000, description="Text in the scenario, id, input, output or error.")
    stretch: int = Field(0, ge=0, le=2**31, description="Which stretch of the runs to search, from the newest.")


class GroupQuery(WhereQuery, Paging):
    provenance: Literal["live"] | None = None
    group_by: str = Field(
        min_length=1, max_length=1000, description="A field such as meta.region, model, or day in UTC."
    )
    gauge: str = Field("", description="Only this gauge. Without it all, in the order of the lead one.")
    sort: Order = "worst"


def _one_or_many() -> JSON:
    one = LiveRun.model_json_schema()
    schema = {"anyOf": [one, {"type": "array", "items": one, "maxItems": MOST_RUNS}]}
    example = {"program": "triage", "scenario": "T-1", "input": {"title": "No login"}, "output": {"priority": "high"}}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}}


@dataclass(frozen=True)
class RunPage(Page[RunEntry]):
    """`unsearched` counts the older runs that `search` left once it had its matches. The next `stretch` goes on."""

    items: list[RunEntry]
    unsearched: int


@router.post("/runs", response=SentRuns, openapi_extra=_one_or_many())
def send_runs(request: HttpRequest) -> SentRuns:
    """One live run or a list. All are stored before the answer, or none is. Workers then score them."""
    return actions.send_runs(_live_runs(read_json(request)))


@router.get("/runs", response=RunPage, openapi_extra={OPEN_PREFIX: META})
def list_runs(request: HttpRequest, query: Query[RunQuery]) -> RunPage:
    """The latest start first. Each `meta.NAME=VALUE` keeps the runs whose meta has that value."""
    wanted = RunFilter(
        query.scope_in(request),
        query.gauge or "",
        query.result or "",
        query.search,
        query.stretch,
        picked=query.picked,
        tool=query.tool,
        failed_step=query.step == "failed",
        lacks=query.lacks,
    )
    found = search_runs(wanted)
    return RunPage(**fields_of(query.page(found.entries())), unsearched=found.older)


@router.get("/groups", response=LiveGroupDetails, openapi_extra={OPEN_PREFIX: META})
def group_live_runs(request: HttpRequest, query: Query[GroupQuery]) -> LiveGroupDetails:
    """Live runs group by group, as `evalsite runs --group-by PATH --json` prints them."""
    scope = query.scope_in(request)
    return LiveGroups(scope, query.group_by, query.gauge, query.sort).details(query.offset, query.limit)


@router.get("/runs/{run}", response=WholeRun)
def get_run(request: HttpRequest, run: str) -> WholeRun:
    """By its number, or by the id that its sender gave it."""
    return whole_run(find_run(run))


@router.get("/runs/{run}/evidence", response=RunEvidence)
def get_run_evidence(request: HttpRequest, run: str) -> RunEvidence:
    """What the program printed, the record that judges got, and each judge's whole answer."""
    return run_evidence(find_run(run))


@router.get("/runs/{run}/beside/{other}", response=RunPair)
def get_runs_beside(request: HttpRequest, run: str, other: str, skip: Query[list[str]] = []) -> RunPair:  # noqa: B006
    """The tool calls of two runs, and the first at which they part. Each `skip` names a tool to pass over."""
    return runs_beside(find_run(run), find_run(other), skip)


def _live_runs(body: JSON) -> list[LiveRun]:
    if not isinstance(body, list):
        return [_live_run(body, "The run", None)]
    if len(body) > MOST_RUNS:
        raise TooLarge(f"That is {len(body):,} runs, and one request holds at most {MOST_RUNS:,}.")
    return [_live_run(item, f"The run at index {index}", str(index)) for index, item in enumerate(body)]


def _live_run(stated: JSON, where: str, index: str | None) -> LiveRun:
    try:
        return validate(LiveRun, stated, where)
    except Refused as refusal:
        refusal.field = ".".join(filter(None, [index, refusal.field])) or "body"
        raise
