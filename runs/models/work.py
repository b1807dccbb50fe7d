"""Who is working on what."""

from datetime import timedelta

from django.db import models

from runs.models.evaluations import Evaluation

EVALUATIONS = "evaluations"
LIVE = "live"
BEAT = 5.0
SILENCE = timedelta(seconds=4 * BEAT)


class Lease(models.Model):
    """One process's claim on some slots. `host`, `pid` and `born` let its own machine see at once that it died."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, null=True, related_name="leases")
    host = models.TextField()
    pid = models.BigIntegerField()
    born = models.FloatField()
    renewed_at = models.DateTimeField()


class Permit(models.Model):
    """A lease's share of a provider's concurrency."""

    lease = models.ForeignKey(Lease, models.CASCADE, related_name="permits")
    provider = models.TextField()
    count = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["lease", "provider"], name="one_permit_per_provider")]


class Worker(models.Model):
    name = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=20)
    seen_at = models.DateTimeField()
