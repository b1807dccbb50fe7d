"""Runs: sending live ones, and reading all of them."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api import shapes
from evalsite.api.bodies import read_json
from evalsite.api.errors import TooLarge
from evalsite.api.paging import Page, Paging
from evalsite.api.scopes import ScopeQuery
from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.results import run_search
from runs.results.arrays.snapshot import Snapshot
from runs.results.run_search import Result
from runs.results.runs import find_run, latest_observations, observation_json, show_runs
from runs.work.wake import wake_live

MOST_RUNS = 10_000

router = Router(tags=["runs"])


class Stored(shapes.Shape):
    """`ids` and `duplicate` have an entry for each run that was sent, in order."""

    ids: list[int]
    duplicate: list[bool]
    stored: int


class Evidence(shapes.Shape):
    log: str
    record: dict[str, Any]
    observations: dict[str, shapes.Judgment]


class RunQuery(ScopeQuery, Paging):
    gauge: str | None = Field(None, description="Without `result`, the runs that its current version has judged.")
    result: Result | None = Field(None, description="By `gauge`, or without one by any gauge but the built-in ones.")
    search: str = Field("", max_length=1000, description="Text in the scenario, id, input, error or start of output.")
    stretch: int = Field(0, ge=0, le=2**31, description="Which stretch of the runs to search, from the newest.")


class Runs(Page[shapes.Run]):
    unsearched: int = Field(description="The older runs that `search` did not reach. The next `stretch` goes on.")


def _one_or_many() -> JSON:
    one = LiveRun.model_json_schema()
    schema = {"anyOf": [one, {"type": "array", "items": one, "maxItems": MOST_RUNS}]}
    example = {"program": "triage", "scenario": "T-1", "input": {"title": "No login"}, "output": {"priority": "high"}}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}}


@router.post("/runs", response=Stored, openapi_extra=_one_or_many())
def send_runs(request: HttpRequest) -> JSON:
    """One live run or a list. All are stored before the answer, or none is. Workers then score them."""
    found = ingest(_live_runs(read_json(request)))
    if found.fresh:
        wake_live()
    first = {id: index for index, id in reversed(list(enumerate(found.ids)))}
    new = {first[id] for id in found.fresh}
    return {"ids": found.ids, "duplicate": [index not in new for index in range(len(found.ids))], "stored": len(new)}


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


@router.get("/runs", response=Runs)
def list_runs(request: HttpRequest, query: Query[RunQuery]) -> JSON:
    """The latest start first."""
    result = query.result or ""
    wanted = run_search.RunFilter(
        query.scope(), run_search.deciding_gauges(query.gauge, result), result, query.search, query.stretch
    )
    listed = run_search.list_runs(Snapshot(), wanted)
    return query.page(listed.ids, _runs_json) | {"unsearched": listed.older}


def _runs_json(ids: list[int]) -> list[JSON]:
    runs = Run.objects.select_related("program_version__program", "case").defer("log").in_bulk(ids)
    return show_runs([runs[id] for id in ids if id in runs])


@router.get("/runs/{run}", response=shapes.Run)
def get_run(request: HttpRequest, run: str) -> JSON:
    """By its number, or by the id that its sender gave it."""
    return show_runs([find_run(run)])[0]


@router.get("/runs/{run}/evidence", response=Evidence)
def get_run_evidence(request: HttpRequest, run: str) -> JSON:
    """What the program printed, the record that judges got, and each judge's whole answer."""
    found = find_run(run)
    observations = {
        name: observation_json(judged)
        | {"decision": judged.decision, "evidence": judged.evidence or {}, "spend": judged.spend}
        for name, judged in latest_observations([found.pk])[found.pk].items()
    }
    return {"log": found.log, "record": found.record().to_json(), "observations": observations}
