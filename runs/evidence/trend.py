"""A gauge's scores in the order of time, as a few means for a sparkline."""

import numpy as np

from gauges.models import Gauge
from runs.evidence.readings import gauge_scope, rows_in
from runs.evidence.snapshot import Snapshot

FEWEST_POINTS, MOST_POINTS, FEWEST_RUNS = 4, 16, 10


def trend(snapshot: Snapshot, gauge: Gauge) -> list[float]:
    """Each point averages equally many runs: the live ones, if there are enough of them for a line."""

    def compute() -> list[float]:
        rows = rows_in(snapshot, gauge_scope(gauge), gauge.version)
        sample = snapshot.sample(gauge.version, rows)
        live = sample.scored & sample.live
        chosen = live if live.sum() >= FEWEST_POINTS * FEWEST_RUNS else sample.scored
        scores = sample.score[chosen][np.argsort(snapshot.runs["started"][rows][chosen], kind="stable")]
        points = min(MOST_POINTS, len(scores) // FEWEST_RUNS)
        return [float(part.mean()) for part in np.array_split(scores, points)] if points >= FEWEST_POINTS else []

    return snapshot.remember(("trend", snapshot.stamp(gauge.version), gauge.spec), compute)
