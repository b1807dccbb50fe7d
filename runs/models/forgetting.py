"""What forgetting and retention keep of their own: ids, and no run's text."""

from django.db import models

from gauges.database import JSONText
from runs.models.evidence import Run


class Forgetting(models.Model):
    """Live runs that are out of sight, and what is left to do about them. The row goes when nothing is.

    `spans` are as in `HiddenRuns`. `versions` has the ids of the versions of `pinned` that go with the runs.
    `scrubs` says that SQLite's files are rewritten afterwards, which retention does without.
    """

    class Stage(models.TextChoices):
        ROWS = "rows"
        FILE = "file"
        LOG = "log"

    stage = models.CharField(max_length=10, choices=Stage, default=Stage.ROWS)
    scrubs = models.BooleanField()
    spans = JSONText(default=list)
    versions = JSONText(default=list)


class Expiry(models.Model):
    """A live run whose content was dropped. These are only added, so processes fetch just the new ones."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="expiry")


class ClosedTrace(models.Model):
    """A trace that was forgotten, known by a digest of its id, so that a late span does not bring it back."""

    key = models.CharField(max_length=32, primary_key=True)
    at = models.FloatField(db_index=True)
