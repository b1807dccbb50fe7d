"""Which workers are alive."""

from datetime import timedelta

from django.utils import timezone

from runs.models import Worker
from runs.work.wake import EVALUATIONS, LIVE

SILENCE = timedelta(seconds=20)


def alive() -> dict[str, int]:
    """The count of workers on each queue, "evaluations" and "live"."""
    queues = list(Worker.objects.filter(seen_at__gt=timezone.now() - SILENCE).values_list("queue", flat=True))
    return {queue: queues.count(queue) for queue in (EVALUATIONS, LIVE)}
