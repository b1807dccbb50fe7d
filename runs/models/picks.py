from django.db import models

from gauges.models import GaugeVersion
from runs.models.evaluations import Evaluation, State
from runs.models.evidence import Run


class PickQuery(models.QuerySet["Pick"]):
    def apart(self) -> "PickQuery":
        return self.exclude(taken_by__status=State.FINISHED)


class Pick(models.Model):
    """A run that a gauge version judged only because someone chose that run, which says nothing of the others.

    It stays apart from its program's standing until `taken_by`, a scoring of all the runs around it, has finished.
    A picked label has no such scoring: see runs.results.picks.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="picks")
    gauge_version = models.ForeignKey(GaugeVersion, models.CASCADE, related_name="picks", db_index=False)
    taken_by = models.ForeignKey(Evaluation, models.SET_NULL, null=True, related_name="+")

    objects = PickQuery.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gauge_version", "run"], name="one_pick_per_run")]
