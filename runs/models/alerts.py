"""What watching the live runs has found, and how far the webhook has been told of it."""

from django.db import models

from gauges.database import JSONText
from gauges.models import GaugeVersion
from runs.models.programs import Program


class Concern(models.TextChoices):
    BAR = "bar"
    JUDGE_ERRORS = "judge_errors"
    PROGRAM_ERRORS = "program_errors"


class AlertState(models.TextChoices):
    """An acknowledged alert's fall goes on. A closed one has not recovered, but can no longer be followed."""

    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RECOVERED = "recovered"
    CLOSED = "closed"


ONGOING = (AlertState.OPEN, AlertState.ACKNOWLEDGED)


class Alert(models.Model):
    """One fall of one program's live runs on one gauge version, in a segment or, without a `path`, in all of them.

    `since`, `detected`, `until` and `recovered` are starts of runs: the first of the fall, the one that proved it,
    the first after it, and the one that proved that. `reading` is of the fall's runs, and `rest` of the program's
    other runs in that time. The program had so many `runs` from `since` to `seen`, the last start that the alert
    rests on, so fewer mean that some were deleted.
    """

    gauge_version = models.ForeignKey(GaugeVersion, models.CASCADE, related_name="alerts")
    program = models.ForeignKey(Program, models.CASCADE, related_name="alerts")
    concern = models.CharField(max_length=20, choices=Concern, default=Concern.BAR)
    bar = JSONText()
    path = models.TextField(null=True)
    value = models.TextField(null=True)
    state = models.CharField(max_length=20, choices=AlertState)
    since = models.FloatField()
    detected = models.FloatField()
    until = models.FloatField(null=True)
    recovered = models.FloatField(null=True)
    seen = models.FloatField(default=0)
    runs = models.BigIntegerField(default=0)
    acknowledged_at = models.DateTimeField(null=True)
    closed_because = models.TextField(default="")
    reading = JSONText()
    rest = JSONText(null=True)


class AlertEvent(models.Model):
    """A change that people are told of, written in the transaction that makes it.

    A fall that was over when it was found has only the event `recovered`.
    """

    class Kind(models.TextChoices):
        OPENED = "opened"
        RECOVERED = "recovered"
        CLOSED = "closed"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=20, choices=Kind)
    at = models.DateTimeField(auto_now_add=True)


class Webhook(models.Model):
    """One row, for as long as evalsite.toml names a webhook. It holds neither the URL nor a message.

    The events up to `done` are dealt with, and those up to `earlier` came before the webhook. `lease` is that of the
    worker that is sending. `problem` is why the last try failed, and `unusable` what a worker finds in its environment.
    """

    done = models.BigIntegerField()
    earlier = models.BigIntegerField()
    lease = models.BigIntegerField(null=True)
    failures = models.PositiveIntegerField(default=0)
    problem = models.TextField(default="")
    unusable = models.TextField(default="")
    retry_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
