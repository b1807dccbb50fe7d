"""Which gauges judge a program's runs."""

from collections.abc import Iterable, Sequence

from gauges.core.errors import Refused
from gauges.core.graph import inputs_first
from gauges.core.judges import KINDS, REVIEW
from gauges.gauge_versions import active_gauges, find_gauge, metric_gauge
from gauges.models import Gauge, Owner


def applies(gauge: Gauge, program: str) -> bool:
    return not gauge.spec.programs or program in gauge.spec.programs


def free_gauges(program: str) -> list[Gauge]:
    """The gauges that may judge a program unasked, each after its inputs. `datasets` narrows them further."""
    return with_inputs(
        gauge
        for gauge in active_gauges()
        if gauge.version.kind in KINDS
        and not gauge.version.paid
        and gauge.owner != Owner.PRODUCT
        and applies(gauge, program)
    )


def named_gauges(names: Sequence[str], metrics: Sequence[str]) -> list[Gauge]:
    """A name with an @ is a metric version's."""
    named = [metric_gauge(name) if "@" in name else find_gauge(name) for name in names]
    named += map(metric_gauge, metrics)
    for gauge in named:
        require_judge(gauge)
    return named


def require_judge(gauge: Gauge) -> None:
    if gauge.archived:
        raise Refused(f"Gauge {gauge.name} is archived. Declare it again to use it.", field="gauges")
    if gauge.version.kind == REVIEW:
        raise Refused(f"Gauge {gauge.name} gets its labels from people, on the review page.", field="gauges")


def with_inputs(gauges: Iterable[Gauge]) -> list[Gauge]:
    """The gauges and all that they are derived from, each after its inputs."""
    chosen = {gauge.name: gauge for gauge in gauges}
    while absent := {name for gauge in chosen.values() for name in gauge.spec.inputs} - set(chosen):
        chosen |= {name: find_gauge(name) for name in sorted(absent)}
    return [chosen[name] for name in inputs_first({name: gauge.spec for name, gauge in chosen.items()})]
