"""Telling workers that the database has work for them. A message carries no work, so losing one only delays it."""

from django.db import transaction

EVALUATIONS = "evaluations"
LIVE = "live"


def wake_evaluation(evaluation_id: int) -> None:
    transaction.on_commit(lambda: _wake(EVALUATIONS))


def wake_live() -> None:
    transaction.on_commit(lambda: _wake(LIVE))


def _wake(queue: str) -> None:
    from runs.work.workers import alive

    if count := alive()[queue]:
        from runs.work.broker import send

        send(queue, count)
