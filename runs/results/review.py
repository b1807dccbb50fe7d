"""The order in which runs are put to a reviewer, and the labels that one has."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import PENDING, Ints, Mask
from gauges.models import Gauge
from runs.models import Evaluation, Observation
from runs.results.arrays.snapshot import Snapshot
from runs.results.picks import review_order
from runs.results.runs import latest_verdicts
from runs.results.scopes import RunScope, gauge_scope
from runs.results.selections import NO_ROWS, Part, parts_within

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
    scope = gauge_scope(gauge, scope) if gauge else scope
    parts = parts_within(snapshot, scope, evaluation)

    def queued(rows: Ints) -> tuple[Ints, Mask, Mask]:
        """Those that are in the queue, which of them have a label, and which have lost their content."""
        rows = rows[~snapshot.runs["failed"][rows] & snapshot.runs["eligible"][rows]]
        if judge:
            rows = rows[snapshot.sample(judge.version, rows, rows).having(Status.SCORED)]
        status = snapshot.sample(gauge.version, rows, rows).status if gauge else np.full(len(rows), PENDING)
        expired = snapshot.attempts(snapshot.expiries, rows) >= 0
        kept = ~expired | (status != PENDING)
        # An error stands where a late span changed the output that was labelled.
        return rows[kept], ((status != PENDING) & (status != int(Status.JUDGE_ERROR)))[kept], expired[kept]

    def survey(part: Part) -> tuple[int, Ints, list[tuple[int, int]]]:
        """The runs in the queue, the ids of the labelled, and the place and id of any that is the next."""
        rows, labelled, expired = queued(part.rows)
        places = review_order(snapshot.queue_ids(waiting := rows[~labelled & ~expired]))
        following = [(int(places.min()), int(snapshot.runs["id"][waiting[places.argmin()]]))] if len(waiting) else []
        return len(rows), snapshot.ids_of(rows[labelled]), following

    versions = [each.version for each in (gauge, judge) if each]
    key = "review", gauge and gauge.version.pk, judge and judge.version.pk
    found = [part.kept(key, survey, (len(snapshot.expiries), *map(part.stamp_of, versions))) for part in parts]
    labels = snapshot.observations(gauge.version)["run_id"] if gauge else NO_ROWS
    labels = labels[np.sort(np.unique(labels, return_index=True)[1])]
    labels = labels[np.isin(labels, np.concatenate([NO_ROWS, *(ids for _, ids, _ in found)]))]
    _, following = min((first for *_, firsts in found for first in firsts), default=(0, None))
    return ReviewQueue(sum(total for total, *_ in found), labels.tolist(), following)


def labelled_run(gauge: Gauge, run_id: int, judge: Gauge | None = None) -> LabelledRun | None:
    """None while it has no label. Until then, nothing that another gauge said of it is loaded."""
    given = Observation.objects.filter(run=run_id, gauge_version=gauge.version).exclude(status=Status.JUDGE_ERROR)
    if not (labels := list(given.order_by("-attempt"))):
        return None
    verdicts = latest_verdicts(run_id, [judge.version.pk] if judge else None)
    return LabelledRun(run_id, labels, [pair for pair in verdicts.items() if pair[0] != gauge.name])
