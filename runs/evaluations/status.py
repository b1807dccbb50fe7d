"""How an evaluation's work ends."""

from django.db.models import Q
from django.utils import timezone

from gauges.database import storable, writing
from runs.evaluations.frame import Frame
from runs.models import Evaluation, State
from runs.models.evaluations import OPEN


def conclude(evaluation_id: int, halt: str | None) -> None:
    """After a drain: finished if every slot is done, else paused if there is a reason to."""
    row = Evaluation.objects.filter(pk=evaluation_id)
    if (evaluation := row.first()) is None:
        return
    if evaluation.done == evaluation.total:
        # The readings are stored together with the status, so that no list shows a finished evaluation without them.
        finished = {"status": State.FINISHED, "reason": "", "finished_at": timezone.now(), "attended": False}
        row.filter(revision=evaluation.revision).exclude(status=State.FINISHED).update(
            summary=Frame(evaluation).summary(), **finished
        )
        for relative in relatives(evaluation):
            summarise(relative)
    elif halt:
        pause(evaluation_id, halt)
    elif not evaluation.is_open:
        summarise(evaluation)


def pause(evaluation_id: int, reason: str) -> None:
    stop(evaluation_id, State.PAUSED, reason)


def fail(evaluation_id: int, fault: Exception) -> None:
    stop(evaluation_id, State.FAILED, f"{type(fault).__name__}: {fault}")


def stop(evaluation_id: int, state: State, reason: str) -> None:
    with writing():
        row = Evaluation.objects.filter(pk=evaluation_id)
        row.filter(status__in=OPEN).update(status=state, reason=storable(reason), attended=False)
    for evaluation in row:
        summarise(evaluation)


def summarise(evaluation: Evaluation) -> None:
    Evaluation.objects.filter(pk=evaluation.pk).update(summary=Frame(evaluation).summary())


def relatives(evaluation: Evaluation) -> list[Evaluation]:
    """The evaluations that share this one's runs, whose readings a new attempt at a judgment also changes."""
    origin = evaluation.rescore_of_id or evaluation.pk
    return list(Evaluation.objects.filter(Q(pk=origin) | Q(rescore_of=origin)).exclude(pk=evaluation.pk))
