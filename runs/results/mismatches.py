"""Whether an evaluation's outputs have a shape that a gauge's metric could match."""

import numpy as np

from gauges.core.audit.mismatch import shape_mismatches
from gauges.core.decision import Status
from runs.models import Run
from runs.results.arrays.frame import Frame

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
        slots = np.sort(slots[np.linspace(0, len(slots) - 1, min(len(slots), SAMPLED_RUNS)).astype(int)])
        ids = frame.run_ids[slots].tolist()
        runs = Run.objects.select_related("case", "stated").defer("log").in_bulk(ids)
        return shape_mismatches(name, metric.definition, [runs[id].record() for id in ids if id in runs])

    return frame.remember(("mismatches", frame.stamp(name)), find)
