"""How far the webhook has been told of alerts."""

from django.db import models


class Webhook(models.Model):
    """One row, for as long as evalsite.toml names a webhook. It holds neither the URL nor a message.

    The events up to `done` are dealt with, and those up to `earlier` came before the webhook. `lease` is that of the
    worker that is sending. `problem` is why the last try failed, and `unusable` what a worker finds in its environment.
    """

    done = models.BigIntegerField()
    earlier = models.BigIntegerField()
    lease = models.BigIntegerField(null=True)
    failures = models.PositiveIntegerField(default=0)
    problem = models.TextField(default="")
    unusable = models.TextField(default="")
    retry_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
