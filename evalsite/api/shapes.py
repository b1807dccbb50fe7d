"""The answers that several nouns share. They are the JSON that the commands print."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gauges.core.jsontext import JSON
from gauges.core.stats.bars import BarState
from gauges.core.stats.comparison import Verdict
from gauges.models import Gauge
from runs.results import estimates

Interval = Annotated[list[float], Field(min_length=2, max_length=2)] | None
State = Literal["queued", "running", "paused", "finished", "cancelled", "failed"]


class Shape(BaseModel):
    """A key that the domain layer adds is passed on, whether or not it is described here."""

    model_config = ConfigDict(extra="allow", json_schema_extra=lambda schema: schema.pop("additionalProperties"))


class Error(Shape):
    error: str
    field: str | None


class Bar(Shape):
    text: str
    value: float | None
    state: BarState
    interval: Interval
    more_needed: int | None
    explanation: str


class Reading(Shape):
    version: str
    n: int = Field(description="The runs that have a score: live + regen.")
    live: int
    regen: int
    mean: float | None
    interval: Interval
    passes: int | None
    p50: float | None
    p90: float | None
    program_errors: int
    judge_errors: int
    skipped: int
    ineligible: int
    pending: int
    total: int
    cases: int
    lower_is_better: bool
    bar: Bar | None
    by_provenance: "dict[str, Reading] | None"


class Difference(Shape):
    verdict: Verdict
    delta: float | None = Field(description="Candidate minus baseline.")
    interval: Interval
    p_value: float | None
    p_better: float | None
    pairs: int
    wins: int
    losses: int
    ties: int
    drift_measured: bool
    baseline_mean: float | None
    candidate_mean: float | None
    notes: list[str]


class Observation(Shape):
    status: Literal["scored", "program_error", "judge_error", "skipped"]
    score: float | None
    ok: bool | None
    components: Any
    reason: str


class Judgment(Observation):
    decision: dict[str, Any] | None
    evidence: dict[str, Any] = Field(description="Such as the judge's stdout and stderr, or its prompt and reply.")
    spend: float | None


class RunContent(Shape):
    id: int
    status: Literal["completed", "failed"]
    input: Any
    output: Any
    facts: list[Any]
    reference: Any
    meta: Any
    model: str | None
    usage: dict[str, int | None] | None
    spend: float | None
    latency_ms: float | None
    eligible: bool
    error: str | None
    started_at: str
    observations: dict[str, Observation]


class Run(RunContent):
    external_id: str | None = Field(description="The id that the run's sender gave it.")
    program: str
    program_version: int
    provenance: Literal["live", "regen"]
    scenario: str | None


class EvaluationEntry(Shape):
    """A scoring of past runs has no program and no dataset."""

    id: int
    status: State
    program: str | None
    program_version: int | None
    dataset: str | None
    dataset_version: int | None
    split: str | None
    done: int
    total: int
    created_at: str


class Group(Shape):
    value: Any
    cases: int
    gauges: dict[str, Reading]


class Evaluation(EvaluationEntry):
    reason: str = Field(description="Why it paused or failed.")
    cases: int
    repeats: int
    rescore_of: int | None
    spend: dict[str, float | None]
    protocol: dict[str, Any]
    observed: dict[str, Any]
    warnings: list[str]
    gauges: dict[str, Reading]
    groups: list[Group]


class Charge(Shape):
    who: str
    model: str | None
    calls: int
    usd: float | None
    basis: str


class Estimate(Shape):
    runs: int
    gauges: list[str]
    calls: int = Field(description="Calls to models, by the program and by judges.")
    usd: float | None
    needs_cap: bool
    charges: list[Charge]


def estimate_json(estimate: estimates.Estimate, runs: int, gauges: list[Gauge]) -> JSON:
    totals = {"calls": estimate.calls, "usd": estimate.usd, "needs_cap": estimate.needs_cap}
    charges = [vars(charge) for charge in estimate.charges]
    return {"runs": runs, "gauges": [gauge.name for gauge in gauges], "charges": charges} | totals
