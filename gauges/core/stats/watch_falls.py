"""Finding each fall in a stream and its segments, with one cause for each.

The earliest alarm is given a cause, the whole or a segment. That cause's runs in the fall are then set aside, and the
search goes on among the others. So the same runs raise no second alarm, and another cause still raises its own.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gauges.core.stats.sample import Floats, Ints
from gauges.core.stats.watch import THRESHOLD, Level, falling, rising, threshold_among
from gauges.core.stats.watch_causes import Part, Stream, explanation, is_general

T = TypeVar("T")
BLOCK = 8192
# An alarm may come after seven runs, which say little of its cause. So many more are heard, or thrice its own.
HINDSIGHT = 1000
Levels = dict[Part | None, Level]
CALM = Level()
Test = Callable[[Floats, float], Floats]


class Source(Protocol):
    """A stream that need not be in memory at once. `segments` counts those that have a value."""

    @property
    def bar(self) -> float: ...

    @property
    def segments(self) -> int: ...

    def __len__(self) -> int: ...

    def between(self, start: int, end: int) -> Stream: ...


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


class _Aside(NamedTuple):
    """A cause's values from one place up to another."""

    part: Part | None
    start: int
    end: int


class _Results:
    """What a search has worked out. It takes over those of an earlier one that end within the `unchanged` values."""

    def __init__(self, earlier: "_Results | None" = None, unchanged: int = 0) -> None:
        known = earlier._known.items() if earlier else ()
        self._earlier: dict[tuple[int, object], Any] = {key: result for key, result in known if key[0] <= unchanged}
        self._known: dict[tuple[int, object], Any] = {}

    def get(self, end: int, what: object, compute: Callable[[], T]) -> T:
        if (key := (end, what)) not in self._known:
            self._known[key] = self._earlier.pop(key) if key in self._earlier else compute()
        return self._known[key]


