"""Telling workers that the database has work for them. A message carries no work, so losing one only delays it."""

from django.conf import settings
from django.db import transaction

from gauges.database import select
from runs.models.work import EVALUATIONS, LIVE
from runs.results.workspace import live_workers

BROKER_FILE = "broker.url"


def wake_evaluation(evaluation_id: int) -> None:
    transaction.on_commit(lambda: _wake(EVALUATIONS, evaluation_id), robust=True)


def wake_live() -> None:
    transaction.on_commit(lambda: _wake(LIVE), robust=True)


def earlier_run_waits(run_id: int) -> bool:
    """Whoever comes for that live run goes on to this one, so it needs no message of its own."""
    free = "evaluation_id IS NULL AND NOT done AND lease IS NULL"
    return bool(select(f"SELECT 1 FROM runs_slot WHERE {free} AND run_id < %s LIMIT 1", [run_id]))


def broker_url() -> str | None:
    """The operator's broker, or else the private one of the `up` that runs in this workspace."""
    try:
        return settings.BROKER_URL or (settings.STATE / BROKER_FILE).read_text()
    except FileNotFoundError:
        return None


def _wake(queue: str, *arguments: int) -> None:
    if (url := broker_url()) and (workers := live_workers()[queue]):
        from runs.work.broker import send

        send(url, queue, arguments, copies=workers)
