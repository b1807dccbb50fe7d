"""How an evaluation's work ends."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils import timezone

from gauges.core.config import Config
from gauges.core.jsontext import storable
from gauges.core.judges import STD
from gauges.core.providers.secrets import scrub
from gauges.database import writing
from runs.models import Evaluation, Slot, State
from runs.models.evaluations import OPEN
from runs.results.summaries import summary_of


def conclude(evaluation_id: int, halt: str | None) -> None:
    """After a drain: finished if every slot is done, else paused if there is a reason to."""
    row = Evaluation.objects.filter(pk=evaluation_id)
    if (evaluation := row.first()) is None:
        return
    if evaluation.done == evaluation.total:
        # The readings are stored together with the status, so that no list shows a finished evaluation without them.
        finished = {"status": State.FINISHED, "reason": "", "finished_at": timezone.now(), "attended": False}
        row.filter(revision=evaluation.revision).exclude(status=State.FINISHED).update(
            summary=summary_of(evaluation), **finished
        )
        _summarise(_relatives(evaluation))
    elif halt:
        pause(evaluation_id, halt)
    elif not evaluation.is_open:
        _summarise([evaluation, *_relatives(evaluation)])


def pause(evaluation_id: int, reason: str) -> None:
    stop(evaluation_id, State.PAUSED, reason)


def fail(evaluation_id: int, fault: Exception) -> None:
    stop(evaluation_id, State.FAILED, scrub(f"{type(fault).__name__}: {fault}", Config()))


def stop(evaluation_id: int, state: State, reason: str) -> None:
    with writing():
        row = Evaluation.objects.filter(pk=evaluation_id)
        row.filter(status__in=OPEN).update(status=state, reason=storable(reason), attended=False)
    for evaluation in row:
        _summarise([evaluation, *_relatives(evaluation)])


def _summarise(evaluations: Iterable[Evaluation]) -> None:
    for evaluation in evaluations:
        Evaluation.objects.filter(pk=evaluation.pk).update(summary=summary_of(evaluation))


def _relatives(evaluation: Evaluation) -> QuerySet[Evaluation]:
    """Those that share runs and a gauge version with this one, so that its judgments change their readings too."""
    sharing = Slot.objects.filter(run__in=evaluation.slots.values("run")).values("evaluation")
    versions = evaluation.gauges.exclude(version__kind=STD).values("version")
    alike = Evaluation.objects.filter(gauges__version__in=versions).exclude(pk=evaluation.pk)
    if evaluation.makes_runs:
        return alike.filter(rescore_of=evaluation).distinct()
    return alike.filter(id__in=sharing).distinct()
