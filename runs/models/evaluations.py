import uuid
from enum import StrEnum
from functools import cached_property

from django.db import models

from gauges.core.gauge import GaugeSpec, spec_from_json
from gauges.database import JSONText
from gauges.models import GaugeVersion
from runs.models.datasets import Case, Dataset, DatasetVersion
from runs.models.evidence import Run
from runs.models.programs import CALLABLE, ProgramVersion
from runs.models.protocol import Protocol, ProtocolField

# The statuses of an evaluation whose rows are still being written or removed. Users never meet them.
STORING, DELETING = PARTIAL = ("storing", "deleting")
MOST_RUNS, MOST_CONCURRENCY = 2_000_000, 1024
# Kind.SCORING as a filter.
SCORINGS = models.Q(dataset_version=None)


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Kind(StrEnum):
    """An evaluation runs a program on cases. A rescore judges one's runs again. A scoring judges chosen past runs."""

    EVALUATION = "evaluation"
    RESCORE = "rescore"
    SCORING = "scoring"


OPEN = (State.QUEUED, State.RUNNING)


class WholeEvaluations(models.Manager["Evaluation"]):
    def get_queryset(self) -> models.QuerySet["Evaluation"]:
        return super().get_queryset().exclude(status__in=PARTIAL)


class Evaluation(models.Model):
    """A batch of work on runs. What sort of work is its `kind`.

    `attended` means that a command does the work, so workers keep out. `revision` grows whenever a slot changes.
    `observed` holds the model settings and libraries seen at run time, and `summary` the readings when work last ended.
    `uid` is the evaluation's identity in other workspaces. `notes` say what was left out of it, and why.
    `unknown_calls` may have been billed, and count against the cap as `assumed_spend`. `refused` is the number of
    inputs whose refusals last paused it. The members of a set share a `set_id`, which is the id of the first, and
    each holds the `spend_cap` of all together. A scoring of a random sample has `sample_of`: the names of its gauge
    and of any program that it was kept to, by which the next one finds it.
    """

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    program_version = models.ForeignKey(ProgramVersion, models.PROTECT, null=True, related_name="evaluations")
    dataset_version = models.ForeignKey(DatasetVersion, models.PROTECT, null=True, related_name="evaluations")
    rescore_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="rescores")
    set_id = models.BigIntegerField(null=True, db_index=True)
    split = models.TextField(null=True)
    limit = models.PositiveIntegerField(null=True)
    repeats = models.PositiveIntegerField(default=1)
    seed = models.BigIntegerField(default=0)
    concurrency = models.PositiveIntegerField(null=True)
    spend_cap = models.FloatField(null=True)
    program_spend = models.FloatField(default=0)
    judge_spend = models.FloatField(default=0)
    unknown_calls = models.BigIntegerField(default=0)
    assumed_spend = models.FloatField(default=0)
    cap_removed = models.BooleanField(default=False)
    refused = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    reason = models.TextField(default="")
    sample_of = models.TextField(default="", db_default="")
    cases = models.PositiveIntegerField()
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    revision = models.BigIntegerField(default=0)
    attended = models.BooleanField(default=False)
    imported = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    protocol: Protocol = ProtocolField(default=Protocol)  # type: ignore[assignment]
    observed = JSONText(default=dict)
    warnings = JSONText(default=list)
    notes = JSONText(default=list)
    summary = JSONText(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = WholeEvaluations()
    with_partial = models.Manager()

    @property
    def kind(self) -> Kind:
        if self.dataset_version_id is None:
            return Kind.SCORING
        return Kind.RESCORE if self.rescore_of_id else Kind.EVALUATION

    @property
    def is_scoring(self) -> bool:
        return self.kind == Kind.SCORING

    @property
    def called(self) -> str:
        """For the start of a sentence."""
        return f"{'Scoring' if self.is_scoring else 'Evaluation'} {self.pk}"

    @property
    def makes_runs(self) -> bool:
        """The other kinds judge runs that are stored already, and never call a program."""
        return self.kind == Kind.EVALUATION

    @property
    def program(self) -> ProgramVersion:
        assert self.program_version is not None, "a scoring has no program"
        return self.program_version

    @property
    def dataset(self) -> DatasetVersion:
        assert self.dataset_version is not None, "a scoring has no dataset"
        return self.dataset_version

    @property
    def members(self) -> models.QuerySet["Evaluation"]:
        """Those that work and stop with it, under one cap: its set, or else itself alone."""
        together = {"pk": self.pk} if self.set_id is None else {"set_id": self.set_id}
        return Evaluation.objects.filter(**together).order_by("id")

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_finished(self) -> bool:
        return self.status == State.FINISHED

    @property
    def is_on_pins(self) -> bool:
        return not self.is_scoring and self.dataset.dataset.is_pinned

    @property
    def sample(self) -> int | None:
        """How many cases were to be drawn, by its `seed`."""
        return self.protocol.selection.sample

    @property
    def is_hand_picked(self) -> bool:
        """Whether its cases were named. A protocol that predates saying so has fewer than its settings would give."""
        if self.is_scoring:
            return False
        size = self.dataset.size if self.split is None else self.dataset.splits.get(self.split, 0)
        return self.protocol.selection.named or self.cases < min(size, self.limit or self.sample or size)

    @property
    def may_call_model(self) -> bool:
        """Whether its program may. Unknown is never taken for no."""
        return self.protocol.model.uses_model is not False or bool(self.observed.get("models"))

    @property
    def replays(self) -> bool:
        """Recorded outputs may carry a ledger, but that was spent when they were made."""
        return self.program_version is not None and self.program_version.kind == "recorded"

    @property
    def needs_caller(self) -> bool:
        """Whether its runs are made by a callable, which only a caller of `evaluate` has."""
        return self.makes_runs and self.program.kind == CALLABLE

    @property
    def spent(self) -> float:
        return self.program_spend + self.judge_spend

    @property
    def counted_spend(self) -> float:
        """What the cap goes by."""
        return self.spent + self.assumed_spend


class EvaluationGauge(models.Model):
    """A gauge version that an evaluation uses, with the bar that stood at its start."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="gauges")
    version = models.ForeignKey(GaugeVersion, models.PROTECT, related_name="uses")
    declaration = JSONText()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["evaluation", "version"], name="one_use_per_gauge_version")]

    @cached_property
    def spec(self) -> GaugeSpec:
        return spec_from_json(self.declaration)


class Slot(models.Model):
    """One (case, repeat) of an evaluation, and the unit of work. Slots are worked in the order of their ids.

    A slot without an evaluation is a live run that waits for the free gauges; it is removed when done.
    `retry` asks for another attempt at the run's judge errors, and `replaces` is the failed run to attempt again.
    """

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, null=True, related_name="slots", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    repeat = models.PositiveIntegerField()
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="slots")
    done = models.BooleanField()
    retry = models.BooleanField()
    replaces = models.BigIntegerField(null=True)
    lease = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["evaluation", "case", "repeat"], name="one_slot_per_repeat")]
        indexes = [
            models.Index(fields=["evaluation", "lease", "id"], condition=models.Q(done=False), name="open_slots")
        ]


class Baseline(models.Model):
    """`split` is empty for all cases, because NULLs would escape the constraint."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="baselines")
    split = models.TextField(default="")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="baseline_of")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "split"], name="one_baseline_per_split")]


class Submission(models.Model):
    """A form that starts work, known by a digest. `answer` is the address that it led to, and empty until it has."""

    key = models.CharField(max_length=64, primary_key=True)
    answer = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)
