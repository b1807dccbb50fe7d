"""What the live runs of one session are found by."""

from django.db import models

from gauges.core.jsontext import JSON, fingerprint
from runs.models.evidence import Run

KEYS = ("session", "session_id", "session.id")


class RunSession(models.Model):
    """`key` is `session_key` of the run's meta, and `started` is the run's."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="session")
    key = models.CharField(max_length=32)
    started = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["key", "started", "run"], name="runs_by_session")]


def session_name(meta: JSON) -> str | None:
    """A text or a whole number, which is the same session as its digits."""
    stated = (meta.get(key) for key in KEYS) if isinstance(meta, dict) else ()
    return next((str(name) for name in stated if type(name) in (str, int) and name != ""), None)


def session_key(meta: JSON) -> str | None:
    return (name := session_name(meta)) and fingerprint(name)[:32]
