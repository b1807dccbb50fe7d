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
    def first_in(table: ColumnSet, among: Mask) -> Ints:
        return _first(ids_of(snapshot.rows_of(table["run_id"].astype(np.int64))), ids, among)

    def scored_at(version: GaugeVersion) -> Floats:
        table = snapshot.observations(version)
        first = first_in(table, table["status"] == int(Status.SCORED))
        return np.where(picks.apart(version, rows), np.inf, take(table["id"], first, np.inf))

    place = review_order(ids := ids_of(rows))
    labels = snapshot.observations(review)
    first = first_in(labels, np.ones(len(labels), bool))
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


def _first(run_ids: Ints, ids: Ints, among: Mask) -> Ints:
    """Where each run's first observation is among those of `run_ids`, or -1."""
    places = np.flatnonzero(among)
    runs, at = np.unique(run_ids[places], return_index=True)
    found = np.searchsorted(runs, ids)
    return np.where(np.append(runs, -1)[found] == ids, np.append(places[at], -1)[found], -1)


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
