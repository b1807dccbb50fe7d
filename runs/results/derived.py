"""The gauges that are derived from another."""

from gauges.core.graph import inputs_first
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge


def derived_without_evidence(gauge: Gauge) -> list[str]:
    """Those, however indirectly derived, whose current version has judged no run. Each comes after its inputs."""
    gauges, reached = {each.name: each for each in active_gauges()}, [gauge.name]
    for name in inputs_first({name: each.spec for name, each in gauges.items()}):
        if set(gauges[name].spec.inputs) & set(reached):
            reached.append(name)
    return [name for name in reached[1:] if not gauges[name].version.observations.exists()]
