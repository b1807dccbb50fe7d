"""The order in which runs are put to a reviewer, and the labels that one has."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.models import Gauge
from runs.models import Evaluation, Observation
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.picks import review_order
from runs.results.runs import latest_verdicts
from runs.results.scopes import RunScope, gauge_scope, rows_in

CANNOT_TELL = "The reviewer could not tell."


@dataclass(frozen=True)
class ReviewQueue:
    """`labelled` holds run ids in the order of their first labels."""

    total: int
    labelled: list[int]
    next: int | None

    def before(self, run_id: int | None) -> int | None:
        """The run that was labelled before this one. Before an unlabelled run, that is the last."""
        earlier = self.labelled[: self.labelled.index(run_id)] if run_id in self.labelled else self.labelled
        return earlier[-1] if earlier else None


@dataclass(frozen=True)
class LabelledRun:
    """A run's labels, newest first, and what the judges said of it."""

    run: int
    labels: list[Observation]
    verdicts: list[tuple[str, Observation]]

    @property
    def note(self) -> str:
        return note_of(self.labels[0])


def note_of(label: Observation) -> str:
    return "" if label.reason == CANNOT_TELL else label.reason


def review_queue(
    gauge: Gauge | None, scope: RunScope, evaluation: Evaluation | None, judge: Gauge | None
) -> ReviewQueue:
    """The runs with an output, shuffled by their ids alone.

    So the order tells nothing of any verdict, and the labels are a random sample whenever the reviewer stops.
    With a `judge`, only the runs that it has scored, whatever it said.
    """
    snapshot = Snapshot()
    rows = rows_in(snapshot, gauge_scope(gauge, scope) if gauge else scope)
    wanted = (snapshot.runs["failed"][rows] == 0) & (snapshot.runs["eligible"][rows] == 1)
    if evaluation:
        wanted &= np.isin(rows, Frame(evaluation, snapshot).rows)
    if judge:
        wanted &= snapshot.sample(judge.version, rows).having(Status.SCORED)
    wanted &= ~snapshot.expired[rows] | (snapshot.judged(gauge.version)[rows] if gauge else False)
    ids = snapshot.ids_of(rows[wanted])
    labels = snapshot.observations(gauge.version)["run_id"].astype(np.int64) if gauge else ids[:0]
    labels = labels[snapshot.shows(labels)]
    labels = labels[np.sort(np.unique(labels, return_index=True)[1])]
    if gauge:
        # An error stands where a late span changed the output that was labelled.
        labels = labels[snapshot.sample(gauge.version, snapshot.rows_of(labels)).status != Status.JUDGE_ERROR]
    waiting = ids[~np.isin(ids, labels) & ~snapshot.expired[rows[wanted]]]
    places = review_order(snapshot.queue_ids(snapshot.rows_of(waiting)))
    following = int(waiting[places.argmin()]) if len(waiting) else None
    return ReviewQueue(len(ids), labels[np.isin(labels, ids)].tolist(), following)


def labelled_run(gauge: Gauge, run_id: int, judge: Gauge | None = None) -> LabelledRun | None:
    """None while it has no label. Until then, nothing that another gauge said of it is loaded."""
    given = Observation.objects.filter(run=run_id, gauge_version=gauge.version).exclude(status=Status.JUDGE_ERROR)
    if not (labels := list(given.order_by("-attempt"))):
        return None
    verdicts = latest_verdicts(run_id, [judge.version.pk] if judge else None)
    return LabelledRun(run_id, labels, [pair for pair in verdicts.items() if pair[0] != gauge.name])
