"""A run's steps lie apart from it, so that no list or reading loads them."""

from django.db import models

from gauges.database import JSONText
from runs.models.evidence import Run


class RunSteps(models.Model):
    """The steps that a program or a trace stated, and the `spend` of those with a known one, by id.

    A conversation's steps are not stored: they are read from the output.
    """

    run = models.OneToOneField(Run, models.CASCADE, related_name="stated")
    spend = JSONText()
    steps = JSONText()


class RunTool(models.Model):
    """What runs are filtered by: a tool that a run called, and whether a call of it failed.

    A row without a name says that a step of another kind failed.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=200, null=True)
    failed = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["name", "failed", "run"], name="runs_by_tool"),
            models.Index(fields=["id", "run"], condition=models.Q(failed=True), name="failed_steps"),
        ]
