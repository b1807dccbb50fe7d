"""Runs and observations. Both are written by runs.evidence alone, and their numbers never change."""

import secrets
from datetime import UTC, datetime
from typing import Literal

from django.db import models

from gauges.core.decision import Status, StatusLabel
from gauges.core.record import Record
from gauges.core.steps import Step
from gauges.core.usage import Usage
from gauges.database import JSONText
from gauges.models import GaugeVersion
from runs.models.datasets import Case
from runs.models.programs import ProgramVersion


class Run(models.Model):
    """A regen run takes its input, reference and meta from its case; a live run holds its own in `given`.

    `unit` is equal for runs that repeat one case or scenario. `replaces` is the id of the attempt before this one.
    Long columns come last, because SQLite reads a row from its start.
    """

    id = models.BigIntegerField(primary_key=True)
    program_version = models.ForeignKey(ProgramVersion, models.CASCADE, related_name="runs", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="runs")
    live = models.BooleanField()
    unit = models.BigIntegerField()
    failed = models.BooleanField()
    eligible = models.BooleanField()
    started = models.FloatField()
    latency_ms = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    spend = models.FloatField(null=True)
    replaces = models.BigIntegerField(null=True)
    external_id = models.TextField(null=True)
    scenario = models.TextField(null=True)
    model = models.TextField(null=True)
    excerpt = models.TextField()
    error = models.TextField()
    given = JSONText(null=True)
    facts = JSONText()
    log = models.TextField()
    output = JSONText(null=True)
    served_model = models.TextField(null=True)
    thinking = models.TextField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["external_id"], condition=models.Q(external_id__isnull=False), name="one_run_per_external_id"
            )
        ]
        indexes = [models.Index(fields=["replaces"], condition=models.Q(replaces__isnull=False), name="later_attempts")]

    @property
    def provenance(self) -> Literal["live", "regen"]:
        return "live" if self.live else "regen"

    @property
    def status(self) -> Literal["completed", "failed"]:
        return "failed" if self.failed else "completed"

    @property
    def started_at(self) -> datetime:
        return datetime.fromtimestamp(self.started, UTC)

    @property
    def usage(self) -> Usage | None:
        counts = (self.input_tokens, self.output_tokens, self.cached_tokens)
        return Usage(*counts) if any(count is not None for count in counts) else None

    @property
    def stated_steps(self) -> list[Step] | None:
        """A query, unless the run was loaded with `select_related("stated")`."""
        return self.stated.steps if hasattr(self, "stated") else None

    @property
    def step_spend(self) -> dict[str, float] | None:
        return self.stated.spend if hasattr(self, "stated") else None

    def record(self, *, steps: bool = True) -> Record:
        """A list does without the stated `steps`, which may be megabytes."""
        given = self.case.data.to_json() if self.case else self.given
        assert given is not None
        parts = given["input"], self.output, given["reference"], given["meta"], self.facts
        return Record(self.scenario, self.status, *parts, stated_steps=self.stated_steps if steps else None)


class Observation(models.Model):
    """`components` and `classes` repeat parts of the decision, so that readings need not parse it."""

    id = models.BigIntegerField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="observations", db_index=False)
    gauge_version = models.ForeignKey(GaugeVersion, models.CASCADE, related_name="observations", db_index=False)
    attempt = models.PositiveIntegerField()
    status = models.SmallIntegerField()
    score = models.FloatField(null=True)
    ok = models.BooleanField(null=True)
    judged = models.FloatField()
    spend = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    components = JSONText(null=True)
    reason = models.TextField()
    decision = JSONText(null=True)
    evidence = JSONText(null=True)
    classes = JSONText(null=True)

    # Not stored: `runs.results.verdicts.note_passes` sets it.
    passed: bool | None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "gauge_version", "attempt"], name="one_observation_per_attempt")
        ]
        indexes = [models.Index(fields=["gauge_version", "id"], name="observations_in_order")]

    @property
    def outcome(self) -> StatusLabel:
        return Status(self.status).label


class Counter(models.Model):
    """A named number: the last id given to a run or an observation, a time, or a sign that something has changed."""

    name = models.CharField(max_length=20, primary_key=True)
    value = models.BigIntegerField()

    @classmethod
    def read(cls, name: str) -> int:
        return cls.objects.filter(name=name).values_list("value", flat=True).first() or 0

    @classmethod
    def put(cls, name: str, value: int) -> None:
        cls.objects.update_or_create(name=name, defaults={"value": value})

    @classmethod
    def change(cls, name: str) -> None:
        cls.put(name, cls.unused())

    @staticmethod
    def unused() -> int:
        """A random value, since a count could come round again after a restore."""
        return secrets.randbits(62)


class PinsInForce(models.Manager["Pin"]):
    def get_queryset(self) -> models.QuerySet["Pin"]:
        return super().get_queryset().filter(retired=False)


class Pin(models.Model):
    """A live run that became the case `name` of the pinned dataset.

    `corrections` holds the input or the reference where the case's is not the run's. A pin that is changed or removed
    is only `retired`, so that the evaluations on it still find their live run.
    """

    name = models.CharField(max_length=100)
    run = models.ForeignKey(Run, models.PROTECT, related_name="pins")
    created_at = models.DateTimeField(auto_now_add=True)
    corrections = JSONText(default=dict)
    retired = models.BooleanField(default=False)

    objects = PinsInForce()
    with_retired = models.Manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=models.Q(retired=False), name="one_pin_per_name")
        ]


class TraceSpan(models.Model):
    """Spans are kept because a trace may arrive in parts. `assembled` says that its trace's run includes this one."""

    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    assembled = models.BooleanField(default=False)
    received = models.FloatField()
    content = JSONText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace_id", "span_id"], name="one_span_per_id")]
        indexes = [models.Index(fields=["received"], condition=models.Q(assembled=False), name="loose_spans")]
