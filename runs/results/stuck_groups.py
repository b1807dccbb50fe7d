"""What an evaluation's own rows show: groups that are pinned, and whose failure that is."""

from dataclasses import dataclass, replace

import numpy as np

from gauges.core.audit.run import Target
from gauges.core.audit.stuck import Stuck, explain_stuck
from gauges.core.decision import TOLERANCE
from gauges.core.errors import Refused
from gauges.core.judges.contract import JudgeFunction
from gauges.core.stats.reading import read_groups
from gauges.core.stats.sample import Ints, Sample
from gauges.runtime import metric_judge, with_judge
from runs.models import Run
from runs.results.arrays.frame import Frame
from runs.results.grouping import Grouping

MOST_GROUPS, MOST_RUNS = 30, 40


@dataclass(frozen=True)
class StuckGroup:
    """`group` indexes the grouping's values."""

    group: int
    pinned: Stuck


def stuck_groups(frame: Frame, name: str, grouping: Grouping) -> list[StuckGroup]:
    """For a gauge that a metric judges, among its worst groups of two or more cases."""
    if frame.gauge(name).version.metric is None:
        return []
    return frame.remember(("pinned", frame.stamp(name), grouping.path), lambda: _find(frame, name, grouping))


def _find(frame: Frame, name: str, grouping: Grouping) -> list[StuckGroup]:
    metric = frame.gauge(name).version.metric
    assert metric is not None
    try:
        spec, frozen = metric_judge(metric)
    except Refused:
        return []
    sample, of_slot = frame.sample(name), grouping.of_case[frame.unit]
    slots = {
        group: np.flatnonzero((of_slot == group) & sample.scored) for group in _suspects(sample, of_slot, grouping)
    }
    shown = {group: at[np.linspace(0, len(at) - 1, min(len(at), MOST_RUNS)).astype(int)] for group, at in slots.items()}
    wanted = [id for at in shown.values() for id in frame.run_ids[at].tolist()]
    records = {run.pk: run.record() for run in Run.objects.filter(id__in=wanted).select_related("case")}
    target = Target.of_metric(frozen.definition)

    async def explain(judge: JudgeFunction) -> list[StuckGroup]:
        findings = []
        for group, at in shown.items():
            rows = [
                (records[id], score)
                for id, score in zip(frame.run_ids[at].tolist(), sample.score[at].tolist(), strict=True)
            ]
            if pinned := await explain_stuck(rows, target, judge):
                if len(at) < len(slots[group]):
                    seen = f"Seen in {len(at)} of its {len(slots[group]):,} runs."
                    pinned = replace(pinned, text=f"{pinned.text} ({seen})")
                findings.append(StuckGroup(group, pinned))
        return findings

    return with_judge(spec, frozen, explain) if shown else []


def _suspects(sample: Sample, of_slot: Ints, grouping: Grouping) -> list[int]:
    """A group too large to read whole is a suspect only if all its scores are equal."""
    stats = read_groups(sample, of_slot, len(grouping.values))
    level = stats.maximum - stats.minimum <= TOLERANCE
    suspects = np.flatnonzero((stats.cases >= 2) & (stats.maximum < 1 - TOLERANCE) & (level | (stats.n <= MOST_RUNS)))
    return suspects[np.lexsort((stats.mean[suspects], ~level[suspects]))][:MOST_GROUPS].tolist()
