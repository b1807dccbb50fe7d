from django.db import models

from gauges.database import JSONText
from runs.models.evaluations import Evaluation, EvaluationGauge


class Amendment(models.Model):
    """Other work judged runs that an evaluation shares with it, and so changed the reading of one of its gauges.

    `cause` is the Kind of that work or "bundle", and outlives it. `before` is the reading that was stored until then.
    `summarised` says that the evaluation's `summary` has caught up.
    """

    use = models.ForeignKey(EvaluationGauge, models.CASCADE, related_name="amendments")
    by = models.ForeignKey(Evaluation, models.SET_NULL, null=True, related_name="+")
    cause = models.CharField(max_length=10)
    runs = models.PositiveIntegerField(default=0)
    at = models.DateTimeField(auto_now=True)
    before = JSONText(null=True)
    summarised = models.BooleanField(default=False)
