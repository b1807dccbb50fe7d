"""The reading of a sample under a gauge's bar and scale."""

import math
from typing import TypedDict

from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.sample import Sample
from gauges.models import GaugeVersion


class Scale(TypedDict):
    """What the statistics need to know about a gauge's scores."""

    range: tuple[float, float] | None
    pass_rates: bool


def scale_of(spec: GaugeSpec) -> Scale:
    if spec.name in BUILT_IN:
        return Scale(range=(0, 1 if spec.name == "std.cache_hit" else math.inf), pass_rates=False)
    is_share = spec.judge is not None and spec.judge.kind in ("metric", "claims", "rubric")
    return Scale(range=spec.range or ((0, 1) if is_share else None), pass_rates=True)


def reading_of(sample: Sample, spec: GaugeSpec, version: GaugeVersion, *, brief: bool = True) -> Reading:
    """`spec` gives the bar, which may have changed since the version was made. Rows of lists are `brief`."""
    return read(
        sample,
        version=version.fingerprint,
        bar=spec.bar,
        lower_is_better=spec.lower_is_better,
        brief=brief,
        **scale_of(spec),
    )


def known(value: float) -> float | None:
    """Arrays say NaN where a typed result says None."""
    return None if math.isnan(value) else float(value)
