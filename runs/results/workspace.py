"""The state of the workspace as a whole."""

from django.db.models.functions import Now

from runs.models import Counter, Worker
from runs.models.work import EVALUATIONS, LIVE, SILENCE


def live_workers() -> dict[str, int]:
    """The count of workers on each queue. The database's clock decides, since machines may disagree."""
    queues = list(Worker.objects.filter(seen_at__gt=Now() - SILENCE).values_list("queue", flat=True))
    return {queue: queues.count(queue) for queue in (EVALUATIONS, LIVE)}


def evidence_stamp() -> str:
    return "-".join(map(str, Counter.objects.order_by("name").values_list("value", flat=True)))
