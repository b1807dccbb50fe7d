"""Metric versions and known defects."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from django.db.models import Count

from gauges.core.jsontext import JSON
from gauges.core.metrics.definition import MetricDefinition
from gauges.gauge_versions import active_gauges
from gauges.metric_versions import defects_of as defects_of
from gauges.metric_versions import find_metric as find_metric
from gauges.models import Gauge, KnownDefect, MetricVersion, Owner
from runs.results.lists import Listing


@dataclass(frozen=True)
class MetricEntry:
    """`key` is NAME@VERSION."""

    key: str
    name: str
    version: str
    fingerprint: str
    definition: dict[str, JSON]
    owner: Owner
    archived: bool
    known_defects: list[str]
    created_at: datetime


@dataclass(frozen=True)
class MetricDetails:
    """`gauges` are the declared ones that it judges for."""

    metric: MetricVersion
    definition: MetricDefinition
    gauges: list[str]
    defects: list[KnownDefect]


@dataclass(frozen=True)
class DefectEntry:
    """`subject` is a metric version as NAME@VERSION, or a gauge's name."""

    id: int
    subject: str
    text: str
    owner: Owner


def metric_entry(metric: MetricVersion) -> MetricEntry:
    stated = metric.key, metric.name, metric.version, metric.fingerprint, metric.definition, Owner(metric.owner)
    return MetricEntry(*stated, metric.archived, [defect.text for defect in metric.defects.all()], metric.created_at)


def list_metrics(archived: bool = False) -> Listing[MetricVersion]:
    """An item for each version."""
    return Listing(MetricVersion.objects.filter(archived=archived).prefetch_related("defects").order_by("name", "id"))


def metric_details(name: str | None = None, *, archived: bool = False) -> list[MetricDetails]:
    """Every version of one metric, or else those of all metrics that are `archived` or not. v10 follows v9."""
    stored = MetricVersion.objects
    versions = stored.filter(archived=archived) if name is None else stored.filter(name=name)
    gauges = [gauge for gauge in active_gauges() if gauge.owner != Owner.PRODUCT]
    return [
        MetricDetails(
            each,
            MetricDefinition.model_validate(each.definition),
            [gauge.name for gauge in gauges if gauge.version.metric_id == each.pk],
            list(each.defects.all()),
        )
        for each in sorted(versions.prefetch_related("defects"), key=lambda v: (v.name, len(v.version), v.version))
    ]


def next_version_name(metric: str) -> str:
    taken = set(MetricVersion.objects.filter(name=metric).values_list("version", flat=True))
    return next(f"v{number}" for number in count(len(taken) + 1) if f"v{number}" not in taken)


def defect_entry(defect: KnownDefect) -> DefectEntry:
    subject = defect.gauge_version.gauge.name if defect.gauge_version else defect.metric and defect.metric.key
    return DefectEntry(defect.pk, subject or "", defect.text, Owner(defect.owner))


def list_defects() -> Listing[DefectEntry]:
    return Listing(KnownDefect.objects.select_related("metric", "gauge_version__gauge")).map(defect_entry)


def defect_counts(gauges: Iterable[Gauge]) -> dict[str, int]:
    noted = KnownDefect.objects.values_list("metric", "gauge_version").annotate(count=Count("id")).order_by()
    counts = {(metric, version): count for metric, version, count in noted}
    return {
        gauge.name: counts.get((gauge.version.metric_id, None if gauge.version.metric_id else gauge.current_id), 0)
        for gauge in gauges
    }
