"""The traces that gave no run."""

from django.db import models

IGNORED_FOR = 7 * 86_400


class IgnoredTrace(models.Model):
    """A trace that shows no sign of a program at work. It is counted, and its spans kept, for `IGNORED_FOR` seconds."""

    trace_id = models.CharField(max_length=32, primary_key=True)
    received = models.FloatField(db_index=True)
