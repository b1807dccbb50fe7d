"""What "worst first" means, for runs, cases and groups alike."""

import numpy as np

from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.models import GaugeVersion


def badness(scores: Floats, erred: Mask | bool = False, *, lower_is_better: bool) -> Floats:
    """What has errors and no score is the worst of all. What only lacks a score is NaN, which sorts last."""
    return np.where(np.isnan(scores) & erred, np.inf, scores if lower_is_better else -scores)


def worst_first(scores: Floats, erred: Mask | bool = False, *, lower_is_better: bool) -> Ints:
    """Places in `scores`. Equals keep their order."""
    return np.argsort(-badness(scores, erred, lower_is_better=lower_is_better), kind="stable")


def errors_first(places: Ints, erred: Mask) -> Ints:
    return places[np.argsort(~erred[places], kind="stable")]


def lead_rank(spec: GaugeSpec, version: GaugeVersion) -> tuple[bool, bool, bool]:
    """The gauge with the least is the one to go by when nobody chose."""
    built_in = spec.name in BUILT_IN
    return built_in and spec.name != "std.latency", built_in or version.kind == "labels", not spec.bar
