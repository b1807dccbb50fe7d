"""Gauges and their versions, with their readings over all their evidence."""

from django.db.models import Exists, OuterRef

from gauges.choosing import applies
from gauges.core.stats.reading import Reading
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge, GaugeVersion, Owner
from runs.models import EvaluationGauge
from runs.results.arrays.snapshot import Snapshot
from runs.results.readings import reading_of
from runs.results.scopes import EVERYTHING, RunScope, gauge_scope, rows_in


def listed_gauges(program: str | None = None) -> list[Gauge]:
    """The declared gauges, the metric versions that evaluations have used, and last the built-in gauges."""
    used = Exists(EvaluationGauge.objects.filter(version__gauge=OuterRef("pk")))
    gauges = [
        gauge
        for gauge in active_gauges().annotate(used=used)
        if (gauge.owner != Owner.PRODUCT or gauge.built_in or gauge.used) and (not program or applies(gauge, program))
    ]
    return sorted(gauges, key=lambda gauge: (gauge.built_in, gauge.owner == Owner.PRODUCT and not gauge.built_in))


def gauge_reading(
    snapshot: Snapshot, gauge: Gauge, scope: RunScope = EVERYTHING, version: GaugeVersion | None = None
) -> Reading:
    """A gauge's reading at its current version, or at an earlier one under that version's own bar."""
    version = version or gauge.version
    spec = gauge.spec if version.pk == gauge.current_id else version.spec
    scope = gauge_scope(gauge, scope)

    def compute() -> Reading:
        return reading_of(snapshot.sample(version, rows_in(snapshot, scope, version)), spec, version, bar_on_live=True)

    return snapshot.remember(("reading", snapshot.stamp(version), spec, scope), compute)


def gauge_readings(program: str | None = None) -> dict[str, Reading]:
    snapshot, scope = Snapshot(), RunScope.of_program(program)
    return {gauge.name: gauge_reading(snapshot, gauge, scope) for gauge in listed_gauges(program)}
