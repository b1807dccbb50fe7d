"""What an ingest has stored so far."""

from django.db import models

from gauges.database import JSONText


class Receipt(models.Model):
    """The runs of one step, kept until its ingest ends. `digest` is of the file's rows up to the last of them."""

    digest = models.CharField(max_length=64, primary_key=True)
    run_ids = JSONText()
