from django.db import models

from gauges.core.case import CaseData
from gauges.database import JSONText
from gauges.models import Owner

PINNED = "pinned"


class Dataset(models.Model):
    """`synced` identifies the file and options last imported at sync, so that an unchanged file is not parsed again."""

    name = models.CharField(max_length=100, unique=True)
    owner = models.CharField(max_length=10, choices=Owner)
    synced = models.CharField(max_length=64, default="")
    current = models.ForeignKey("DatasetVersion", models.SET_NULL, null=True, related_name="+")
    archived = models.BooleanField(default=False)

    @property
    def is_pinned(self) -> bool:
        return self.name == PINNED


class DatasetVersion(models.Model):
    """`splits` counts cases by split, and `fields` by path. `number` is null until the last case is stored."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    fingerprint = models.CharField(max_length=64)
    size = models.PositiveIntegerField()
    splits = JSONText()
    fields = JSONText()
    origin = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "number"], name="one_dataset_version_per_number"),
            models.UniqueConstraint(
                fields=["dataset", "fingerprint"],
                condition=models.Q(number__isnull=False),
                name="one_dataset_version_per_content",
            ),
        ]


class Case(models.Model):
    """`key` is the id that users see. Within a version, row ids follow the order of the file."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="cases")
    key = models.TextField()
    split = models.TextField(null=True)
    digest = models.CharField(max_length=64)
    input = JSONText()
    reference = JSONText()
    meta = JSONText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="one_case_per_id")]

    @property
    def data(self) -> CaseData:
        return CaseData(self.key, self.split, self.input, self.reference, self.meta)
