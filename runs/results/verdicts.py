"""Whether single stored runs passed, by the rule that readings follow."""

from collections.abc import Collection, Iterable

from gauges.core.passing import passed, true_may_fail
from gauges.models import GaugeVersion
from runs.models import Observation
from runs.results.arrays.snapshot import Snapshot


def where_true_fails(version_ids: Iterable[int]) -> set[int]:
    versions = GaugeVersion.objects.filter(id__in=set(version_ids)).only("kind", "declaration")
    return {each.pk for each in versions if true_may_fail(each.spec) and Snapshot().true_fails(each)}


def note_passes(observations: Collection[Observation]) -> None:
    """Gives each its `passed`."""
    turned = where_true_fails(each.gauge_version_id for each in observations)
    for each in observations:
        each.passed = passed(each.status, each.ok, true_fails=each.gauge_version_id in turned)
