"""Which labels are a random sample of some runs, because Review's order came to them.

A label does not say how its run was chosen, nor under which filter, and a script may label any run. But the order is
fixed and labels are only added, so the queue can be played again for the very runs that a result is about.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.models import Gauge, GaugeVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import ColumnSet, take
from runs.results.picks import Picks, review_order
from runs.results.selections import NO_ROWS, Part

# A queue may have been kept to the runs that an earlier version of the judge had scored.
VERSIONS_TRIED = 5
# One run in 256 comes before this place in Review's order.
EARLY = 2**56


@dataclass(frozen=True, eq=False)
class _Queue:
    """From when each run was in the queue, and what that clock read when it got its label."""

    joined: Floats
    clock: Floats


class QueueReplay:
    """Make one for a request."""

    def __init__(self, snapshot: Snapshot, picks: Picks, judge: Gauge, review: GaugeVersion) -> None:
        self._snapshot, self._picks, self._review = snapshot, picks, review
        self._versions = snapshot.once(
            ("versions tried", judge.pk),
            lambda: list(dict.fromkeys([judge.version, *judge.versions.order_by("-number")[:VERSIONS_TRIED]])),
        )

    def chosen_among(self, parts: Sequence[Part]) -> Ints:
        """The rows whose labels count: at some moment, each run before them in the queue had a label too."""
        chosen = self._chosen(parts, by_first=True)
        if any(part.kept("has late spans", _has_late_spans) for part in parts):
            # Release 1 placed a run by its latest attempt.
            chosen = np.union1d(chosen, self._chosen(parts, by_first=False))
        return chosen

    def _chosen(self, parts: Sequence[Part], *, by_first: bool) -> Ints:
        """`by_first` takes all the attempts at a live run for one run."""
        snapshot, versions = self._snapshot, [self._review, *self._versions]
        key = "contenders", self._review.pk, by_first
        others = len(snapshot.expiries), [(each.pk, self._picks.stamp(each)) for each in self._versions]

        def contenders(part: Part) -> Ints:
            return self._contenders(part.rows, by_first)

        found = (part.kept(key, contenders, (others, *map(part.stamp_of, versions))) for part in parts)
        rows = self._contenders(np.sort(np.concatenate([NO_ROWS, *found])), by_first)
        ids, (labelled_at, _) = _ids(snapshot, rows, by_first), self._labelled_at(rows, by_first)
        # Ids are given in the order of arrival, so a run was there no later than any that came after it.
        arrived = np.min([_earliest_from(part, ids, by_first) for part in parts], axis=0)
        place, picked = review_order(ids), self._picks.picked(self._review, rows)
        reached = (_reached(queue, place, labelled_at, picked) for queue in self._queues(rows, arrived, by_first))
        return rows[np.unique(np.concatenate(list(reached)))]

    def _contenders(self, rows: Ints, by_first: bool) -> Ints:
        """Those that have a label, or may have been the head of a queue. The others decide nothing."""
        ids = _ids(self._snapshot, rows, by_first)
        place, queues = review_order(ids), self._queues(rows, ids.astype(np.float64), by_first)
        heads = (_heads(queue, place, np.isfinite(queue.clock)) for queue in queues)
        return rows[np.unique(np.concatenate(list(heads)))]

    def _queues(self, rows: Ints, arrived: Floats, by_first: bool) -> list[_Queue]:
        snapshot, (labelled_at, labelled_when) = self._snapshot, self._labelled_at(rows, by_first)
        queues = [_Queue(arrived, labelled_when)]
        for version in self._versions:
            table = snapshot.observations(version)
            scored_at = take(table["id"], _firsts(snapshot, table, rows, by_first, scored=True), np.inf)
            queues.append(_Queue(np.where(self._picks.apart(version, rows), np.inf, scored_at), labelled_at))
        if (expired := snapshot.attempts(snapshot.expiries, rows) >= 0).any():
            # The queue passes over a run once its content has gone.
            queues += [_Queue(np.where(expired, np.inf, each.joined), each.clock) for each in queues]
        return queues

    def _labelled_at(self, rows: Ints, by_first: bool) -> tuple[Floats, Floats]:
        """The id and the time of each run's first label, or infinity."""
        labels = self._snapshot.observations(self._review)
        first = _firsts(self._snapshot, labels, rows, by_first, scored=False)
        return take(labels["id"], first, np.inf), take(labels["judged"], first, np.inf)


