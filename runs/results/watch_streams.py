"""The values that a watch tests, kept between checks in a packet for each piece of the traffic."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from gauges.core.stats.sample import Floats, Ints, renumbered
from gauges.core.stats.watch_causes import Stream
from gauges.core.stats.watch_values import Values, once_each
from runs.results.arrays.meta_codes import Coded
from runs.results.watch_traffic import Field, Piece, Traffic

DAY = 86_400


class Packet:
    """A value for each burst whose first counted run is in the piece. Most gauges have few, so one takes a byte.

    `values` are of the runs at `places`, which hold all the runs of those bursts. `mark` stands for the packet in keys.
    """

    def __init__(self, traffic: Traffic, piece: Piece, places: np.ndarray, values: Values) -> None:
        burst = traffic.order.burst[places].astype(np.int64)
        leads, x = once_each(values, burst - burst.min(initial=piece.start))
        own = slice(*np.searchsorted(places := places[leads], (piece.start, piece.end)))
        is_lead = np.zeros(piece.end - piece.start, bool)
        is_lead[places[own] - piece.start] = True
        self._leads, self._distinct = np.packbits(is_lead), np.unique(x[own])
        self._which = np.searchsorted(self._distinct, x[own]).astype(np.min_scalar_type(len(self._distinct)))
        self.piece, self.size, self.bar, self.mark = piece, len(self._which), values.bar, object()
        self.falls_short = bool(values.x.min(initial=1) < 1)
        self._kept: dict[object, np.ndarray] = {}

    @property
    def x(self) -> Floats:
        return self._distinct.take(self._which)

    @property
    def places(self) -> Ints:
        return self.piece.start + np.flatnonzero(np.unpackbits(self._leads).view(bool))

    def kept(self, key: object, compute: Callable[["Packet"], np.ndarray]) -> np.ndarray:
        if key not in self._kept:
            self._kept[key] = compute(self)
        return self._kept[key]


class PackedStream:
    """A stream of which only what is asked for is unpacked. It has the traffic's fields if it is `split`.

    A piece without a judged run needs no packet, unless it is the first.
    """

    def __init__(self, traffic: Traffic, packets: Sequence[Packet], *, split: bool) -> None:
        self._traffic, self._packets, self.bar = traffic, packets, packets[0].bar
        self._starts = [0, *accumulate(packet.size for packet in packets)]
        self.fields = traffic.fields if split and len(self) else {}

    def __len__(self) -> int:
        return self._starts[-1]

    @cached_property
    def marks(self) -> list[object]:
        """Those of its packets, after one for its fields."""
        fields = [(path, field.stamp) for path, field in self.fields.items()]
        return [fields, *(packet.mark for packet in self._packets)]

    def shared_with(self, marks: Sequence[object]) -> int:
        """How many of its first values are those of an earlier stream."""
        pairs = enumerate(zip(self.marks, marks, strict=False))
        same = next((index for index, (new, old) in pairs if new != old), min(len(self.marks), len(marks)))
        return self._starts[max(same - 1, 0)]

    @property
    def segments(self) -> int:
        return sum(int(np.count_nonzero(each.segments(self._present(each)) >= 0)) for each in self.fields.values())

    def between(self, start: int, end: int) -> Stream:
        rows = self.rows(start, end if self.fields else start)
        fields = {path: field.segments(field.known.codes.take(rows)) for path, field in self.fields.items()}
        return Stream(self.x(start, end), self.bar, fields)

    def x(self, start: int, end: int) -> Floats:
        return self._unpacked(start, end, lambda packet: packet.x)

    def places(self, start: int, end: int) -> Ints:
        """Where some of its values are in the traffic."""
        return self._unpacked(start, end, lambda packet: packet.places)

    def rows(self, start: int, end: int) -> Ints:
        return self._traffic.rows.take(self.places(start, end)).astype(np.int64)

    def place(self, at: int) -> int:
        return int(self.places(at, at + 1)[0])

    def started(self, at: int) -> float:
        return float(self._traffic.starts.column[self._traffic.rows[self.place(at)]])

    def before(self, place: int) -> int:
        """How many of its values lie before a place of the traffic."""
        index = self._index(place)
        return self._starts[index] + int(np.searchsorted(self._packets[index].places, place))

    def mark_at(self, place: int) -> object:
        """Changes with any judged run up to a place of the traffic, and with any judgment of one."""
        return self._packets[self._index(place)].mark

    def daily(self, known: Coded, code: int, start: int) -> Ints:
        """From a value on, the places of those with a code: at least each day's first and last."""
        first, traffic = self.place(start), self._traffic

        def thinned(packet: Packet) -> Ints:
            places = packet.places
            places = places[(places >= first) & (known.codes[traffic.rows[places]] == code)]
            is_edge = np.diff(traffic.starts.column[traffic.rows[places]] // DAY, prepend=np.nan, append=np.nan) != 0
            return places[is_edge[:-1] | is_edge[1:]]

        later = (packet for packet in self._packets if packet.piece.end > first)
        return np.concatenate(
            [each.kept((known.origin, code, max(first, each.piece.start)), thinned) for each in later]
        )

    def _index(self, place: int) -> int:
        return bisect_right(self._packets, place, key=lambda packet: packet.piece.start) - 1

    def _present(self, field: Field) -> Ints:
        def codes(packet: Packet) -> Ints:
            return renumbered(field.known.codes[self._traffic.rows[packet.places]])[0]

        return renumbered(np.concatenate([packet.kept(field.known.origin, codes) for packet in self._packets]))[0]

    def _unpacked(self, start: int, end: int, of: Callable[[Packet], np.ndarray]) -> np.ndarray:
        first = min(bisect_right(self._starts, start), len(self._packets)) - 1
        packets = self._packets[first : max(bisect_left(self._starts, end), first + 1)]
        return np.concatenate([of(packet) for packet in packets])[
            start - self._starts[first] : end - self._starts[first]
        ]
