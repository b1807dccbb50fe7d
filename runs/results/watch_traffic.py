"""One program's live runs in the order of their starts, which a check sorts only from the earliest that changed.

A *place* is a position in that order.
"""

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from django.db.models import Max
from django.db.models.functions import Coalesce

from gauges.core.selection import MODEL, full_path
from gauges.core.stats.sample import Floats, Ints, Mask, renumbered
from gauges.core.stats.watch_values import BURST_SECONDS, LATEST, LONGEST_WAIT, bursts, complete_until
from runs.models import Alert
from runs.results.arrays.meta import PROBED_RUNS, probed_fields
from runs.results.arrays.meta_codes import ABSENT, Coded, coded
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import take
from runs.results.bodies import LiveWindow
from runs.results.scopes import in_scope

FEW_VALUES, MOST_SEGMENTS = 50, 1000
PIECE, PIECES_AT_ONCE = 16_384, 16
# No burst is as long as this.
REACH = BURST_SECONDS + 1


@dataclass(frozen=True, eq=False)
class Piece:
    """Some places. It is the same object while their runs and those of their bursts are the same."""

    start: int
    end: int
    censuses: dict[object, tuple[Ints, Ints]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Order:
    """The `chosen` rows, by place. `burst` and `chain` have the place of the first run in each one's own.

    The `pieces` cover the runs that are watched yet. `origin` is that of the table of runs.
    """

    origin: object
    chosen: Mask
    rows: np.ndarray
    burst: np.ndarray
    chain: np.ndarray
    pieces: list[Piece]


@dataclass(frozen=True, eq=False)
class Starts:
    """Those of all of a program's live runs. `column` is by row."""

    rows: np.ndarray
    column: Floats

    def before(self, moment: float) -> int:
        return bisect_left(self.rows, moment, key=self.column.__getitem__)

    def up_to(self, moment: float) -> int:
        return bisect_right(self.rows, moment, key=self.column.__getitem__)

    def count(self, first: float, last: float) -> int:
        return self.up_to(last) - self.before(first)


@dataclass(frozen=True, eq=False)
class Field:
    """A field with very many values has only its `busiest` as segments."""

    known: Coded
    busiest: Ints | None

    @property
    def stamp(self) -> object:
        return self.known.origin, None if self.busiest is None else self.busiest.tobytes()

    def segments(self, codes: np.ndarray) -> np.ndarray:
        """The same codes, with -1 for each that is no segment."""
        return np.maximum(codes, ABSENT) if self.busiest is None else np.where(np.isin(codes, self.busiest), codes, -1)


class Traffic:
    """`rows` are those that are watched yet, by place. `by` names the meta fields to watch.

    It `is_waiting` if it leaves out the newest, until the slower runs that started with them can have arrived.
    """

    def __init__(self, snapshot: Snapshot, window: LiveWindow, by: Sequence[str] | None, earlier: Order | None) -> None:
        self.snapshot, self.program, self.scope, self._by = snapshot, window.program, window.whole_scope, by
        self.order = _brought_up(snapshot, window, earlier)
        self.rows = self.order.rows[: self.order.pieces[-1].end]
        self.is_waiting = len(self.rows) < len(self.order.rows)
        self.starts = Starts(self.order.rows, snapshot.runs["started"])
        self._reaching: dict[Piece, np.ndarray] = {}

    def pieces_before(self, rows: Ints) -> list[Piece]:
        """Those on which a change to some runs has no effect. The rows may be of other runs too, or -1."""
        if not len(rows := rows[(rows >= 0) & self.order.chosen[rows]]):
            return self.order.pieces
        place = self.starts.before(self.starts.column[rows].min())
        return self.order.pieces[: self.order.burst[place:].min() // PIECE]

    def reaching(self, piece: Piece) -> np.ndarray:
        """The places of all the runs in the bursts that have one in the piece."""
        if piece not in self._reaching:
            own = self.order.burst[piece.start : piece.end]
            if len(own):
                start = own.min()
                end = min(self.starts.up_to(self.starts.column[self.rows[piece.end - 1]] + REACH), len(self.rows))
                own = (start + np.flatnonzero(np.isin(self.order.burst[start:end], own))).astype(np.int32)
            self._reaching[piece] = own
        return self._reaching[piece]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The watched ones. What all runs share is no segment."""
        by = self._by
        if by is None:
            probed = probed_fields(self.snapshot, self.rows, PROBED_RUNS)
            by = [path for path, count in probed.items() if count <= FEW_VALUES]
        found = {}
        for path, known in coded(self.snapshot, dict.fromkeys((MODEL, *map(full_path, by)))).items():
            codes, sizes = self._census(known)
            is_few = path == MODEL or self._by is not None or np.count_nonzero(codes >= 0) <= FEW_VALUES
            if is_few and len(codes) > 1:
                codes, sizes = codes[codes >= 0], sizes[codes >= 0]
                busiest = np.sort(codes[np.argsort(-sizes, kind="stable")[:MOST_SEGMENTS]])
                found[path] = Field(known, busiest if len(codes) > MOST_SEGMENTS else None)
        return found

    def _census(self, known: Coded) -> tuple[Ints, Ints]:
        """The codes that the runs have, with -1 for none, and how many have each."""
        for piece in self.order.pieces:
            if known.origin not in piece.censuses:
                codes = np.maximum(known.codes[self.rows[piece.start : piece.end]], ABSENT)
                piece.censuses[known.origin] = np.unique(codes, return_counts=True)
        found = (piece.censuses[known.origin] for piece in self.order.pieces)
        codes, sizes = map(np.concatenate, zip(*found, strict=True))
        distinct, which = renumbered(codes)
        return distinct, np.bincount(which, sizes).astype(np.int64)


def watched_until(snapshot: Snapshot, program: str, rows: Ints, started: Floats) -> float:
    """The last start that is watched yet. Of the `rows` and the starts, it needs only the last."""
    latencies = take(snapshot.runs["latency_ms"], rows[-LATEST:])
    if (end := complete_until(started, latencies, time.time())) == math.inf:
        return end
    # Traffic may be steady only now and then, and what an alert rests on must not be taken back.
    alerts = Alert.objects.filter(program__name=program)
    return float(max(end, alerts.aggregate(last=Max(Coalesce("recovered", "detected")))["last"] or end))


def bursts_of(snapshot: Snapshot, rows: Ints, models: Coded, began: Floats | None = None) -> tuple[Ints, Ints]:
    """The same scenario on another model is no retry, or one model would answer for the other's failures."""
    unit = snapshot.runs["unit"][rows] ^ (np.maximum(models.codes[rows], ABSENT) + 1)
    return bursts(unit, snapshot.runs["started"][rows], began)


def _brought_up(snapshot: Snapshot, window: LiveWindow, earlier: Order | None) -> Order:
    started, models = snapshot.runs["started"], coded(snapshot, [MODEL])[MODEL]
    origin, chosen = snapshot.runs.origin, in_scope(snapshot, window.whole_scope)
    if earlier is None or earlier.origin != origin:
        none = np.empty(0, np.int32)
        earlier = Order(origin, np.empty(0, bool), none, none, none, [Piece(0, 0)])
    changed = np.flatnonzero(chosen != np.pad(earlier.chosen, (0, len(chosen) - len(earlier.chosen))))
    same = Starts(earlier.rows, started).before(started[changed].min(initial=np.inf))
    later = np.concatenate([earlier.rows[same:], changed], dtype=np.int32)
    later = np.sort(later[chosen[later]])
    starts = Starts(rows := np.append(earlier.rows[:same], later[np.argsort(started[later], kind="stable")]), started)

    fresh = np.arange(same, len(rows), dtype=np.int32)
    burst, chain = np.append(earlier.burst[:same], fresh), np.append(earlier.chain[:same], fresh)
    for start in range(same, len(rows), PIECE * PIECES_AT_ONCE):
        new = slice(start, start + PIECE * PIECES_AT_ONCE)
        near = slice(starts.before(started[rows[start]] - REACH), new.stop)
        found = bursts_of(snapshot, rows[near], models, started[rows[chain[near]]])
        for known, first in zip((burst, chain), found, strict=True):
            known[new] = known[near][first[start - near.start :]]

    recent = started[rows[starts.before(started[rows[-1]] - 4 * LONGEST_WAIT) :]]
    size = starts.up_to(watched_until(snapshot, window.program, np.flatnonzero(chosen), recent))
    before = earlier.pieces[-1].end
    same = min(same, before, size)
    same = min(earlier.burst[same:before].min(initial=same), burst[same:size].min(initial=same))
    pieces = earlier.pieces if same == before == size else earlier.pieces[: same // PIECE]
    pieces = pieces + [Piece(start, min(start + PIECE, size)) for start in range(len(pieces) * PIECE, size, PIECE)]
    return Order(origin, chosen, rows, burst, chain, pieces or [Piece(0, 0)])
