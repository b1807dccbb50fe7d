"""How live runs have been masked."""

from django.db import models

from gauges.database import JSONText


class Masking(models.Model):
    """One `[redact]` that has been in force, last from `since` on. The one with the highest id is the latest.

    `key` is the key of the masks or, if the rules have a `key_env`, a hash by which that key is known again.
    """

    rules = JSONText()
    key = models.CharField(max_length=64)
    since = models.FloatField()
