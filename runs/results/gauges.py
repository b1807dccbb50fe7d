"""Gauges and their versions, with their readings over all their evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Exists, OuterRef

from gauges.core.errors import NotFound
from gauges.core.jsontext import fields_of
from gauges.core.language import render
from gauges.core.stats.bars import BarReading
from gauges.core.stats.reading import Reading
from gauges.gauge_versions import active_gauges
from gauges.gauge_versions import find_gauge as find_gauge
from gauges.metric_versions import defects_of
from gauges.models import Gauge, GaugeVersion, Owner
from gauges.selection import applies
from runs.datasets.gauge_fit import Subject, choose_gauges
from runs.models import DatasetVersion, EvaluationGauge
from runs.results.arrays.snapshot import Snapshot
from runs.results.lists import Listing
from runs.results.scopes import EVERYTHING, RunScope, gauge_scope
from runs.results.selections import Selection
from runs.results.standings import Standing, Standings, worst_first
from runs.results.tallied import selection_reading

NO_STANDING = "No program has a standing: these runs were picked, or are from earlier or unfinished work."
NO_REPEATS = "Live runs have no repeats, so only an evaluation can judge this bar."


@dataclass(frozen=True, kw_only=True)
class GaugeReading(Reading):
    """The figures pool all runs in scope. Each `bar` is that of the worst standing among them."""

    standings: list[Standing]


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
    reading: GaugeReading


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


def find_gauge_version(gauge: Gauge, number: int | None) -> GaugeVersion:
    """By number, or else the current one."""
    if version := gauge.version if number is None else gauge.versions.filter(number=number).first():
        return version
    raise NotFound(f"Gauge {gauge.name} has no version {number}.")


def archived_gauge_names() -> list[str]:
    return list(Gauge.objects.filter(archived=True).order_by("name").values_list("name", flat=True))


def free_gauge_names(program: str, dataset: DatasetVersion) -> list[str]:
    """The declared gauges that judge a program on a dataset unasked."""
    return [gauge.name for gauge in choose_gauges(Subject(program, dataset), [], []).gauges if not gauge.built_in]


def pooled_reading(
    snapshot: Snapshot, gauge: Gauge, scope: RunScope = EVERYTHING, version: GaugeVersion | None = None
) -> Reading:
    """All the runs in scope, whatever their program or task. A number that mixes subjects gets no bar."""
    version = version or gauge.version
    spec, scope = gauge.spec_at(version).without_bar(), gauge_scope(gauge, scope)

    return selection_reading(Selection(snapshot, scope, version), spec, brief=False)


def read_gauge(found: Standings, gauge: Gauge, version: GaugeVersion | None = None) -> GaugeReading:
    """At its current version, or at an earlier one under that version's own bar."""
    pooled, standings = pooled_reading(found.snapshot, gauge, found.scope, version), found.of(gauge, version)
    bar = gauge.spec_at(version or gauge.version).bar
    pooled = pooled.brief() if found.brief else pooled

    def judged(reading: Reading, among: list[Standing]) -> Reading:
        if bar and not any(each.reading.bar for each in among):
            why = NO_REPEATS if among else NO_STANDING if reading.n else "No run has a score."
            return replace(reading, bar=BarReading(bar.text, None, "incomplete", None, None, why))
        return replace(reading, bar=worst_first(among)[0].reading.bar) if bar else reading

    sides = {
        provenance: judged(side, [each for each in standings if each.provenance == provenance])
        for provenance, side in (pooled.by_provenance or {}).items()
    }
    return GaugeReading(**fields_of(replace(judged(pooled, standings), by_provenance=sides)), standings=standings)


def readings_of(
    gauges: Iterable[Gauge], scope: RunScope = EVERYTHING, *, brief: bool = True
) -> dict[str, GaugeReading]:
    found = Standings(scope, brief=brief)
    return {gauge.name: read_gauge(found, gauge) for gauge in gauges}


def gauge_readings(program: str | None = None, scope: RunScope | None = None) -> dict[str, GaugeReading]:
    """`scope` narrows the program's runs."""
    return readings_of(listed_gauges(program), scope or RunScope.of(program), brief=False)


def standings_of(gauges: Iterable[Gauge], scope: RunScope = EVERYTHING) -> dict[str, list[Standing]]:
    found = Standings(scope)
    return {gauge.name: found.of(gauge) for gauge in gauges}


def gauge_entry(gauge: Gauge, scope: RunScope = EVERYTHING) -> GaugeEntry:
    current = _version_entry(Standings(scope, brief=False), gauge, gauge.version)
    return GaugeEntry(gauge.name, Owner(gauge.owner), gauge.file or None, gauge.archived, current)


def list_gauge_versions(gauge: Gauge, scope: RunScope = EVERYTHING) -> Listing[GaugeVersionEntry]:
    """Newest first, each with the reading of its own scores."""
    found = Standings(scope)
    return Listing(gauge.versions.order_by("-number")).map(lambda version: _version_entry(found, gauge, version))


def _version_entry(found: Standings, gauge: Gauge, version: GaugeVersion) -> GaugeVersionEntry:
    return GaugeVersionEntry(
        number=version.number,
        fingerprint=version.fingerprint,
        text=render(gauge.spec_at(version)),
        kind=version.kind,
        paid=version.paid,
        files=list(version.files),
        known_defects=[defect.text for defect in defects_of(version)],
        created_at=version.created_at,
        reading=read_gauge(found, gauge, version),
    )