def _ids(snapshot: Snapshot, rows: Ints, by_first: bool) -> Ints:
    return snapshot.queue_ids(rows) if by_first else snapshot.ids_of(rows)


def _has_late_spans(part: Part) -> bool:
    return bool((part.column("live") & (part.column("replaces") > 0)).any())


def _earliest_from(part: Part, ids: Ints, by_first: bool) -> Floats:
    """For each id, the earliest start among the part's runs from that id on, or infinity."""

    def extent(part: Part) -> tuple[float, float, float]:
        own = _ids(part.snapshot, part.rows, by_first).astype(np.float64)
        return own.min(initial=np.inf), own.max(initial=-np.inf), part.column("started").min(initial=np.inf)

    def from_inside(part: Part) -> Floats:
        order = np.argsort(own := _ids(part.snapshot, part.rows, by_first), kind="stable")
        earliest = np.minimum.accumulate(part.column("started")[order][::-1])[::-1]
        return earliest[np.searchsorted(own[order], ids[inside])]

    first, last, least = part.kept(("extent", by_first), extent)
    found = np.where(ids <= first, least, np.inf)
    if (inside := (ids > first) & (ids <= last)).any():
        found[inside] = part.kept(("earliest from", by_first), from_inside, ids[inside].tobytes())
    return found


def _firsts(snapshot: Snapshot, table: ColumnSet, rows: Ints, by_first: bool, *, scored: bool) -> Ints:
    """The row of each run's first observation, or -1."""
    first = _first_of(table, snapshot.ids_of(rows), scored=scored)
    at = np.flatnonzero(snapshot.runs["live"].take(rows) & by_first)
    rows = rows[at]
    while len(late := np.flatnonzero(take(snapshot.runs["replaces"], rows, 0, np.int64))):
        at, ids = at[late], snapshot.runs["replaces"][rows[late]]
        # As an unsigned number, -1 is the greatest.
        first[at] = np.minimum(first[at].view(np.uint64), _first_of(table, ids, scored=scored).view(np.uint64))
        rows = snapshot.rows_of(ids)
    return first


def _first_of(table: ColumnSet, run_ids: Ints, *, scored: bool) -> Ints:
    def counts(rows: Ints) -> Mask:
        return take(table["status"], rows, -1, np.int8) == int(Status.SCORED) if scored else rows >= 0

    def earlier() -> tuple[Ints, Ints]:
        rows = table.superseded[counts(table.superseded)]
        ids, first = np.unique(table.run_ids[rows], return_index=True)
        return ids, rows[first]

    last, (ids, rows) = table.find(run_ids), table.memo.get(("earlier", scored), earlier)
    first = np.where(counts(last), last, -1)
    if len(ids):
        at = np.searchsorted(ids, run_ids).clip(max=len(ids) - 1)
        first = np.where(ids[at] == run_ids, rows[at], first)
    return first


def _heads(queue: _Queue, place: np.ndarray, has_label: Mask) -> Ints:
    """In Review's order, the runs with a label, and of the others each that joined sooner than all before it."""
    unlabelled, is_early = np.where(has_label, np.inf, queue.joined), place < EARLY
    # The early runs rule out most others, which spares those a sort.
    left = np.flatnonzero(has_label | is_early | (unlabelled < unlabelled[is_early].min(initial=np.inf)))
    left = left[np.argsort(place[left])]
    soonest = np.minimum.accumulate(unlabelled[left])
    return left[np.union1d(np.flatnonzero(has_label[left]), np.unique(soonest, return_index=True)[1])]


def _reached(queue: _Queue, place: np.ndarray, labelled_at: Floats, picked: Mask) -> Ints:
    """A label at the head of the queue brings in those that the queue passed over because they were given already."""
    has_label = np.isfinite(labelled_at)
    places = _heads(queue, place, has_label)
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
