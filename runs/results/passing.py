"""What counts as a pass, where a gauge is set beside another."""

from gauges.core.decision import TOLERANCE
from gauges.core.passing import true_may_fail
from gauges.core.stats.sample import Mask, Sample, is_binary
from gauges.models import Gauge


def passes(gauge: Gauge, sample: Sample, threshold: float | None) -> tuple[Mask, str]:
    spec = gauge.spec
    if (sample.ok >= 0).all():
        if true_may_fail(spec) and (sample.ok == 1 - sample.score).all():
            return sample.ok == 1, "the score is 0"
        wanted = "false" if spec.bar and spec.bar.field and not spec.bar.wants else "true"
        return sample.ok == 1, f"{spec.chance_field or 'ok'} is {wanted}"
    if threshold is None:
        bar = spec.bar_on_runs
        threshold = bar.threshold if bar and not is_binary(sample.score).all() else 0.5
    if spec.lower_is_better:
        return sample.score <= threshold + TOLERANCE, f"the score is at most {threshold:g}"
    return sample.score >= threshold - TOLERANCE, f"the score is at least {threshold:g}"
