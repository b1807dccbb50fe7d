"""The order in which runs are put to a reviewer."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import Ints
from gauges.models import Gauge
from runs.models import Evaluation, ProgramVersion
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope, rows_in


@dataclass(frozen=True, eq=False)
class ReviewQueue:
    """`labelled` holds run ids in the order of their first labels."""

    total: int
    labelled: Ints
    next: int | None

    def before(self, run_id: int | None) -> int | None:
        """The run that was labelled before this one. Before an unlabelled run, that is the last."""
        earlier = self.labelled[: next(iter(np.flatnonzero(self.labelled == run_id)), None)]
        return int(earlier[-1]) if len(earlier) else None


def review_queue(
    snapshot: Snapshot, gauge: Gauge | None, scope: RunScope, evaluation: Evaluation | None, judge: Gauge | None
) -> ReviewQueue:
    """The runs with an output, shuffled by their ids alone.

    So the order tells nothing of any verdict, and the labels are a random sample whenever the reviewer stops.
    With a `judge`, only the runs that it has scored, whatever it said.
    """
    rows = rows_in(snapshot, scope)
    wanted = (snapshot.runs["failed"][rows] == 0) & (snapshot.runs["eligible"][rows] == 1)
    if evaluation:
        wanted &= np.isin(rows, Frame(evaluation, snapshot).rows)
    if gauge and gauge.spec.programs:
        versions = ProgramVersion.objects.filter(program__name__in=gauge.spec.programs).values_list("id", flat=True)
        wanted &= np.isin(snapshot.runs["program_version_id"][rows], list(versions))
    if judge:
        wanted &= snapshot.sample(judge.version, rows).having(Status.SCORED)
    ids = snapshot.ids_of(rows[wanted])
    labels = snapshot.observations(gauge.version)["run_id"].astype(np.int64) if gauge else ids[:0]
    labels = labels[np.sort(np.unique(labels, return_index=True)[1])]
    waiting = ids[~np.isin(ids, labels)]
    following = int(waiting[_scrambled(waiting).argmin()]) if len(waiting) else None
    return ReviewQueue(len(ids), labels[np.isin(labels, ids)], following)


def _scrambled(ids: Ints) -> np.ndarray:
    """A fixed mixing of bits. A seeded permutation would change its whole order whenever a run arrives."""
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
