from django.db import models

from gauges.database import JSONText
from runs.models.evaluations import Evaluation


class HiddenRuns(models.Model):
    """The runs that are out of sight while an evaluation is being imported or deleted.

    `spans` has the first and the last id of each stretch of them, in order. `touched_at` is the last step of a delete.
    """

    evaluation = models.OneToOneField(Evaluation, models.CASCADE, related_name="+")
    spans = JSONText(default=list)
    touched_at = models.DateTimeField(null=True)


class Removal(models.Model):
    """A stretch of runs that were removed in this epoch, and that a process may therefore still hold in its arrays."""

    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
