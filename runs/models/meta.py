"""What live runs are filtered and grouped by."""

from django.db import models

from gauges.core.jsontext import JSON, dumps
from runs.models.evidence import Run

LONGEST_COPY = 2000


class RunMeta(models.Model):
    """A copy of a live run's meta as JSON, so that no input is read to find it. A run without meta has no row.

    `copy` is null if it would be long. The meta is then read from the run.
    """

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, db_column="id", related_name="meta_copy")
    copy = models.TextField(null=True)


def copy_of(meta: JSON) -> str | None:
    return text if len(text := dumps(meta)) <= LONGEST_COPY else None
