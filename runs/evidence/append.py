"""Appending runs and observations."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from gauges.core.classes import classes_in
from gauges.core.decision import Judgment, Status
from gauges.core.jsontext import JSON, dumps, storable
from gauges.core.record import NO_CONTENT
from gauges.core.steps import Step, conversation_steps
from gauges.core.usage import Usage
from gauges.database import execute_on_values, insert, requires_writing, select
from runs.evidence.excerpts import excerpt
from runs.evidence.steps import index_steps, store_steps
from runs.models import Counter, Observation, Removal, Run, RunMeta, RunSession
from runs.models.meta import copy_of
from runs.models.sessions import session_key
from runs.programs.contract import Outcome

EPOCH = "epoch"
MOST_COMPONENTS = 16
# Units are read back as floats, which hold 52 bits exactly.
UNIT_BITS = 52
NO_USAGE = Usage()
NUMBER = int | float


@dataclass(slots=True)
class NewRun:
    """A regen run has a `case_id`; a live one has `given`: its input, reference and meta.

    `case_input` lets a conversation's steps leave out the history that the case gave.
    """

    program_version_id: int
    outcome: Outcome
    started: float
    unit: int
    scenario: str | None
    case_id: int | None = None
    given: dict[str, JSON] | None = None
    external_id: str | None = None
    replaces: int | None = None
    case_input: JSON = None

    @property
    def steps(self) -> list[Step]:
        input = self.given["input"] if self.given else self.case_input
        return self.outcome.steps or conversation_steps(self.outcome.output, input)


@dataclass(slots=True)
class NewObservation:
    run_id: int
    gauge_version_id: int
    attempt: int
    judgment: Judgment


def unit_of(scenario: str | None, dataset: str = "") -> int:
    """Runs of one scenario are repeats of one piece of evidence. A run without a scenario stands alone."""
    if scenario is None:
        return secrets.randbits(UNIT_BITS)
    digest = hashlib.blake2b(f"{dataset}/{scenario}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - UNIT_BITS)


@requires_writing
def append_runs(runs: Sequence[NewRun]) -> range:
    ids = _next_ids("run", len(runs))
    insert(Run, [field.attname for field in Run._meta.concrete_fields], map(_run_row, ids, runs))
    if stepped := [(id, run, steps) for id, run in zip(ids, runs, strict=True) if (steps := run.steps)]:
        stated = [(id, steps, run.outcome.step_spend or {}) for id, run, steps in stepped if run.outcome.steps]
        store_steps(stated)
        index_steps({id: steps for id, _, steps in stepped})
    metas = [(id, meta, run) for id, run in zip(ids, runs, strict=True) if run.given and (meta := run.given["meta"])]
    insert(RunMeta, ("id", "copy"), ((id, copy_of(meta)) for id, meta, _ in metas))
    sessions = ((id, session_key(meta), run.started) for id, meta, run in metas)
    insert(RunSession, ("run_id", "key", "started"), (row for row in sessions if row[1]))
    return ids


@requires_writing
def append_observations(observations: Sequence[NewObservation]) -> None:
    """An attempt that is stored already is left as it is, so judging a run twice changes nothing."""
    ids = _next_ids("observation", len(observations))
    distinct = {id(each.judgment): each.judgment for each in observations}
    columns = {key: _judgment_columns(judgment) for key, judgment in distinct.items()}
    rows = (
        (number, each.run_id, each.gauge_version_id, each.attempt, *columns[id(each.judgment)])
        for number, each in zip(ids, observations, strict=True)
    )
    insert(Observation, [field.attname for field in Observation._meta.concrete_fields], rows)


@requires_writing
def new_epoch(number: int | None = None) -> None:
    """Tell every process to read all evidence again, but for what the cache has under that `number`."""
    Removal.objects.all().delete()
    Counter.put(EPOCH, Counter.unused() if number is None else number)


def _next_ids(name: str, count: int) -> range:
    """Ids are never given twice, and grow in the order of commits: readers rely on that to fetch only what is new."""
    if not count:
        return range(0)
    add = "ON CONFLICT (name) DO UPDATE SET value = runs_counter.value + excluded.value"
    execute_on_values(f"INSERT INTO runs_counter (name, value) VALUES {{}} {add}", [(name, count)])
    [(last,)] = select("SELECT value FROM runs_counter WHERE name = %s", [name])
    return range(last + 1 - count, last + 1)


def _run_row(id: int, run: NewRun) -> tuple[object, ...]:
    """In the order of Run's fields."""
    outcome = run.outcome
    usage = outcome.usage or NO_USAGE
    return (
        id,
        run.program_version_id,
        run.case_id,
        run.case_id is None,
        run.unit,
        outcome.error is not None,
        outcome.eligible,
        run.started,
        outcome.latency_ms,
        usage.input_tokens,
        usage.output_tokens,
        usage.cached_tokens,
        outcome.spend,
        run.replaces,
        run.external_id,
        run.scenario,
        outcome.model and storable(outcome.model),
        excerpt(NO_CONTENT["value"] if outcome.output is None and NO_CONTENT in outcome.facts else outcome.output),
        storable(outcome.error or ""),
        None if run.given is None else dumps(run.given),
        dumps(outcome.facts) if outcome.facts else "[]",
        storable(outcome.log),
        dumps(outcome.output),
        outcome.served_model and storable(outcome.served_model),
        outcome.thinking and storable(outcome.thinking),
    )


def _judgment_columns(judgment: Judgment) -> tuple[object, ...]:
    """In the order of Observation's fields, from `status` on."""
    usage = judgment.usage or NO_USAGE
    return (
        int(judgment.status),
        judgment.score,
        judgment.ok,
        time.time(),
        judgment.spend,
        usage.input_tokens,
        usage.output_tokens,
        usage.cached_tokens,
        _components(judgment),
        storable(judgment.reason),
        None if judgment.decision is None else dumps(judgment.decision),
        dumps(judgment.evidence) if judgment.evidence else None,
        dumps(classes) if (classes := classes_in(judgment.status, judgment.decision)) else None,
    )


def _components(judgment: Judgment) -> str | None:
    """The decision's numeric components, apart from it so that group means need not parse whole decisions."""
    stated = (judgment.decision or {}).get("components")
    if judgment.status != Status.SCORED or not isinstance(stated, dict):
        return None
    numbers = [(name, value) for name, value in stated.items() if isinstance(value, NUMBER) and abs(value) < 1e150]
    return dumps(dict(numbers[:MOST_COMPONENTS])) if numbers else None
