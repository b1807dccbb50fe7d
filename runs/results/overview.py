"""Gauges' scores in the order of time, as a few means for a sparkline."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from django.db.models import Window
from django.db.models.functions import RowNumber

from gauges.models import Gauge
from runs.models import Evaluation, EvaluationGauge, State
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope, gauge_scope, rows_in

FEWEST_POINTS, MOST_POINTS, FEWEST_RUNS, FEWEST_EVALUATIONS = 4, 16, 10, 3


def trends(snapshot: Snapshot, gauges: Sequence[Gauge]) -> dict[str, list[float]]:
    """Live runs if there are enough for a line, or else whole evaluations: within one, the order is only the cases'."""
    evaluated = _evaluation_means(gauges)
    return {gauge.name: _live_means(snapshot, gauge) or evaluated.get(gauge.name, []) for gauge in gauges}


def _live_means(snapshot: Snapshot, gauge: Gauge) -> list[float]:
    """Each point averages equally many runs."""

    def compute() -> list[float]:
        rows = rows_in(snapshot, gauge_scope(gauge, RunScope(live=True)), gauge.version)
        sample = snapshot.sample(gauge.version, rows)
        scores = sample.score[sample.scored][np.argsort(snapshot.runs["started"][rows][sample.scored], kind="stable")]
        points = min(MOST_POINTS, len(scores) // FEWEST_RUNS)
        return [float(part.mean()) for part in np.array_split(scores, points)] if points >= FEWEST_POINTS else []

    return snapshot.remember(("trend", snapshot.stamp(gauge.version), gauge.spec), compute)


def _evaluation_means(gauges: Sequence[Gauge]) -> dict[str, list[float]]:
    names = {gauge.current_id: gauge.name for gauge in gauges}
    finished = Evaluation.objects.filter(status=State.FINISHED, archived=False).exclude(dataset_version=None)
    uses = sorted(
        EvaluationGauge.objects.filter(version__in=names, evaluation__in=finished)
        .annotate(age=Window(RowNumber(), partition_by="version_id", order_by="-evaluation_id"))
        .filter(age__lte=MOST_POINTS)
        .values_list("evaluation_id", "version_id")
    )
    summaries = dict(finished.filter(id__in={id for id, _ in uses}).values_list("id", "summary"))
    means = defaultdict(list)
    for id, version in uses:
        if (mean := summaries.get(id, {}).get(names[version], {}).get("mean")) is not None:
            means[names[version]].append(mean)
    return {name: points for name, points in means.items() if len(points) >= FEWEST_EVALUATIONS}
