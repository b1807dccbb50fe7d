"""Storing live runs that were made elsewhere, and queueing them for the free gauges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from django.conf import settings

from gauges.core.config import Config, Price
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, dumps
from gauges.core.providers.prices import declared_price, find_price, spend
from gauges.core.providers.secrets import Secrets
from gauges.core.steps import with_calls_of
from gauges.core.traces.limit import within_limit
from gauges.core.usage import Usage
from gauges.database import insert, requires_writing, select, writing
from runs.evidence.append import NewRun, append_runs, unit_of
from runs.live.intake import Intake, open_intake
from runs.live.live_run import LiveRun
from runs.models import Slot
from runs.programs.contract import Outcome
from runs.programs.envelope import price_of
from runs.programs.steps import attach_steps, billed_steps, models_of, take_total
from runs.programs.versions import external_version_ids


@dataclass(frozen=True)
class Ingested:
    """`ids` has the stored run of each one sent, in order. `fresh` are those that were not stored before."""

    ids: list[int]
    fresh: list[int]


def operator_config() -> Config:
    """For migration 0017, which a typo in evalsite.toml must not stop. Its runs then go without prices."""
    try:
        return load_config(settings.WORKSPACE)
    except Refused:
        return Config()


def price_for(config: Config, program: str, model: str | None) -> Price | None:
    """By the program's provider, by the name's prefix, or else by the one price that any provider declares for it."""
    declared = config.programs.get(program)
    if price := price_of(model, declared, config) if declared else find_price(config, model):
        return price
    prices = {price for provider in config.providers if (price := declared_price(config, model, provider))}
    return prices.pop() if len(prices) == 1 else None


def ingest(sent: Sequence[LiveRun]) -> Ingested:
    """Store them all or none. Waking a worker, or scoring them here, is the caller's next step."""
    intake = open_intake()
    runs = new_runs(sent := intake.masked(sent), intake)
    with writing():
        return store_unknown(sent, runs)


def new_runs(sent: Sequence[LiveRun], intake: Intake) -> list[NewRun]:
    return [new_run(run, intake.config, intake.secrets) for run in sent]


@requires_writing
def store_unknown(sent: Sequence[LiveRun], runs: Sequence[NewRun]) -> Ingested:
    """`runs` are the `new_runs` of those sent. One whose id is known is left out."""
    ids: dict[object, int] = dict(require_own_ids(sent, {}).items())
    versions = external_version_ids({run.program for run in sent})
    fresh: dict[object, NewRun] = {}
    for index, (stated, run) in enumerate(zip(sent, runs, strict=True)):
        run.program_version_id = versions[stated.program]
        if stated.id not in ids:
            fresh.setdefault(stated.id or index, run)
    stored = store_live(list(fresh.values()))
    ids |= zip(fresh, stored, strict=True)
    return Ingested([ids[run.id or index] for index, run in enumerate(sent)], list(stored))


def require_own_ids(sent: Sequence[LiveRun], senders: dict[str, str]) -> dict[str, int]:
    """Another program's run under a known id would be lost as a repeat. `senders` gathers each id's program.

    Returns the stored run of each id that is known.
    """
    known = select(
        "SELECT external_id, run.id, program.name FROM runs_run run "
        "JOIN runs_programversion version ON version.id = run.program_version_id "
        "JOIN runs_program program ON program.id = version.program_id WHERE external_id IN ({})",
        [run.id for run in sent if run.id],
    )
    senders |= {id: program for id, _, program in known}
    for run in sent:
        if run.id and (first := senders.setdefault(run.id, run.program)) != run.program:
            advice = f'Ids are shared by all programs: send this one as "{run.program}-{run.id}".'
            raise Refused(f"The id {run.id} belongs to a run of {first}, not of {run.program}. {advice}", field="id")
    return {id: run_id for id, run_id, _ in known}


def new_run(sent: LiveRun, config: Config, secrets: Secrets) -> NewRun:
    """Its program version is set when it is stored."""
    usage = cast(Usage | None, sent.usage)
    failed = sent.status == "failed" or ("status" not in sent.model_fields_set and bool(sent.error))
    given = {"input": sent.input, "reference": sent.reference, "meta": sent.meta}
    given, output, facts, steps = without_secrets([given, sent.output, sent.facts, sent.steps], secrets)
    outcome = Outcome(
        output=output,
        error=secrets.hide(sent.error or "The sender marked this run as failed.") if failed else None,
        facts=facts,
        eligible=sent.eligible,
        latency_ms=sent.latency_ms,
        model=sent.model,
        usage=usage,
        spend=spend(price_for(config, sent.program, sent.model), usage) if usage else None,
    )
    if steps:
        attach_steps(outcome, steps, partial(price_for, config, sent.program))
        if usage is None and take_total(outcome, calls := billed_steps(steps)):
            outcome.model = outcome.model or models_of(calls)
        outcome.steps = within_limit(with_calls_of(steps, output, given["input"]))
    return NewRun(0, outcome, sent.started, unit_of(sent.scenario), sent.scenario, given=given, external_id=sent.id)


def without_secrets(value: JSON, secrets: Secrets) -> JSON:
    return secrets.hide_within(value) if secrets.appear_in(dumps(value)) else value


@requires_writing
def store_live(runs: Sequence[NewRun]) -> range:
    """A run and its place in the queue are stored together, so none can go unscored."""
    ids = append_runs(runs)
    queue_for_scoring(ids)
    return ids


@requires_writing
def queue_for_scoring(run_ids: Iterable[int]) -> None:
    """Each free gauge that has not judged these runs will."""
    insert(Slot, ("run_id", "repeat", "done", "retry"), ((id, 1, False, False) for id in run_ids))
