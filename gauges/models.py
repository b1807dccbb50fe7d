"""Gauges, metrics and the files that their versions keep."""

from collections.abc import Mapping
from functools import cached_property

from django.db import models

from gauges.core.gauge import BUILT_IN, GaugeSpec, spec_from_json
from gauges.core.jsontext import digest
from gauges.core.judges.contract import Frozen
from gauges.database import JSONText


class Owner(models.TextChoices):
    """Who may change a declaration. The product owns what nobody declared, such as a bundle's or `--metric`'s gauge."""

    FILE = "file"
    DASHBOARD = "dashboard"
    PRODUCT = "product"


class Blob(models.Model):
    """A stored file, named by its content."""

    digest = models.CharField(max_length=64, primary_key=True)
    content = models.BinaryField()

    @staticmethod
    def keep(files: Mapping[str, bytes]) -> dict[str, str]:
        blobs = {path: Blob(digest(content), content) for path, content in files.items()}
        Blob.objects.bulk_create(blobs.values(), ignore_conflicts=True)
        return {path: blob.digest for path, blob in blobs.items()}

    @classmethod
    def fetch(cls, digests: Mapping[str, str]) -> dict[str, bytes]:
        blobs = cls.objects.in_bulk(set(digests.values()))
        return {path: bytes(blobs[name].content) for path, name in digests.items()}


class MetricVersion(models.Model):
    name = models.CharField(max_length=100)
    version = models.CharField(max_length=100)
    definition = JSONText()
    fingerprint = models.CharField(max_length=64)
    owner = models.CharField(max_length=10, choices=Owner)
    archived = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="one_metric_version")]

    @property
    def key(self) -> str:
        return f"{self.name}@{self.version}"


class Gauge(models.Model):
    """`declaration` is the gauge as it stands, bar included. `uploads` are the files given on a page, by digest."""

    name = models.CharField(max_length=210, unique=True)
    owner = models.CharField(max_length=10, choices=Owner)
    file = models.TextField(default="")
    declaration = JSONText()
    uploads = JSONText(default=dict)
    current = models.ForeignKey("GaugeVersion", models.SET_NULL, null=True, related_name="+")
    archived = models.BooleanField(default=False)

    @cached_property
    def spec(self) -> GaugeSpec:
        return spec_from_json(self.declaration)

    @property
    def version(self) -> "GaugeVersion":
        assert self.current is not None, "a gauge is stored together with its first version"
        return self.current

    @property
    def built_in(self) -> bool:
        return self.name in BUILT_IN

    @property
    def is_check(self) -> bool:
        """Whether `evaluate` made it for a common check. Its versions then stand side by side, one for each field."""
        return self.owner == Owner.PRODUCT and not (self.archived or self.built_in or "@" in self.name)

    @property
    def is_editable(self) -> bool:
        """Whether the dashboard may declare it anew. A metric version's own gauge never changes."""
        return (self.owner != Owner.FILE or self.archived) and "@" not in self.name

    def spec_at(self, version: "GaugeVersion") -> GaugeSpec:
        """The current version is read under the bar as it stands, and an earlier one under its own."""
        if version.pk == self.current_id:
            return self.spec
        # A check's bar is that of one evaluation alone.
        return version.spec.without_bar() if self.is_check else version.spec


class GaugeVersion(models.Model):
    """`kind` is the judge's, or "std". `inputs` maps each input's name to the id of the version that feeds this one."""

    gauge = models.ForeignKey(Gauge, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=64)
    kind = models.CharField(max_length=20)
    declaration = JSONText()
    definition = JSONText()
    files = JSONText()
    paths = JSONText()
    inputs = JSONText()
    model = models.TextField(null=True)
    paid = models.BooleanField()
    metric = models.ForeignKey(MetricVersion, models.PROTECT, null=True, related_name="gauge_versions")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["gauge", "fingerprint"], name="one_gauge_version_per_content"),
            models.UniqueConstraint(fields=["gauge", "number"], name="one_gauge_version_per_number"),
        ]

    @cached_property
    def spec(self) -> GaugeSpec:
        """The declaration that first made this version. The bar in force is the gauge's or an evaluation's."""
        return spec_from_json(self.declaration)

    def frozen(self) -> Frozen:
        from_page = self.kind == "exec" and bool(self.gauge.uploads)
        return Frozen(self.definition, Blob.fetch(self.files), self.model, tuple(self.paths), from_page)

    @property
    def is_auditable(self) -> bool:
        """The audit makes up outputs and calls no model, so it needs a metric, or an exec judge without inputs."""
        return self.metric_id is not None or (self.kind == "exec" and not self.inputs)


class KnownDefect(models.Model):
    """A note on a metric version or a gauge version, outside its fingerprint."""

    metric = models.ForeignKey(MetricVersion, models.CASCADE, null=True, related_name="defects")
    gauge_version = models.ForeignKey(GaugeVersion, models.CASCADE, null=True, related_name="defects")
    text = models.TextField()
    owner = models.CharField(max_length=10, choices=Owner)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(metric__isnull=True) ^ models.Q(gauge_version__isnull=True),
                name="defect_has_one_subject",
            )
        ]
