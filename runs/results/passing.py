"""What counts as a pass, where a gauge is set beside another."""

from dataclasses import dataclass

from gauges.core.decision import TOLERANCE
from gauges.core.passing import true_may_fail
from gauges.core.stats.sample import Mask, Sample, is_binary
from gauges.models import Gauge


@dataclass(frozen=True)
class Passing:
    """Without a `line` for the score, a run's `ok` decides. `text` says it in words."""

    text: str
    line: float | None = None
    lower_is_better: bool = False

    @classmethod
    def of(cls, gauge: Gauge, scored: Sample, threshold: float | None) -> "Passing":
        """One of each kind of the `scored` runs is enough."""
        spec = gauge.spec
        if (scored.ok >= 0).all():
            if true_may_fail(spec) and (scored.ok == 1 - scored.score).all():
                return cls("the score is 0")
            wanted = "false" if spec.bar and spec.bar.field and not spec.bar.wants else "true"
            return cls(f"{spec.chance_field or 'ok'} is {wanted}")
        if threshold is None:
            bar = spec.bar_on_runs
            threshold = bar.threshold if bar and not is_binary(scored.score).all() else 0.5
        side = "most" if spec.lower_is_better else "least"
        return cls(f"the score is at {side} {threshold:g}", threshold, spec.lower_is_better)

    def passed(self, sample: Sample) -> Mask:
        if self.line is None:
            return sample.ok == 1
        return sample.score <= self.line + TOLERANCE if self.lower_is_better else sample.score >= self.line - TOLERANCE
