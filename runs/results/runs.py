"""Runs with their observations: whole, or as the rows of a list."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from django.db.models.functions import Coalesce, Substr

from gauges.core.decision import StatusLabel
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, fields_of, storable
from gauges.core.usage import Usage
from gauges.models import GaugeVersion
from runs.evidence.excerpts import excerpt
from runs.models import Observation, Run
from runs.results.texts import preview, start_of

LONG_COLUMNS = ("components", "reason", "decision", "evidence")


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
    model: str | None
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
    """A run by itself, outside any evaluation. `external_id` is the id that its sender gave it."""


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
    ok: bool | None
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


def find_run(id: int | str) -> Run:
    """By its number here, or else by the id that its sender gave it."""
    runs, text = Run.objects.select_related("program_version__program", "case__version__dataset"), storable(str(id))
    numbered = runs.filter(pk=text).first() if text.isascii() and text.isdigit() and len(text) < 19 else None
    if found := numbered or runs.filter(external_id=text).first():
        return found
    raise NotFound(f"There is no run {text}.", field="run")


def latest_observations(
    run_ids: Iterable[int], version_ids: Collection[int] | None = None, *, brief: bool = False
) -> dict[int, dict[str, Observation]]:
    """By run and gauge name: the latest attempt by the gauge's current version, or else by its newest that has one.

    `brief` leaves their long columns in the store.
    """
    query = Observation.objects.filter(run__in=list(run_ids)).defer(*(LONG_COLUMNS if brief else ()))
    if version_ids is not None:
        query = query.filter(gauge_version__in=version_ids)
    observations = list(query.order_by("attempt"))
    versions = GaugeVersion.objects.select_related("gauge").only(
        "number", "gauge__name", "gauge__current", "gauge__archived"
    )
    by_id = versions.in_bulk({observation.gauge_version_id for observation in observations})
    found: dict[int, dict[str, Observation]] = defaultdict(dict)
    for observation in sorted(observations, key=lambda observation: observation.gauge_version_id):
        observation.gauge_version = version = by_id[observation.gauge_version_id]
        kept, current = found[observation.run_id].get(version.gauge.name), version.gauge.current_id
        if version.pk == current or kept is None or kept.gauge_version_id != current:
            found[observation.run_id][version.gauge.name] = observation
    return found


def observation_entry(observation: Observation) -> ObservationEntry:
    components = (observation.decision or {}).get("components")
    return ObservationEntry(observation.outcome, observation.score, observation.ok, components, observation.reason)


def run_content(run: Run, observations: dict[str, Observation]) -> RunContent:
    record = run.record()
    return RunContent(
        status=run.status,
        input=record.input,
        output=run.output,
        facts=run.facts,
        reference=record.reference,
        meta=record.meta,
        model=run.model,
        usage=run.usage,
        spend=run.spend,
        latency_ms=run.latency_ms,
        eligible=run.eligible,
        error=run.error or None,
        started_at=run.started_at,
        observations={name: observation_entry(observation) for name, observation in observations.items()},
    )


def run_entry(run: Run) -> RunEntry:
    return run_entries([run.pk])[0]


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
        *(Coalesce(start_of("case__input"), start_of("given")), "excerpt", Substr("error", 1, 200)),
    )
    observations, rows = latest_observations(ids, brief=True), {}
    for id, live, failed, eligible, started, scenario, program, version, asked, output, error in runs:
        given = preview(asked)
        input = excerpt(given.get("input") if live and isinstance(given, dict) else given, 140)
        scores = {name: _score(observation) for name, observation in observations[id].items()}
        started_at = datetime.fromtimestamp(started, UTC)
        rows[id] = RunRow(
            id, live, failed, eligible, started_at, scenario, program, version, input, output, error, scores
        )
    return [rows[id] for id in ids if id in rows]


def _score(found: Observation) -> RunScore:
    version, gauge = found.gauge_version, found.gauge_version.gauge
    return RunScore(
        found.outcome, found.score, found.ok, version.number, version.pk == gauge.current_id, gauge.archived
    )
