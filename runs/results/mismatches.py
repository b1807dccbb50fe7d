"""Whether an evaluation's outputs have a shape that a gauge's metric could match."""

import numpy as np

from gauges.core.audit.mismatch import shape_mismatches
from gauges.core.decision import Status
from runs.results.arrays.frame import Frame
from runs.results.cases import evenly, records_at

SAMPLED_RUNS = 40


def mismatches(frame: Frame, name: str) -> list[str]:
    """As warnings. There are none for a gauge that no metric judges."""
    if (metric := frame.gauge(name).version.metric) is None:
        return []

    def find() -> list[str]:
        sample = frame.sample(name)
        # Spread over the scores, so that the best run is among them: one output that matches clears the gauge.
        slots = np.flatnonzero(sample.having(Status.SCORED))
        slots = slots[np.argsort(-sample.score[slots], kind="stable")]
        return shape_mismatches(name, metric.definition, records_at(frame, np.sort(evenly(slots, SAMPLED_RUNS))))

    return frame.remember(("mismatches", frame.stamp(name)), find)
