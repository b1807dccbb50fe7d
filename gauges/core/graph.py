"""The order in which derived gauges can be judged."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaReview


def inputs_first(gauges: Mapping[str, GaugeSpec]) -> list[str]:
    """The names, each after its inputs. Refuses an unknown input and a cycle."""
    for gauge in gauges.values():
        for name in gauge.inputs:
            if name not in gauges:
                known = ", ".join(sorted(set(gauges) - {gauge.name}))
                raise Refused(f"Gauge {gauge.name} has the input {name}, but the gauges are: {known}.", field="inputs")
            if isinstance(gauges[name].judge, ViaReview):
                raise Refused(
                    f"Gauge {gauge.name} cannot have the input {name}: review labels come after a run is judged.",
                    field="inputs",
                )
    try:
        return list(TopologicalSorter({name: gauge.inputs for name, gauge in gauges.items()}).static_order())
    except CycleError as cycle:
        chain = " → ".join(reversed(cycle.args[1]))
        raise Refused(f"These gauges need each other, in a cycle: {chain}.", field="inputs") from None
