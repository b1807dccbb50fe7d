"""Groups whose score is stuck under a metric, and whose failure that is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gauges.core.audit.run import Target
from gauges.core.audit.stuck import explain_stuck
from gauges.core.decision import TOLERANCE
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.judges.contract import JudgeFunction
from gauges.core.stats.reading import GroupStats
from gauges.runtime import metric_judge, with_judge
from runs.models import Run
from runs.results.arrays.frame import Frame
from runs.results.cases import evenly
from runs.results.grouping import CaseGrouping, Grouping
from runs.results.groups import group_scores
from runs.results.mismatches import mismatches
from runs.results.ranking import worst_first

MOST_GROUPS, MOST_RUNS = 30, 40


@dataclass(frozen=True)
class StuckGroup:
    """`score` is the one at which it is stuck."""

    gauge: str
    value: JSON
    blame: Literal["program", "metric"]
    score: float
    text: str


def stuck_groups(frame: Frame, name: str, grouping: Grouping) -> dict[int, StuckGroup]:
    """By group, for a gauge that a metric judges, among its worst groups of two or more cases.

    Where outputs and references differ in shape, every group is held down alike, and the warning of that says why.
    Runs that were grouped by their outputs or scores are alike by choice, so nobody is blamed for that.
    """
    if not isinstance(grouping, CaseGrouping) or frame.gauge(name).version.metric is None or mismatches(frame, name):
        return {}
    return frame.remember(("stuck", frame.stamp(name), grouping.path), lambda: _find(frame, name, grouping))


def _find(frame: Frame, name: str, grouping: Grouping) -> dict[int, StuckGroup]:
    metric = frame.gauge(name).version.metric
    assert metric is not None
    try:
        spec, frozen = metric_judge(metric)
    except Refused:
        return {}
    sample, of_slot = frame.sample(name), grouping.of_slot
    slots = {
        group: np.flatnonzero((of_slot == group) & sample.scored)
        for group in _suspects(group_scores(frame, name, grouping).stats)
    }
    shown = {group: evenly(at, MOST_RUNS) for group, at in slots.items()}
    wanted = [id for at in shown.values() for id in frame.run_ids[at].tolist()]
    records = {run.pk: run.record() for run in Run.objects.filter(id__in=wanted).select_related("case", "stated")}
    target = Target.of_metric(frozen.definition)

    async def explain(judge: JudgeFunction) -> dict[int, StuckGroup]:
        found = {}
        for group, at in shown.items():
            rows = [
                (records[id], score)
                for id, score in zip(frame.run_ids[at].tolist(), sample.score[at].tolist(), strict=True)
            ]
            if stuck := await explain_stuck(rows, target, judge):
                seen = f" (Seen in {len(at)} of its {len(slots[group]):,} runs.)" if len(at) < len(slots[group]) else ""
                found[group] = StuckGroup(name, grouping.values[group], stuck.blame, stuck.score, stuck.text + seen)
        return found

    return with_judge(spec, frozen, explain) if shown else {}


def _suspects(stats: GroupStats) -> list[int]:
    """A group too large to read whole is a suspect only if all its scores are equal."""
    level = stats.maximum - stats.minimum <= TOLERANCE
    suspects = np.flatnonzero((stats.cases >= 2) & (stats.maximum < 1 - TOLERANCE) & (level | (stats.n <= MOST_RUNS)))
    suspects = suspects[worst_first(stats.mean[suspects], lower_is_better=False)]
    return suspects[np.argsort(~level[suspects], kind="stable")][:MOST_GROUPS].tolist()
