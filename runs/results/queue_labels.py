"""Which labels are a random sample of some runs, because Review's order came to them.

A label does not say how its run was chosen, nor under which filter, and a script may label any run. But the order is
fixed and labels are only added, so the queue can be played again for the very runs that a result is about.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.models import Gauge, GaugeVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import ColumnSet, take
from runs.results.picks import Picks, review_order

# A queue may have been kept to the runs that an earlier version of the judge had scored.
VERSIONS_TRIED = 5
# One run in a thousand comes before this place in Review's order.
EARLY = 2**54
_Ids = Callable[[Ints], Ints]


@dataclass(frozen=True, eq=False)
class _Queue:
    """From when each run was in the queue, and what that clock read when it got its label."""

    joined: Floats
    clock: Floats


def chosen_by_queue(snapshot: Snapshot, picks: Picks, judge: Gauge, review: GaugeVersion, rows: Ints) -> Mask:
    """Those of `rows` whose labels count: at some moment, each run before them in the queue had a label too."""
    chosen = _chosen(snapshot, picks, judge, review, rows, snapshot.queue_ids)
    if (snapshot.runs["live"].take(rows) & (snapshot.runs["replaces"].take(rows) > 0)).any():
        # Release 1 placed a run by its latest attempt.
        chosen |= _chosen(snapshot, picks, judge, review, rows, snapshot.ids_of)
    return chosen


def _chosen(snapshot: Snapshot, picks: Picks, judge: Gauge, review: GaugeVersion, rows: Ints, ids_of: _Ids) -> Mask:
    def first_in(version: GaugeVersion, *, scored: bool) -> Ints:
        key = "first observations", version.pk, ids_of.__name__, scored
        zero, at = snapshot.once(key, lambda: _firsts(snapshot, snapshot.observations(version), ids_of, scored=scored))
        return at.take(ids - zero, mode="clip")

    def scored_at(version: GaugeVersion) -> Floats:
        table, first = snapshot.observations(version), first_in(version, scored=True)
        return np.where(picks.apart(version, rows), np.inf, take(table["id"], first, np.inf))

    place = review_order(ids := ids_of(rows))
    labels = snapshot.observations(review)
    first = first_in(review, scored=False)
    labelled_at, picked = take(labels["id"], first, np.inf), picks.picked(review, rows)
    # Ids are given in the order of arrival, so a run was there no later than any that came after it.
    by_id = np.argsort(ids, kind="stable")[::-1]
    arrived = np.empty(len(rows))
    arrived[by_id] = np.minimum.accumulate(snapshot.runs["started"][rows][by_id])
    queues = [_Queue(arrived, take(labels["judged"], first, np.inf))]
    versions = dict.fromkeys([judge.version, *judge.versions.order_by("-number")[:VERSIONS_TRIED]])
    queues += (_Queue(scored_at(version), labelled_at) for version in versions)
    if (expired := snapshot.expired[rows]).any():
        # The queue passes over a run once its content has gone.
        queues += [_Queue(np.where(expired, np.inf, each.joined), each.clock) for each in queues]
    chosen = np.zeros(len(rows), bool)
    for queue in queues:
        chosen[_reached(queue, place, labelled_at, picked)] = True
    return chosen


def _firsts(snapshot: Snapshot, table: ColumnSet, ids_of: _Ids, *, scored: bool) -> tuple[int, np.ndarray]:
    """An id, and for each from it on, where that run's first observation is. It is -1 for none, and at both ends."""
    ids = ids_of(snapshot.rows_of(table.run_ids))
    places = np.flatnonzero((ids > 0) & (table["status"] == int(Status.SCORED) if scored else True))
    ids = ids[places]
    zero, last = (int(ids.min()) - 1, int(ids.max())) if len(ids) else (0, 0)
    # As an unsigned number, -1 is the greatest.
    first = np.full(last - zero + 2, -1, np.int32)
    np.minimum.at(first.view(np.uint32), ids - zero, places.astype(np.uint32))
    return zero, first


def _reached(queue: _Queue, place: np.ndarray, labelled_at: Floats, picked: Mask) -> Ints:
    """A label at the head of the queue brings in those that the queue passed over because they were given already."""
    has_label = np.isfinite(labelled_at)
    # Of the runs with no label, only one that joined sooner than all before it can be the head.
    unlabelled, is_early = np.where(has_label, np.inf, queue.joined), place < EARLY
    # The early runs rule out most others, which spares those a sort.
    left = np.flatnonzero(has_label | is_early | (unlabelled < unlabelled[is_early].min(initial=np.inf)))
    left = left[np.argsort(place[left])]
    soonest = np.minimum.accumulate(unlabelled[left])
    places = left[np.union1d(np.flatnonzero(has_label[left]), np.unique(soonest, return_index=True)[1])]
    joined, clock, moment, by_hand = (each[places] for each in (queue.joined, queue.clock, labelled_at, picked))
    reached = np.zeros(len(places), bool)
    for at in np.flatnonzero(has_label[places] & (joined <= clock)).tolist():
        there = joined <= clock[at]
        waiting = there & (moment > moment[at])
        if not waiting.any():
            reached |= there
        elif not by_hand[at] and waiting.argmax() > at:
            reached[: at + 1] |= there[: at + 1]
    return places[reached]
