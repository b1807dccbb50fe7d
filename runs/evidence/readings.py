"""Readings of gauges over all their evidence, live and regen."""

import math
from dataclasses import dataclass
from typing import Self, TypedDict

import numpy as np
from django.db.models import Exists, OuterRef

from gauges.choosing import applies
from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.sample import Ints, Sample
from gauges.declaring import active_gauges
from gauges.models import Gauge, GaugeVersion, Owner
from runs.evidence.snapshot import Snapshot
from runs.models import EvaluationGauge, ProgramVersion
from runs.programs.declaring import find_program


class Scale(TypedDict):
    """What the statistics need to know about a gauge's scores."""

    range: tuple[float, float] | None
    pass_rates: bool


@dataclass(frozen=True)
class Scope:
    """Which runs a reading covers. Times are seconds since 1970, from `since` up to but without `until`."""

    program_versions: tuple[int, ...] | None = None
    live: bool | None = None
    since: float | None = None
    until: float | None = None

    @classmethod
    def of_program(cls, name: str | None) -> Self:
        return cls(tuple(find_program(name).versions.values_list("id", flat=True)) if name else None)


EVERYTHING = Scope()


def scale_of(spec: GaugeSpec) -> Scale:
    if spec.name in BUILT_IN:
        return Scale(range=(0, 1 if spec.name == "std.cache_hit" else math.inf), pass_rates=False)
    judged_by_metric = spec.judge is not None and spec.judge.kind == "metric"
    return Scale(range=spec.range or ((0, 1) if judged_by_metric else None), pass_rates=True)


def reading_of(sample: Sample, spec: GaugeSpec, version: GaugeVersion, *, bar_on_live: bool = False) -> Reading:
    """`spec` gives the bar, which may have changed since the version was made."""
    return read(
        sample,
        version=version.fingerprint,
        bar=spec.bar,
        lower_is_better=spec.lower_is_better,
        bar_on_live=bar_on_live,
        **scale_of(spec),
    )


def rows_in(snapshot: Snapshot, scope: Scope, version: GaugeVersion | None = None) -> Ints:
    """The latest attempts within a scope; with a gauge version, only those that it has judged."""
    runs, chosen = snapshot.runs, snapshot.latest
    if version is not None:
        chosen = chosen & snapshot.judged(version)
    if scope.program_versions is not None:
        chosen = chosen & np.isin(runs["program_version_id"], scope.program_versions)
    if scope.live is not None:
        chosen = chosen & (runs["live"] == scope.live)
    if scope.since is not None:
        chosen = chosen & (runs["started"] >= scope.since)
    if scope.until is not None:
        chosen = chosen & (runs["started"] < scope.until)
    return np.flatnonzero(chosen)


def gauge_scope(gauge: Gauge, scope: Scope = EVERYTHING) -> Scope:
    """`for` also applies when a gauge is read: every run has a ledger, and an input judges other programs' runs."""
    if not gauge.spec.programs:
        return scope
    versions = ProgramVersion.objects.filter(program__name__in=gauge.spec.programs)
    if scope.program_versions is not None:
        versions = versions.filter(id__in=scope.program_versions)
    return Scope(tuple(versions.values_list("id", flat=True)), scope.live, scope.since, scope.until)


def gauge_reading(
    snapshot: Snapshot, gauge: Gauge, scope: Scope = EVERYTHING, version: GaugeVersion | None = None
) -> Reading:
    """A gauge's reading at its current version, or at an earlier one under that version's own bar."""
    version = version or gauge.version
    spec = gauge.spec if version.pk == gauge.current_id else version.spec
    scope = gauge_scope(gauge, scope)

    def compute() -> Reading:
        return reading_of(snapshot.sample(version, rows_in(snapshot, scope, version)), spec, version, bar_on_live=True)

    return snapshot.remember(("reading", snapshot.stamp(version), spec, scope), compute)


def listed_gauges(program: str | None = None) -> list[Gauge]:
    """The declared gauges, the metric versions that evaluations have used, and last the built-in gauges."""
    used = Exists(EvaluationGauge.objects.filter(version__gauge=OuterRef("pk")))
    gauges = [
        gauge
        for gauge in active_gauges().annotate(used=used)
        if (gauge.owner != Owner.PRODUCT or gauge.built_in or gauge.used) and (not program or applies(gauge, program))
    ]
    return sorted(gauges, key=lambda gauge: (gauge.built_in, gauge.owner == Owner.PRODUCT and not gauge.built_in))


def gauge_readings(program: str | None = None) -> dict[str, Reading]:
    snapshot, scope = Snapshot(), Scope.of_program(program)
    return {gauge.name: gauge_reading(snapshot, gauge, scope) for gauge in listed_gauges(program)}
