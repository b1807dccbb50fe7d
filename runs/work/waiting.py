"""What work waits for someone to take it."""

from django.db.models import Exists, OuterRef

from runs.models import Evaluation, Slot
from runs.models.evaluations import OPEN


def waiting_evaluations() -> list[int]:
    """Oldest first. One that nobody holds counts even with no free slot, since it has yet to be concluded."""
    free = Exists(Slot.objects.filter(evaluation=OuterRef("pk"), done=False, lease=None))
    candidates = Evaluation.objects.filter(status__in=OPEN, attended=False)
    ids = {
        *candidates.filter(free).values_list("id", flat=True),
        *candidates.filter(leases=None).values_list("id", flat=True),
    }
    return sorted(ids)


def live_runs_wait() -> bool:
    return Slot.objects.filter(evaluation=None, done=False, lease=None).exists()
