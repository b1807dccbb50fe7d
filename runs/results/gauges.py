"""Gauges and their versions, with their readings over all their evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef

from gauges.core.language import render
from gauges.core.stats.reading import Reading
from gauges.gauge_versions import active_gauges
from gauges.gauge_versions import find_gauge as find_gauge
from gauges.metric_versions import defects_of
from gauges.models import Gauge, GaugeVersion, Owner
from gauges.selection import applies, free_gauges
from runs.models import EvaluationGauge
from runs.results.arrays.snapshot import Snapshot
from runs.results.lists import Listing
from runs.results.readings import reading_of
from runs.results.scopes import EVERYTHING, RunScope, gauge_scope, rows_in


@dataclass(frozen=True)
class GaugeVersionEntry:
    number: int
    fingerprint: str
    text: str
    kind: str
    paid: bool
    files: list[str]
    known_defects: list[str]
    created_at: datetime
    reading: Reading


@dataclass(frozen=True)
class GaugeEntry:
    name: str
    owner: Owner
    file: str | None
    archived: bool
    current: GaugeVersionEntry


def declared_gauges() -> list[Gauge]:
    """All but the archived, by name."""
    return list(active_gauges().select_related("current__metric"))


def listed_gauges(program: str | None = None) -> list[Gauge]:
    """The declared gauges, the metric versions that evaluations have used, and last the built-in gauges."""
    used = Exists(EvaluationGauge.objects.filter(version__gauge=OuterRef("pk")))
    gauges = [
        gauge
        for gauge in active_gauges().annotate(used=used)
        if (gauge.owner != Owner.PRODUCT or gauge.built_in or gauge.used) and (not program or applies(gauge, program))
    ]
    return sorted(gauges, key=lambda gauge: (gauge.built_in, gauge.owner == Owner.PRODUCT and not gauge.built_in))


def archived_gauge_names() -> list[str]:
    return list(Gauge.objects.filter(archived=True).order_by("name").values_list("name", flat=True))


def free_gauge_names(program: str) -> list[str]:
    """The declared gauges that judge a program unasked."""
    return [gauge.name for gauge in free_gauges(program) if not gauge.built_in]


def read_gauge(
    snapshot: Snapshot, gauge: Gauge, scope: RunScope = EVERYTHING, version: GaugeVersion | None = None
) -> Reading:
    """A gauge's reading at its current version, or at an earlier one under that version's own bar."""
    version = version or gauge.version
    spec, scope = gauge.spec_at(version), gauge_scope(gauge, scope)

    def compute() -> Reading:
        return reading_of(snapshot.sample(version, rows_in(snapshot, scope, version)), spec, version, bar_on_live=True)

    return snapshot.remember(("reading", snapshot.stamp(version), spec, scope), compute)


def readings_of(gauges: Iterable[Gauge], scope: RunScope = EVERYTHING) -> dict[str, Reading]:
    snapshot = Snapshot()
    return {gauge.name: read_gauge(snapshot, gauge, scope) for gauge in gauges}


def gauge_readings(program: str | None = None) -> dict[str, Reading]:
    return readings_of(listed_gauges(program), RunScope.of(program))


def gauge_entry(gauge: Gauge, scope: RunScope = EVERYTHING) -> GaugeEntry:
    current = _version_entry(Snapshot(), gauge, gauge.version, scope)
    return GaugeEntry(gauge.name, Owner(gauge.owner), gauge.file or None, gauge.archived, current)


def list_gauge_versions(gauge: Gauge, scope: RunScope = EVERYTHING) -> Listing[GaugeVersionEntry]:
    """Newest first, each with the reading of its own scores."""
    snapshot = Snapshot()
    return Listing(gauge.versions.order_by("-number")).map(
        lambda version: _version_entry(snapshot, gauge, version, scope)
    )


def _version_entry(snapshot: Snapshot, gauge: Gauge, version: GaugeVersion, scope: RunScope) -> GaugeVersionEntry:
    return GaugeVersionEntry(
        number=version.number,
        fingerprint=version.fingerprint,
        text=render(gauge.spec_at(version)),
        kind=version.kind,
        paid=version.paid,
        files=list(version.files),
        known_defects=[defect.text for defect in defects_of(version)],
        created_at=version.created_at,
        reading=read_gauge(snapshot, gauge, scope, version),
    )
