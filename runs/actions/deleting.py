"""Deleting an evaluation."""

from gauges.core.errors import Refused
from gauges.database import writing
from runs.evidence.deletion import discard
from runs.models import Evaluation
from runs.models.evaluations import Submission
from runs.work import leases


def delete_evaluation(evaluation: Evaluation) -> None:
    """Remove it, and the runs that it made, with their observations."""
    leases.sweep()
    with writing():
        evaluation.refresh_from_db()
        if evaluation.is_open or evaluation.leases.exists():
            raise Refused(f"Evaluation {evaluation.pk} is still at work. Cancel it first.")
        if rescores := list(evaluation.rescores.values_list("id", flat=True)):
            named = ", ".join(map(str, rescores))
            raise Refused(f"Evaluation {evaluation.pk} was rescored as {named}, on its runs. Delete those first.")
        discard(evaluation)
        # The form that started it may now start it again.
        Submission.objects.exclude(answer="").delete()
