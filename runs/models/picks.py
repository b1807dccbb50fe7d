from django.db import models
from django.db.models import Exists, OuterRef

from gauges.models import GaugeVersion
from runs.models.evaluations import Evaluation, Slot, State
from runs.models.evidence import Run


class PickQuery(models.QuerySet["Pick"]):
    def apart(self) -> "PickQuery":
        before = Slot.objects.filter(evaluation=OuterRef("evaluation"), done=False, id__lt=OuterRef("id"))
        own = Slot.objects.filter(evaluation=OuterRef("taken_by"), run=OuterRef("run"), done=True)
        reached = own.exclude(evaluation__sample_of="").filter(~Exists(before))
        return self.exclude(taken_by__status=State.FINISHED).filter(~Exists(reached))


class Pick(models.Model):
    """A run that a gauge version judged only because someone chose that run, which says nothing of the others.

    It stays apart from its program's standing until `taken_by`, a scoring of all the runs around it, has finished.
    A random sample that drew the run need only have come as far as it.
    A picked label has no such scoring: see runs.results.picks.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="picks")
    gauge_version = models.ForeignKey(GaugeVersion, models.CASCADE, related_name="picks", db_index=False)
    taken_by = models.ForeignKey(Evaluation, models.SET_NULL, null=True, related_name="+")

    objects = PickQuery.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gauge_version", "run"], name="one_pick_per_run")]
