"""Runs with their observations: whole, or as the rows of a list."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeVar

from django.db.models import F, QuerySet
from django.db.models.functions import Substr

from gauges.core.conversations import turns_of
from gauges.core.decision import Status, StatusLabel
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, fields_of, storable
from gauges.core.passing import passed
from gauges.core.steps import Step
from gauges.core.usage import Usage
from runs.evidence.excerpts import input_excerpt
from runs.evidence.hiding import is_hidden
from runs.evidence.masking import stored_forms
from runs.models import Observation, Run, RunTool
from runs.results.texts import previews
from runs.results.verdicts import note_passes, where_true_fails

T = TypeVar("T")
INPUT_LENGTH = 140


@dataclass(frozen=True)
class ObservationEntry:
    status: StatusLabel
    score: float | None
    ok: bool | None
    components: JSON
    reason: str


@dataclass(frozen=True)
class RunContent:
    status: Literal["completed", "failed"]
    input: JSON
    output: JSON
    facts: list[JSON]
    reference: JSON
    meta: JSON
    thinking: str | None
    model: str | None
    served_model: str | None
    usage: Usage | None
    spend: float | None
    latency_ms: float | None
    eligible: bool
    error: str | None
    started_at: datetime
    observations: dict[str, ObservationEntry]


@dataclass(frozen=True)
class _Origin:
    id: int
    external_id: str | None
    program: str
    program_version: int
    provenance: Literal["live", "regen"]
    scenario: str | None


@dataclass(frozen=True)
class RunEntry(RunContent, _Origin):
    """A run by itself, outside any evaluation. `external_id` is the id that its sender gave it.

    One that is `expired` has lost its content to retention, and keeps its scores.
    """

    expired: bool


@dataclass(frozen=True)
class WholeRun(RunEntry):
    steps: list[Step]


@dataclass(frozen=True)
class _Slot:
    id: int
    case: str | None
    repeat: int


@dataclass(frozen=True)
class CaseRun(RunContent, _Slot):
    """A run of an evaluation, with the observations of that evaluation's gauge versions."""


@dataclass(frozen=True)
class RunScore:
    """`version` is the number of the gauge version that gave it."""

    status: str
    score: float | None
    passed: bool | None
    version: int
    is_current: bool
    is_archived: bool


@dataclass(frozen=True)
class RunRow:
    """Its texts are cut to a line."""

    id: int
    live: bool
    failed: bool
    eligible: bool
    started_at: datetime
    scenario: str | None
    program: str
    version: int
    input: str
    excerpt: str
    error: str
    scores: dict[str, RunScore]
    step_failed: bool


def find_run(id: int | str) -> Run:
    """By its number here, or else by the id that its sender gave it."""
    runs = Run.objects.select_related("program_version__program", "case__version__dataset", "stated")
    text = storable(str(id))
    numbered = runs.filter(pk=text).first() if text.isascii() and text.isdigit() and len(text) < 19 else None
    if numbered and not is_hidden(numbered.pk):
        return numbered
    if (found := runs.filter(external_id__in=stored_forms(text)).first()) and not is_hidden(found.pk):
        return found
    raise NotFound(f"There is no run {text}.", field="run")


def latest_observations(
    run_ids: Iterable[int], version_ids: Collection[int] | None = None
) -> dict[int, dict[str, Observation]]:
    """By run and gauge name: the latest attempt by the gauge's current version, or else by its newest that has one."""
    query = _attempts(run_ids)
    if version_ids is not None:
        query = query.filter(gauge_version__in=version_ids)
    return _latest((each.run_id, each.gauge, each.gauge_version_id == each.current, each) for each in query)


def latest_verdicts(run_id: int, version_ids: Collection[int] | None = None) -> dict[str, Observation]:
    """One run's latest observations, each with its `passed`."""
    found = latest_observations([run_id], version_ids)[run_id]
    note_passes(found.values())
    return found


def _latest_scores(run_ids: list[int]) -> dict[int, dict[str, RunScore]]:
    """Like `latest_observations`, without their long columns."""
    rows = _attempts(run_ids).values_list(
        *("run_id", "gauge", "gauge_version_id", "current", "status", "score", "ok"),
        *("gauge_version__number", "gauge_version__gauge__archived"),
    )
    turned = where_true_fails(version for _, _, version, *_ in rows)
    return _latest(
        (
            run,
            gauge,
            version == current,
            RunScore(
                Status(status).label,
                score,
                passed(status, ok, true_fails=version in turned),
                number,
                version == current,
                archived,
            ),
        )
        for run, gauge, version, current, status, score, ok, number, archived in rows
    )


