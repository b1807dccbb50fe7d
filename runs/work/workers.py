"""The heartbeat by which workers say that they are alive."""

from django.db.models.functions import Now

from gauges.database import writing
from runs.models import Worker
from runs.models.work import SILENCE


def beat(name: str, queue: str) -> None:
    with writing():
        Worker.objects.filter(seen_at__lt=Now() - SILENCE).delete()
        if not Worker.objects.filter(name=name).update(seen_at=Now()):
            Worker.objects.create(name=name, queue=queue, seen_at=Now())


def forget(names: list[str]) -> None:
    with writing():
        Worker.objects.filter(name__in=names).delete()
