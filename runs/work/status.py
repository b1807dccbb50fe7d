"""How an evaluation's work ends."""

from collections.abc import Sequence

from django.utils import timezone

from gauges.core.config import Config
from gauges.core.jsontext import storable
from gauges.core.providers.secrets import scrub
from gauges.database import writing
from gauges.waiting import TurnLost
from runs.models import Amendment, Evaluation, State
from runs.models.evaluations import OPEN
from runs.results.summaries import summary_of


def conclude(evaluation_ids: Sequence[int], halt: str | None) -> None:
    """After a drain: each is finished if all its slots are done. The rest are paused if there is a reason to."""
    unfinished = []
    for evaluation in list(Evaluation.objects.filter(pk__in=evaluation_ids)):
        if evaluation.done < evaluation.total:
            unfinished.append(evaluation)
            continue
        # The readings are stored together with the status, so that no list shows a finished evaluation without them.
        finished = {"status": State.FINISHED, "reason": "", "finished_at": timezone.now(), "attended": False}
        row = Evaluation.objects.filter(pk=evaluation.pk, revision=evaluation.revision)
        row.exclude(status=State.FINISHED).update(summary=summary_of(evaluation), **finished)
    if halt and unfinished:
        pause(unfinished[0].pk, halt)
    else:
        for evaluation in unfinished:
            if not evaluation.is_open:
                _summarise(evaluation)
    summarise_amended()


def pause(evaluation_id: int, reason: str) -> None:
    stop(evaluation_id, State.PAUSED, reason)


def fail(evaluation_id: int, fault: Exception) -> None:
    """A lost turn at the store is no fault of the evaluation's: its slots are worked again."""
    if isinstance(fault, TurnLost):
        return
    stop(evaluation_id, State.FAILED, crash_reason(fault))


def crash_reason(fault: Exception) -> str:
    return scrub(f"{type(fault).__name__}: {fault}", Config())


def stop(evaluation_id: int, state: State, reason: str) -> None:
    """A set stops as one, so that its members stay on the same cases."""
    with writing():
        if (named := Evaluation.objects.filter(pk=evaluation_id).first()) is None:
            return
        named.members.filter(status__in=OPEN).update(status=state, reason=storable(reason), attended=False)
    for evaluation in named.members.exclude(status=State.FINISHED):
        _summarise(evaluation)
    summarise_amended()


def _summarise(evaluation: Evaluation) -> None:
    Evaluation.objects.filter(pk=evaluation.pk).update(summary=summary_of(evaluation))


def summarise_amended() -> None:
    """Store the readings of every evaluation that other work has amended. An open one does so when it ends."""
    behind = Amendment.objects.filter(summarised=False)
    for evaluation in Evaluation.objects.filter(id__in=behind.values("use__evaluation")).exclude(status__in=OPEN):
        own = behind.filter(use__evaluation=evaluation)
        seen, summary = set(own.values_list("id", "runs")), summary_of(evaluation)
        with writing():
            # If it was amended again meanwhile, these readings are old already, and that work will store newer ones.
            if seen and seen == set(own.values_list("id", "runs")):
                Evaluation.objects.filter(pk=evaluation.pk, revision=evaluation.revision).update(summary=summary)
                own.update(summarised=True)
