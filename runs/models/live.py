"""What taking in live runs keeps beside them."""

from django.db import models

from gauges.database import JSONText

IGNORED_FOR = 7 * 86_400


class Masking(models.Model):
    """One `[redact]` that has been in force, last from `since` on. The one with the highest id is the latest.

    `key` is the key of the masks or, if the rules have a `key_env`, a hash by which that key is known again.
    """

    rules = JSONText()
    key = models.CharField(max_length=64)
    since = models.FloatField()


class Receipt(models.Model):
    """The runs of one step, kept until its ingest ends. `digest` is of the file's rows up to the last of them."""

    digest = models.CharField(max_length=64, primary_key=True)
    run_ids = JSONText()


class IgnoredTrace(models.Model):
    """A trace that shows no sign of a program at work. It is counted, and its spans kept, for `IGNORED_FOR` seconds."""

    trace_id = models.CharField(max_length=32, primary_key=True)
    received = models.FloatField(db_index=True)
