"""The kinds of judge, from the most rigorous to the least. Each is a module that keeps contract.py."""

from importlib import import_module

from gauges.core.gauge import GaugeSpec
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources

KINDS = ("exec", "labels", "metric", "coerce", "claims", "rubric", "prompt")
# Kinds that no judge runs for: people give review labels, and a built-in gauge reads the ledger.
REVIEW, STD = "review", "std"


def kind_of(gauge: GaugeSpec) -> str:
    return gauge.judge.kind if gauge.judge else STD


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    if (kind := kind_of(gauge)) not in KINDS:
        return Frozen({"gauge": gauge.name})
    return import_module(f"{__name__}.{kind}").freeze(gauge, sources)


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    return import_module(f"{__name__}.{kind_of(gauge)}").open_judge(gauge, frozen, runtime)
