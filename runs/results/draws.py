"""A random sample of live runs for a gauge to judge.

A workspace has one random order of its runs, and a sample is the first of that order among those of a period. So
asking again draws the same runs, a larger sample holds a smaller one, and a run gets no second chance by lying in
two periods.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from gauges.core.stats.sample import PENDING, Ints
from gauges.core.wording import counted
from gauges.models import Gauge, GaugeVersion
from runs.evidence.hiding import ids_in
from runs.models import Slot
from runs.models.evaluations import OPEN
from runs.results.arrays.snapshot import Snapshot
from runs.results.picks import Picks
from runs.results.scopes import RunScope, rows_in


@dataclass(frozen=True)
class LiveSample:
    """Of `runs` in the period, `drawn` are in the sample. Some were `judged` before, some are `at_work` elsewhere."""

    runs: int
    drawn: int
    judged: int
    at_work: int

    @property
    def sentence(self) -> str:
        if not self.runs:
            return "That period has no live run for this gauge."
        parts = [f"{self.judged:,} judged before"] * bool(self.judged)
        parts += [f"{self.at_work:,} left to a scoring that is at work"] * bool(self.at_work)
        drawn = f"A random sample of {self.drawn:,} of {counted(self.runs, 'live run')}"
        return f"{drawn}: {', '.join(parts)}." if parts else f"{drawn}."


def draw_sample(gauge: Gauge, scope: RunScope, size: int, *, ignoring: Sequence[int]) -> tuple[LiveSample, list[int]]:
    """Also the runs that are left to send, in the random order: wherever work stops, what is done is a sample too.

    A picked run among them is not judged again, but then it counts. The scorings that it is `ignoring` hold no runs.
    """
    # Read before the snapshot, so that a run which is finished in between is found in one or the other.
    waiting = Slot.objects.filter(done=False, evaluation__gauges__version=gauge.version, run__live=True)
    waiting = waiting.filter(Q(evaluation__status__in=OPEN) | Q(lease__isnull=False)).exclude(evaluation__in=ignoring)
    held, snapshot = ids_in(waiting, "run_id"), Snapshot()
    rows = rows_in(snapshot, scope)
    rows = rows[snapshot.runs["eligible"][rows] & ~snapshot.expired[rows]]
    drawn = rows[np.argsort(sample_order(snapshot.first_ids(rows), _seed()))[:size]]
    left = (snapshot.sample(gauge.version, drawn).status == PENDING) | Picks(snapshot).apart(gauge.version, drawn)
    busy = left & np.isin(snapshot.first_ids(drawn), snapshot.first_ids(snapshot.rows_of(held)))
    found = LiveSample(len(rows), len(drawn), int((~left).sum()), int(busy.sum()))
    return found, snapshot.ids_of(drawn[left & ~busy]).tolist()


def sample_order(ids: Ints, seed: int) -> np.ndarray:
    """SplitMix64's output at each id. A seeded permutation would change its whole order whenever a run arrives."""
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _seed() -> int:
    """The microsecond at which the store was made, which a backup keeps."""
    return round(GaugeVersion.objects.values_list("created_at", flat=True).earliest("id").timestamp() * 1e6)