def _attempts(run_ids: Iterable[int]) -> QuerySet:
    query = Observation.objects.filter(run__in=list(run_ids)).order_by("gauge_version", "attempt")
    return query.annotate(gauge=F("gauge_version__gauge__name"), current=F("gauge_version__gauge__current"))


def _latest(attempts: Iterable[tuple[int, str, bool, T]]) -> dict[int, dict[str, T]]:
    """From each attempt's run, its gauge's name and whether its version is current, the oldest first."""
    found: dict[int, dict[str, T]] = defaultdict(dict)
    by_current = set()
    for run, gauge, is_current, attempt in attempts:
        if is_current:
            by_current.add((run, gauge))
        if is_current or (run, gauge) not in by_current:
            found[run][gauge] = attempt
    return found


def observation_entry(observation: Observation) -> ObservationEntry:
    components = (observation.decision or {}).get("components")
    return ObservationEntry(observation.outcome, observation.score, observation.ok, components, observation.reason)


def run_content(run: Run, observations: dict[str, Observation]) -> RunContent:
    record = run.record(steps=False)
    return RunContent(
        status=run.status,
        input=record.input,
        output=run.output,
        facts=run.facts,
        reference=record.reference,
        meta=record.meta,
        thinking=run.thinking,
        model=run.model,
        served_model=run.served_model,
        usage=run.usage,
        spend=run.spend,
        latency_ms=run.latency_ms,
        eligible=run.eligible,
        error=run.error or None,
        started_at=run.started_at,
        observations={name: observation_entry(observation) for name, observation in observations.items()},
    )


def whole_run(run: Run) -> WholeRun:
    return WholeRun(**fields_of(run_entries([run.pk])[0]), steps=run.record().steps)


def run_entries(ids: list[int]) -> list[RunEntry]:
    runs = Run.objects.select_related("program_version__program", "case").defer("log").in_bulk(ids)
    observations = latest_observations(ids)
    return [
        RunEntry(
            id=run.pk,
            external_id=run.external_id,
            program=run.program_version.program.name,
            program_version=run.program_version.number,
            provenance=run.provenance,
            scenario=run.scenario,
            expired=run.record(steps=False).is_expired,
            **fields_of(run_content(run, observations[run.pk])),
        )
        for run in filter(None, map(runs.get, ids))
    ]


def case_runs(ids: list[int], repeats: list[int], version_ids: list[int]) -> list[CaseRun]:
    runs, observations = (
        Run.objects.select_related("case").defer("log").in_bulk(ids),
        latest_observations(ids, version_ids),
    )
    return [
        CaseRun(id=id, case=runs[id].scenario, repeat=repeat, **fields_of(run_content(runs[id], observations[id])))
        for id, repeat in zip(ids, repeats, strict=True)
    ]


def run_rows(ids: list[int]) -> list[RunRow]:
    runs = Run.objects.filter(id__in=ids).values_list(
        *("id", "live", "failed", "eligible", "started", "scenario"),
        *("program_version__program__name", "program_version__number"),
        *("excerpt", Substr("error", 1, 200)),
    )
    scores, inputs, rows = _latest_scores(ids), _inputs(ids), {}
    with_failed_step = set(RunTool.objects.filter(run__in=ids, failed=True).values_list("run", flat=True))
    for id, live, failed, eligible, started, scenario, program, version, output, error in runs:
        started_at = datetime.fromtimestamp(started, UTC)
        origin = id, live, failed, eligible, started_at, scenario, program, version
        rows[id] = RunRow(*origin, inputs[id], output, error, scores[id], id in with_failed_step)
    return [rows[id] for id in ids if id in rows]


def _inputs(ids: list[int]) -> defaultdict[int, str]:
    """A run without an input may have the whole conversation as its output."""
    runs = Run.objects.filter(id__in=ids)
    inputs = previews(runs.filter(live=False), "case__input")
    for id, given in previews(runs.filter(live=True), "given").items():
        inputs[id] = given.get("input") if isinstance(given, dict) else given
    if bare := [id for id, input in inputs.items() if input in (None, {})]:
        outputs = previews(Run.objects.filter(id__in=bare), "output")
        inputs |= {id: output for id, output in outputs.items() if _has_user(output)}
    return defaultdict(str, {id: input_excerpt(input, INPUT_LENGTH) for id, input in inputs.items()})


def _has_user(output: JSON) -> bool:
    return any(turn.role == "user" for turn in turns_of(output) or ())
