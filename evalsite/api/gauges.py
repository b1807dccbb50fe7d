"""Gauges: their readings and versions, declaring them, and sending past runs to one."""

from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Base64Bytes, Field

from evalsite.api import shapes
from evalsite.api.bodies import Body, Capped, Defect, Id, Name, Names, Text
from evalsite.api.errors import blaming
from evalsite.api.paging import Page, Paging
from evalsite.api.scopes import ScopeQuery
from gauges import gauge_versions, models
from gauges.core import language
from gauges.core.errors import Refused
from gauges.core.gauge import Bar, GaugeSpec
from gauges.core.jsontext import JSON
from gauges.core.metrics.common import COMMON_CHECKS
from gauges.metric_versions import defects_of, note_defect
from runs.actions import gauges
from runs.actions.common_checks import declare_common_gauge
from runs.actions.evaluations import score_runs
from runs.actions.plans import JudgingPlan, plan_scoring
from runs.actions.sync import require_sync
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import show
from runs.results.gauges import gauge_reading, gauge_readings
from runs.results.scopes import EVERYTHING, RunScope

router = Router(tags=["gauges"])


class GaugeVersion(shapes.Shape):
    number: int
    fingerprint: str
    text: str
    kind: str
    paid: bool
    files: list[str]
    known_defects: list[str]
    created_at: str
    reading: shapes.Reading


class Gauge(shapes.Shape):
    name: str
    owner: models.Owner
    file: str | None
    archived: bool
    current: GaugeVersion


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
    statistic: str = Field("P", pattern=r"^(P|mean|p[0-9]{1,2})$", description="P is the share that passes.")
    side: Literal["at least", "at most"] = "at least"
    threshold: float


class NewCheck(Body):
    name: Name
    check: Annotated[Name, Field(json_schema_extra={"enum": list(COMMON_CHECKS)})]
    candidate: Name = "output"
    reference: Name | None = Field(None, examples=["reference.answer"])
    bar: NewBar | None = None
    programs: Names = []


class PastRuns(ScopeQuery, Capped):
    runs: list[Id] | None = Field(None, description="Without it, all the runs that the other keys allow.")

    def plan(self, name: str) -> JudgingPlan:
        require_sync()
        return plan_scoring(find_gauge(name), run_ids=self.runs, scope=self.scope())


class VersionFilter(ScopeQuery, Paging):
    pass


def find_gauge(name: str) -> models.Gauge:
    return gauge_versions.find_gauge(name, "gauge")


def _version_json(gauge: models.Gauge, version: models.GaugeVersion, snapshot: Snapshot, scope: RunScope) -> JSON:
    return {key: getattr(version, key) for key in ("number", "fingerprint", "kind", "paid")} | {
        "text": language.render(gauge.spec if version.pk == gauge.current_id else version.spec),
        "files": list(version.files),
        "known_defects": [defect.text for defect in defects_of(version)],
        "created_at": version.created_at.isoformat(),
        "reading": gauge_reading(snapshot, gauge, scope, version).to_json(),
    }


def _gauge_json(gauge: models.Gauge, scope: RunScope = EVERYTHING) -> JSON:
    stated = {"name": gauge.name, "owner": gauge.owner, "file": gauge.file or None, "archived": gauge.archived}
    return stated | {"current": _version_json(gauge, gauge.version, Snapshot(), scope)}


@router.get("/gauges", response=dict[str, shapes.Reading])
def read_gauges(request: HttpRequest, program: str | None = None) -> JSON:
    """Each gauge's reading, by name, as `evalsite gauges --json` prints it."""
    return {name: reading.to_json() for name, reading in gauge_readings(program).items()}


@router.post("/gauges", response={201: Gauge})
def declare_gauge(request: HttpRequest, body: GaugeText) -> JSON:
    """A gauge of that name that was declared here before gets a new version. `exec_allow` governs its command."""
    with blaming("text"):
        return _gauge_json(gauges.declare_gauge(body.spec(), body.uploads()))


@router.post("/checks", response={201: Gauge})
def declare_check(request: HttpRequest, body: NewCheck) -> JSON:
    """A gauge from a common check, which needs no script."""
    bar = Bar(**vars(body.bar), field="ok" if body.bar.statistic == "P" else None) if body.bar else None
    with blaming("check"):
        return _gauge_json(declare_common_gauge(**body.model_dump(exclude={"bar"}), bar=bar))


@router.get("/gauges/{name}", response=Gauge)
def get_gauge(request: HttpRequest, name: str, query: Query[ScopeQuery]) -> JSON:
    return _gauge_json(find_gauge(name), query.scope())


@router.get("/gauges/{name}/versions", response=Page[GaugeVersion])
def list_gauge_versions(request: HttpRequest, name: str, query: Query[VersionFilter]) -> JSON:
    """Newest first, each with the reading of its own scores."""
    gauge, snapshot, scope = find_gauge(name), Snapshot(), query.scope()
    versions = gauge.versions.order_by("-number")
    return query.each(versions, lambda version: _version_json(gauge, version, snapshot, scope))


@router.post("/gauges/{name}/score/plan", response=shapes.Estimate)
def plan_scoring_of_past_runs(request: HttpRequest, name: str, body: PastRuns) -> JSON:
    planned = body.plan(name)
    return shapes.estimate_json(planned.estimate(), len(planned.run_ids), planned.gauges)


@router.post("/gauges/{name}/score", response={201: shapes.Evaluation})
def score_past_runs(request: HttpRequest, name: str, body: PastRuns) -> JSON:
    """Queues the runs that it has not judged. Read and steer the work under /evaluations, by the id in the answer."""
    return show(score_runs(body.plan(name), spend_cap=body.spend_cap))


@router.post("/gauges/{name}/defects", response={201: Gauge})
def note_gauge_defect(request: HttpRequest, name: str, body: Defect) -> JSON:
    note_defect(find_gauge(name).version, body.text)
    return _gauge_json(find_gauge(name))


@router.post("/gauges/{name}/archive", response=Gauge)
def archive_gauge(request: HttpRequest, name: str) -> JSON:
    """Its scores are kept, and declaring it again brings it back. A built-in gauge only loses its bar."""
    gauges.archive_gauge(find_gauge(name))
    return _gauge_json(find_gauge(name))
