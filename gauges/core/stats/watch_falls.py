"""Finding each fall in a stream and its segments, with one cause for each.

The earliest alarm is given a cause, the whole or a segment. That cause's runs in the fall are then set aside, and the
search goes on among the others. So the same runs raise no second alarm, and another cause still raises its own.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.core.stats.watch import THRESHOLD, Level, falling, rising, threshold_among
from gauges.core.stats.watch_causes import Part, Stream, explanation, is_general

BLOCK = 8192
# An alarm may come after seven runs, which say little of its cause. So many more are heard, or thrice its own.
HINDSIGHT = 1000
Levels = dict[Part | None, Level]
CALM = Level()


@dataclass(frozen=True)
class Fall:
    """Places in the stream: its first value, the alarm, the first value after it, and the proof of that.

    `part` is None for the whole. Until it has `recovered`, `until` is a guess, or the end of the stream.
    """

    part: Part | None
    since: int
    detected: int
    until: int
    recovered: int | None


class _Alarm(NamedTuple):
    part: Part | None
    since: int
    at: int


class _Found(NamedTuple):
    """A fall, and the first and the last place that it depends on."""

    fall: Fall
    first: int
    last: float


class _Scan(NamedTuple):
    """The levels before a block and after it, or else its earliest alarm."""

    before: Levels
    after: Levels
    alarm: _Alarm | None


class Watch:
    """Ask it about one stream again and again. It tests only from the block where the stream has changed."""

    def __init__(self) -> None:
        self._subject: object = None
        self._checksums: list[int] = []
        # The levels at the start of each block.
        self._levels: list[Levels] = [{}]
        self._found: list[_Found] = []
        # A fall that goes on is found anew each time, but the blocks since it began need no second test.
        self._scans: dict[tuple[int, int, int], _Scan] = {}

    def falls(self, stream: Stream) -> list[Fall]:
        """In the order in which they were found."""
        segments = count_segments(stream)
        subject, checksums = (stream.bar, segments, *stream.fields), _checksums(stream)
        if subject != self._subject:
            self._checksums, self._levels, self._found = [], [{}], []
        if checksums != self._checksums:
            pairs = enumerate(zip(checksums, self._checksums, strict=False))
            shared = min(len(checksums), len(self._checksums))
            self._go_back(BLOCK * next((block for block, (new, old) in pairs if new != old), max(shared - 1, 0)))
            # If the search is interrupted, the next one starts afresh.
            self._subject = None
            self._search(_Search(stream, segments), checksums)
        self._subject, self._checksums = subject, checksums
        return _joined([found.fall for found in self._found])

    def _go_back(self, place: int) -> None:
        """Drop all that depends on the values from this place on. A fall depends on those found before it."""
        while stale := [index for index, found in enumerate(self._found) if found.last >= place]:
            place = min(place, *(found.first for found in self._found[stale[0] :]))
            del self._found[stale[0] :]
        del self._levels[place // BLOCK + 1 :]

    def _search(self, search: "_Search", checksums: list[int]) -> None:
        earlier, self._scans = self._scans, {}
        for found in self._found:
            search.set_aside(found.fall)
        while (start := BLOCK * (len(self._levels) - 1)) < len(search.stream.x):
            key = start, checksums[start // BLOCK], zlib.crc32(search.free[start : start + BLOCK].data)
            if (scan := earlier.get(key)) is None or scan.before is not self._levels[-1]:
                scan = search.scan(self._levels[-1], start)
            self._scans[key] = scan
            if scan.alarm is None:
                self._levels.append(scan.after)
                continue
            self._found.append(found := search.explained(scan.alarm, scan.before, start))
            search.set_aside(found.fall)
            del self._levels[found.fall.since // BLOCK + 1 :]


def count_segments(stream: Stream) -> int:
    return sum(int(np.count_nonzero(np.bincount(codes + 1)[1:])) for codes in stream.fields.values())


def first_fall(x: Floats, bar: float) -> Fall | None:
    """In one stream by itself."""
    search = _Search(Stream(x, bar, {}), 0)
    level, alarm = search.follow(None, falling, 0, len(x))
    return None if alarm is None else Fall(None, level.began or 0, alarm, *search.recovery(None, alarm, len(x)))


class _Search:
    def __init__(self, stream: Stream, segments: int) -> None:
        self.stream, self.segments = stream, segments
        self.free: Mask = np.ones(len(stream.x), bool)

    def set_aside(self, fall: Fall) -> None:
        self.free[self._places(fall.part, fall.since, fall.until)] = False

    def scan(self, before: Levels, start: int) -> _Scan:
        """Of two alarms at once, the whole's comes first."""
        places = self._places(None, start, start + BLOCK)
        steps, levels, earliest = falling(self.stream.x[places], self.stream.bar), dict(before), None
        for part, inside in self._parts(places):
            threshold = threshold_among(self.segments) if part else THRESHOLD
            levels[part], at = before.get(part, CALM).after(steps[:, inside], places[inside], threshold)
            if at is not None and (earliest is None or at < earliest.at):
                earliest = _Alarm(part, levels[part].began or 0, at)
        return _Scan(before, levels, earliest)

    def explained(self, alarm: _Alarm, before: Levels, start: int) -> _Found:
        horizon = alarm.at + max(HINDSIGHT, 3 * (alarm.at - alarm.since))
        part, since = self._cause(alarm, horizon), alarm.since
        if part != alarm.part:
            places = self._places(part, start, alarm.at + 1)
            level, _ = before.get(part, CALM).after(falling(self.stream.x[places], self.stream.bar), places)
            since = since if level.began is None else level.began
        fall = Fall(part, since, alarm.at, *self.recovery(part, alarm.at, len(self.free)))
        if part is None and self.segments:
            fall, horizon = self._handed_over(fall, horizon)
        last = np.inf if fall.recovered is None else max(fall.recovered, horizon)
        return _Found(fall, min(since, alarm.since), last)

    def recovery(self, part: Part | None, alarm: int, end: int) -> tuple[int, int | None]:
        level, recovered = self.follow(part, rising, alarm + 1, end)
        return end if level.began is None else level.began, recovered

    def follow(
        self, part: Part | None, test: Callable[[Floats, float], Floats], start: int, end: int
    ) -> tuple[Level, int | None]:
        level, alarm = CALM, None
        while alarm is None and start < min(end, len(self.free)):
            places = self._places(part, start, min(start + BLOCK, end))
            level, alarm = level.after(test(self.stream.x[places], self.stream.bar), places, THRESHOLD)
            start += BLOCK
        return level, alarm

    def _cause(self, alarm: _Alarm, horizon: int) -> Part | None:
        if not self.segments:
            return None
        places = self._places(None, alarm.since, self.recovery(alarm.part, alarm.at, horizon)[0])
        window, seen = self.stream.at(places), int(np.searchsorted(places, alarm.at, side="right"))
        # What a segment explained at the time stays explained if the rest falls afterwards.
        part = explanation(window, self.segments, seen=seen) or explanation(
            self.stream.at(places[:seen]), self.segments, seen=seen, slack=0
        )
        if part or not alarm.part:
            return part
        return None if window.shortfall >= THRESHOLD or is_general(window, alarm.part) else alarm.part

    def _handed_over(self, fall: Fall, horizon: int) -> tuple[Fall, int]:
        """The whole's fall is over once one segment is all that holds it down. With the last place that says so."""
        start, tried = fall.detected + 1, set()
        while start < fall.until:
            end = start + max(HINDSIGHT, (start - fall.since) // 4)
            window = self.stream.at(self._places(None, start, min(end, fall.until)))
            part = explanation(window, self.segments, seen=len(window.x), slack=0) if len(window.x) else None
            if part and part not in tried:
                tried.add(part)
                rest = _Search(self.stream, self.segments)
                rest.free = self.free & ~self.stream.inside(part)
                until, recovered = rest.recovery(None, fall.detected, len(self.free))
                # What is not proved yet may be by any later run.
                horizon = max(horizon, end, len(self.free) if recovered is None else recovered)
                if recovered is not None and until < min(end, fall.until):
                    return replace(fall, until=until, recovered=recovered), max(horizon, fall.recovered or 0)
            start = end
        return fall, horizon

    def _places(self, part: Part | None, start: int, end: int) -> Ints:
        """Those that are not set aside."""
        free = self.free[start:end]
        return start + np.flatnonzero(free & (self.stream.fields[part.field][start:end] == part.code) if part else free)

    def _parts(self, places: Ints) -> Iterator[tuple[Part | None, Ints | slice]]:
        yield None, slice(None)
        for name, codes in self.stream.fields.items() if len(places) else ():
            codes = codes[places]
            order = np.argsort(codes, kind="stable")
            for inside in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                if (code := int(codes[inside[0]])) >= 0:
                    yield Part(name, code), inside


def _joined(falls: list[Fall]) -> list[Fall]:
    """A second alarm before the recovery belongs to the same fall."""
    joined: list[Fall] = []
    latest: dict[Part | None, int] = {}
    for fall in falls:
        earlier = joined[latest[fall.part]] if fall.part in latest else None
        if earlier and (earlier.recovered is None or fall.detected <= earlier.recovered):
            joined[latest[fall.part]] = replace(earlier, until=fall.until, recovered=fall.recovered)
        else:
            latest[fall.part] = len(joined)
            joined.append(replace(fall, since=max(fall.since, earlier.until)) if earlier else fall)
    return joined


def _checksums(stream: Stream) -> list[int]:
    sums = [0] * -(-len(stream.x) // BLOCK)
    for column in map(np.ascontiguousarray, (stream.x, *stream.fields.values())):
        sums = [zlib.crc32(column[block * BLOCK : (block + 1) * BLOCK].data, sum) for block, sum in enumerate(sums)]
    return sums