class Watch:
    """Ask it about one stream again and again. It tests only from the block where the stream has changed."""

    def __init__(self) -> None:
        self._subject: object = None
        # The levels at the start of each block.
        self._levels: list[Levels] = [{}]
        self._found: list[_Found] = []
        # A fall that goes on is found anew each time, but the blocks since it began need no second test.
        self._results = _Results()

    def falls(self, stream: Source, unchanged: int = 0) -> list[Fall]:
        """In the order in which they were found. The first `unchanged` values are those that it was last given."""
        if (subject := (stream.bar, stream.segments)) != self._subject:
            unchanged = 0
        # If the search is interrupted, the next one starts afresh.
        self._subject, self._results = None, _Results(self._results, unchanged)
        self._go_back(unchanged // BLOCK * BLOCK)
        self._search(_Search(stream, subject[1], self._results))
        self._subject = subject
        return _joined([found.fall for found in self._found])

    def _go_back(self, place: int) -> None:
        """Drop all that depends on the values from this place on. A fall depends on those found before it."""
        while stale := [index for index, found in enumerate(self._found) if found.last >= place]:
            place = min(place, *(found.first for found in self._found[stale[0] :]))
            del self._found[stale[0] :]
        del self._levels[place // BLOCK + 1 :]

    def _search(self, search: "_Search") -> None:
        for found in self._found:
            search.set_aside(found.fall)
        while (start := BLOCK * (len(self._levels) - 1)) < search.size:
            scan = search.scan(self._levels[-1], start)
            if scan.alarm is None:
                self._levels.append(scan.after)
                continue
            self._found.append(found := search.explained(scan.alarm, scan.before, start))
            search.set_aside(found.fall)
            del self._levels[found.fall.since // BLOCK + 1 :]


def first_fall(x: Floats, bar: float) -> Fall | None:
    """In one stream by itself."""
    search = _Search(Stream(x, bar, {}), 0, _Results())
    level, alarm = search.follow(None, falling, 0, len(x))
    return None if alarm is None else Fall(None, level.began or 0, alarm, *search.recovery(None, alarm, len(x)))


class _Search:
    def __init__(self, stream: Source, segments: int, results: _Results, aside: tuple[_Aside, ...] = ()) -> None:
        self.stream, self.size, self.segments, self._results, self._aside = (
            stream,
            len(stream),
            segments,
            results,
            aside,
        )

    def set_aside(self, fall: Fall) -> None:
        self._aside += (_Aside(fall.part, fall.since, fall.until),)

    def scan(self, before: Levels, start: int) -> _Scan:
        """Of two alarms at once, the whole's comes first."""

        def compute() -> _Scan:
            places, values = self._read(None, start, start + BLOCK)
            steps, levels, earliest = falling(values.x, values.bar), dict(before), None
            for part, inside in _parts(values):
                threshold = threshold_among(self.segments) if part else THRESHOLD
                levels[part], at = before.get(part, CALM).after(steps[:, inside], places[inside], threshold)
                if at is not None and (earliest is None or at < earliest.at):
                    earliest = _Alarm(part, levels[part].began or 0, at)
            return _Scan(before, levels, earliest)

        # A scan holds `before`, so no other levels can get that id.
        return self._kept(id(before), start, start + BLOCK, compute)

    def explained(self, alarm: _Alarm, before: Levels, start: int) -> _Found:
        horizon = alarm.at + max(HINDSIGHT, 3 * (alarm.at - alarm.since))
        part, since = self._kept(alarm, alarm.since, horizon, partial(self._cause, alarm, horizon)), alarm.since
        if part != alarm.part:
            places, values = self._read(part, start, alarm.at + 1)
            level, _ = before.get(part, CALM).after(falling(values.x, values.bar), places)
            since = since if level.began is None else level.began
        fall = Fall(part, since, alarm.at, *self.recovery(part, alarm.at, self.size))
        if part is None and self.segments:
            fall, horizon = self._handed_over(fall, horizon)
        last = np.inf if fall.recovered is None else max(fall.recovered, horizon)
        return _Found(fall, min(since, alarm.since), last)

    def recovery(self, part: Part | None, alarm: int, end: int) -> tuple[int, int | None]:
        level, recovered = self.follow(part, rising, alarm + 1, end)
        return end if level.began is None else level.began, recovered

    def follow(self, part: Part | None, test: Test, start: int, end: int) -> tuple[Level, int | None]:
        def step(level: Level, start: int, end: int) -> tuple[Level, int | None]:
            places, values = self._read(part, start, end)
            return level.after(test(values.x, values.bar), places, THRESHOLD)

        level, alarm = CALM, None
        while alarm is None and start < min(end, self.size):
            stop = min(start + BLOCK, end)
            level, alarm = self._kept((part, test, level), start, stop, partial(step, level, start, stop))
            start = stop
        return level, alarm

    def _cause(self, alarm: _Alarm, horizon: int) -> Part | None:
        if not self.segments:
            return None
        places, window = self._read(None, alarm.since, self.recovery(alarm.part, alarm.at, horizon)[0])
        seen = int(np.searchsorted(places, alarm.at, side="right"))
        # What a segment explained at the time stays explained if the rest falls afterwards.
        part = explanation(window, self.segments, seen=seen) or explanation(
            window.between(0, seen), self.segments, seen=seen, slack=0
        )
        if part or not alarm.part:
            return part
        return None if window.shortfall >= THRESHOLD or is_general(window, alarm.part) else alarm.part

    def _handed_over(self, fall: Fall, horizon: int) -> tuple[Fall, int]:
        """The whole's fall is over once one segment is all that holds it down. With the last place that says so."""
        start, tried = fall.detected + 1, set()
        while start < fall.until:
            end = start + max(HINDSIGHT, (start - fall.since) // 4)
            stop = min(end, fall.until)
            part = self._kept("holder", start, stop, partial(self._holder, start, stop))
            if part and part not in tried:
                tried.add(part)
                rest = _Search(self.stream, self.segments, self._results, (*self._aside, _Aside(part, 0, sys.maxsize)))
                until, recovered = rest.recovery(None, fall.detected, self.size)
                # What is not proved yet may be by any later run.
                horizon = max(horizon, end, self.size if recovered is None else recovered)
                if recovered is not None and until < stop:
                    return replace(fall, until=until, recovered=recovered), max(horizon, fall.recovered or 0)
            start = end
        return fall, horizon

    def _holder(self, start: int, end: int) -> Part | None:
        window = self._read(None, start, end)[1]
        return explanation(window, self.segments, seen=len(window), slack=0) if len(window) else None

    def _kept(self, what: object, start: int, end: int, compute: Callable[[], T]) -> T:
        """For a result that depends on no values but those between two places."""
        return self._results.get(end, (what, start, self._aside_between(start, end)), compute)

    def _read(self, part: Part | None, start: int, end: int) -> tuple[Ints, Stream]:
        """The places and the values that are not set aside."""
        values = self.stream.between(start, end)
        free = values.inside(part) if part else np.ones(len(values), bool)
        for aside in self._aside_between(start, end):
            at = slice(aside.start - start, aside.end - start)
            free[at] &= ~values.at(at).inside(aside.part) if aside.part else False
        places = np.flatnonzero(free)
        return start + places, values if len(places) == len(values) else values.at(places)

    def _aside_between(self, start: int, end: int) -> tuple[_Aside, ...]:
        overlapping = (each for each in self._aside if each.start < end and start < each.end)
        return tuple(_Aside(each.part, max(each.start, start), min(each.end, end)) for each in overlapping)


def _parts(values: Stream) -> Iterator[tuple[Part | None, Ints | slice]]:
    yield None, slice(None)
    for name, codes in values.fields.items() if len(values) else ():
        # NumPy sorts narrow integers by their digits, which is several times as quick.
        order = np.argsort(codes.astype(np.min_scalar_type(-int(codes.max()) - 1)), kind="stable")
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
