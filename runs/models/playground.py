"""Playgrounds. Nothing here is a `Run` or an `Observation`, which keeps drafts out of every reading and list."""

from django.db import models

from gauges.database import JSONText
from runs.models.datasets import Case, DatasetVersion
from runs.models.evaluations import Evaluation
from runs.models.programs import ProgramVersion
from runs.models.work import Lease

# The statuses of a try, beside those of `State`. Try 0 is the start: it holds stored runs' results, and never runs.
START, UNSENT = "start", "unsent"
MOST_CASES, MOST_TRIES = 20, 500
FIRST_CAP = 1.0


class Playground(models.Model):
    """Drafts of a prompt that is to do better than `original`, on a few cases.

    Its cases come from `dataset_version`, and are picked by `gauge` in `evaluation`, where it has those. `opened_on` is
    the id of the run that it was opened from. `paid` names the paid gauges that are ticked. `revision` grows whenever
    what a page shows of it changes. `saved` names the programs that its drafts were saved as.
    """

    original = models.ForeignKey(ProgramVersion, models.CASCADE, related_name="+")
    dataset_version = models.ForeignKey(DatasetVersion, models.CASCADE, null=True, related_name="+")
    evaluation = models.ForeignKey(Evaluation, models.SET_NULL, null=True, related_name="+")
    gauge = models.TextField(default="")
    opened_on = models.BigIntegerField(null=True)
    paid = JSONText(default=list)
    saved = JSONText(default=list)
    spend_cap = models.FloatField(null=True, default=FIRST_CAP)
    spent = models.FloatField(default=0)
    unknown_calls = models.BigIntegerField(default=0)
    assumed_spend = models.FloatField(default=0)
    revision = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def counted_spend(self) -> float:
        """What the cap goes by."""
        return self.spent + self.assumed_spend

    def touch(self) -> None:
        Playground.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1)


class PlaygroundCase(models.Model):
    """A copy of a case or of a live run's input. `run` is the id of the run that it starts from.

    One that is `removed` stays, since it has been seen. `from_use` is as a `Job`'s.
    """

    playground = models.ForeignKey(Playground, models.CASCADE, related_name="cases")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+", db_index=False, db_constraint=False)
    run = models.BigIntegerField(null=True)
    key = models.TextField()
    scenario = models.TextField(null=True)
    from_use = models.BooleanField()
    removed = models.BooleanField(default=False)
    input = JSONText(null=True)
    reference = JSONText(null=True)
    meta = JSONText(null=True)


class Try(models.Model):
    """One draft, and the unit of work. Until it is first run it is `UNSENT`, may be edited, and may be invalid.

    `after` is the number of the try that it was made from. `gauges` has the ids of the gauge versions that judge it,
    each after its inputs. A worker holds it by its `lease`, and a lease that lapses lets go of it.
    """

    playground = models.ForeignKey(Playground, models.CASCADE, related_name="tries")
    number = models.PositiveIntegerField()
    after = models.PositiveIntegerField(default=0)
    declaration = JSONText()
    fingerprint = models.CharField(max_length=64)
    gauges = JSONText(default=list)
    status = models.CharField(max_length=10, db_index=True)
    reason = models.TextField(default="")
    lease = models.ForeignKey(Lease, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playground", "number"], name="one_try_per_number")]


class TryResult(models.Model):
    """One try on one case. `outcome` is null until the draft has run, and `judgments` go by gauge version id."""

    attempt = models.ForeignKey(Try, models.CASCADE, related_name="results")
    case = models.ForeignKey(PlaygroundCase, models.CASCADE, related_name="+")
    outcome = JSONText(null=True)
    judgments = JSONText(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attempt", "case"], name="one_result_per_try_and_case")]

    def is_whole(self, gauges: list[int]) -> bool:
        return self.outcome is not None and all(str(version) in self.judgments for version in gauges)


class Confirmation(models.Model):
    """A saved draft's evaluation beside the original's. `seen` has the row ids of the cases tuned on until then."""

    playground = models.ForeignKey(Playground, models.CASCADE, related_name="confirmations")
    number = models.PositiveIntegerField()
    draft = models.PositiveIntegerField()
    baseline = models.ForeignKey(Evaluation, models.CASCADE, related_name="+")
    candidate = models.ForeignKey(Evaluation, models.CASCADE, related_name="+")
    seen = JSONText()
    notes = JSONText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playground", "number"], name="one_confirmation_per_number")]
