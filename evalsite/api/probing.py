"""Putting a judge to the test. No score from these routes is stored."""

from typing import Any

from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from evalsite.api import shapes
from evalsite.api.bodies import Body, Name
from evalsite.api.errors import blaming
from evalsite.api.gauges import GaugeText
from gauges.core.decision import Judgment
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.record import MissingPath, Record
from gauges.metric_versions import find_metric
from gauges.runtime import metric_judge, with_judge
from runs.actions import trials
from runs.actions.audits import MOST_CASES, audit_subject
from runs.actions.sync import require_sync
from runs.results.runs import find_run

router = Router(tags=["trying and auditing"])


class Fact(Body):
    name: str
    key: Any = None
    value: Any


class MadeUp(Body):
    """The record that a judge gets."""

    scenario: Name | None = None
    input: Any = None
    output: Any
    reference: Any = None
    meta: Any = None
    facts: list[Fact] = []

    def record(self) -> Record:
        return Record(**self.model_dump())


class Trial(GaugeText):
    """Give a stored `run` or a made-up `record`."""

    run: int | Name | None = None
    record: MadeUp | None = None


class AuditRequest(Body):
    """A metric knows its paths. For an exec gauge, `candidate`, `source` and `reference` name them."""

    subject: Name = Field(description="A gauge, or a metric version as NAME@VERSION.")
    dataset: Name
    split: Name | None = None
    candidate: Name | None = None
    source: Name | None = None
    reference: Name | None = None
    limit: int = MOST_CASES


class AuditFinding(shapes.Shape):
    kind: str
    probe: str
    text: str
    cases: list[str]
    score: float


class Audit(shapes.Shape):
    findings: list[AuditFinding]
    probes: dict[str, float] = Field(description="Each probe's mean score.")
    summary: str
    cases: int
    notes: list[str]


def _tried_json(judgment: Judgment) -> JSON:
    stated = {key: getattr(judgment, key) for key in ("score", "ok", "reason", "decision", "evidence", "spend")}
    return stated | {"status": judgment.status.label, "components": (judgment.decision or {}).get("components")}


@router.post("/try", response=shapes.Judgment)
def try_gauge(request: HttpRequest, body: Trial) -> JSON:
    """Judge one run with a gauge that is not saved. A model judge makes one call."""
    if (body.run is None) == (body.record is None):
        raise Refused("Give either run or record.", field="run")
    subject = body.record.record() if body.record else find_run(str(body.run))
    with blaming("text"):
        return _tried_json(trials.try_gauge(body.spec(), subject, body.uploads()))


@router.post("/metrics/{key}/try", response=shapes.Judgment)
def try_metric(request: HttpRequest, key: str, body: MadeUp) -> JSON:
    """Score a text of your own. No model is called, so a semantic factor is left out."""
    try:
        return _tried_json(with_judge(*metric_judge(find_metric(key)), lambda judge: judge(body.record())))
    except MissingPath as missing:
        raise Refused(f"{key} reads {missing.path}, which the body lacks.", field=missing.path) from None


@router.post("/audit", response=Audit)
def audit(request: HttpRequest, body: AuditRequest) -> JSON:
    """As `evalsite audit --json` prints it."""
    require_sync()
    return audit_subject(body.subject, **body.model_dump(exclude={"subject"})).to_json()
