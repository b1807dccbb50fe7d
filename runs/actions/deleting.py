"""Deleting an evaluation."""

from datetime import timedelta

from gauges.core.errors import Refused
from runs.evidence.deletion import discard, finish_deletions
from runs.models import Evaluation
from runs.models.evaluations import Submission
from runs.work import leases
from runs.work.status import summarise_amended


def delete_evaluation(evaluation: Evaluation) -> None:
    """Remove it, and the runs that it made, with their observations. All of it is out of sight from the first step."""
    leases.sweep()
    discard(Evaluation.objects.filter(pk=evaluation.pk), _release)
    finish_deletions(silent_for=timedelta(0))
    summarise_amended()


def _release(evaluation: Evaluation) -> None:
    if evaluation.is_open or evaluation.leases.exists():
        raise Refused(f"{evaluation.called} is still at work. Cancel it first.")
    if rescores := list(evaluation.rescores.values_list("id", flat=True)):
        named = ", ".join(map(str, rescores))
        raise Refused(f"Evaluation {evaluation.pk} was rescored as {named}, on its runs. Delete those first.")
    # The form that started it may now start it again.
    Submission.objects.exclude(answer="").delete()
