"""Which workers are alive."""

from datetime import timedelta

from django.db.models.functions import Now

from gauges.database import writing
from runs.models import Worker

EVALUATIONS = "evaluations"
LIVE = "live"
BEAT = 5.0
SILENCE = timedelta(seconds=4 * BEAT)


def alive() -> dict[str, int]:
    """The count of workers on each queue. The database's clock decides, since machines may disagree."""
    queues = list(Worker.objects.filter(seen_at__gt=Now() - SILENCE).values_list("queue", flat=True))
    return {queue: queues.count(queue) for queue in (EVALUATIONS, LIVE)}


def beat(name: str, queue: str) -> None:
    with writing():
        Worker.objects.filter(seen_at__lt=Now() - SILENCE).delete()
        if not Worker.objects.filter(name=name).update(seen_at=Now()):
            Worker.objects.create(name=name, queue=queue, seen_at=Now())


def forget(names: list[str]) -> None:
    with writing():
        Worker.objects.filter(name__in=names).delete()
