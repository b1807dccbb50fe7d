"""The workspace at a glance: every gauge's reading and trend, and the latest evaluations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Window
from django.db.models.functions import RowNumber

from gauges.core.jsontext import fingerprint
from gauges.core.judges import KINDS
from gauges.core.stats.reading import Reading
from gauges.models import Gauge
from runs.datasets.cases import active_datasets
from runs.models import Dataset, Evaluation, EvaluationGauge, Program, State
from runs.models.evaluations import SCORINGS
from runs.programs.versions import runnable_programs
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import all_evaluations, list_evaluations
from runs.results.gauges import listed_gauges, read_gauge
from runs.results.scopes import RunScope, gauge_scope, rows_in
from runs.results.workspace import evidence_stamp

FEWEST_POINTS, MOST_POINTS, FEWEST_RUNS, FEWEST_EVALUATIONS = 4, 16, 10, 3
RECENT, MOST_STOPPED = 8, 5


@dataclass(frozen=True)
class GaugeCard:
    name: str
    reading: Reading
    trend: list[float]


@dataclass(frozen=True)
class FirstSteps:
    """The newest of each thing that a first evaluation needs."""

    dataset: Dataset | None
    program: Program | None
    gauge: Gauge | None


class Overview:
    """`stamp` is cheap, and changes whenever the rest would."""

    def __init__(self) -> None:
        self.recent, self._gauges = list_evaluations()[:RECENT], listed_gauges()
        declared = [[gauge.current_id, gauge.declaration] for gauge in self._gauges]
        self.stamp = fingerprint(
            [evidence_stamp(), declared, [[each.pk, each.status, each.done] for each in self.recent]]
        )

    @cached_property
    def _snapshot(self) -> Snapshot:
        return Snapshot()

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {gauge.name: read_gauge(self._snapshot, gauge) for gauge in self._gauges}

    def cards(self) -> list[GaugeCard]:
        """Those with evidence come first, and among them those with a bar. A built-in gauge needs a bar to have one."""
        gauges = [gauge for gauge in self._gauges if gauge.spec.bar or not gauge.built_in]
        lines = _trends(self._snapshot, gauges)
        cards = [GaugeCard(gauge.name, self.readings[gauge.name], lines[gauge.name]) for gauge in gauges]
        return sorted(cards, key=lambda card: (not card.reading.total, not card.reading.bar))

    def stopped(self) -> list[Evaluation]:
        return list(all_evaluations().filter(archived=False, status__in=[State.PAUSED, State.FAILED])[:MOST_STOPPED])

    def first_steps(self) -> FirstSteps:
        gauge = next((gauge for gauge in self._gauges if gauge.version.kind in KINDS), None)
        return FirstSteps(active_datasets().last(), runnable_programs().order_by("id").last(), gauge)


def _trends(snapshot: Snapshot, gauges: Sequence[Gauge]) -> dict[str, list[float]]:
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
    finished = Evaluation.objects.filter(status=State.FINISHED, archived=False).exclude(SCORINGS)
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
