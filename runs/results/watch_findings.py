"""The falls that one subject's runs show, each as an alert that is not yet stored."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from gauges.core.jsontext import JSON, dumps, loads, storable
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.core.stats.tallies import Tallies
from gauges.core.stats.tally import Tally
from gauges.core.stats.watch_falls import Fall, Watch, first_fall
from runs.models import Alert
from runs.models.alerts import AlertState, Concern
from runs.results.arrays.memo import Memo
from runs.results.arrays.meta import MetaValues
from runs.results.arrays.meta_codes import Coded, coded
from runs.results.bodies import MOMENT
from runs.results.selections import Part, Selection
from runs.results.watched import Subject

# A segment without runs can never recover, as after a model is withdrawn.
QUIET = timedelta(days=7)
WENT_QUIET = f"the segment had no runs for {QUIET.days} days"


@dataclass(frozen=True)
class Finding:
    """It `is_stale` if its segment was quiet for a time, and has raised no alarm since."""

    alert: Alert
    is_stale: bool = False


class _Segment(NamedTuple):
    path: str
    value: str
    known: Coded
    code: int

    def has(self, rows: Ints) -> Mask:
        return self.known.codes[rows] == self.code


class Trail:
    """What one check of a stream leaves for the next."""

    def __init__(self) -> None:
        self.watch, self.marks = Watch(), list[object]()


class Findings:
    """For one concern of one subject. `readings` is kept between checks, so that past falls are read once."""

    def __init__(self, subject: Subject, concern: Concern, readings: Memo) -> None:
        self._subject, self._concern, self._readings = subject, concern, readings
        self._traffic, self._stream = subject.traffic, subject.stream(concern)

    def found_by(self, trail: Trail) -> list[Finding]:
        stream, found = self._stream, []
        falls = trail.watch.falls(stream, stream.shared_with(trail.marks))
        trail.marks = stream.marks
        for fall in falls:
            segment = None
            if part := fall.part:
                known = stream.fields[part.field].known
                value = MetaValues(self._traffic.snapshot, part.field, known)[part.code]
                segment = _Segment(storable(part.field), storable(value), known, part.code)
            found.append(self._finding(fall, segment))
        return found

    def following(self, alert: Alert, begun_by: float) -> Finding | None:
        """A stored alert's own runs, tested by themselves. None if they no longer show a fall that began in time.

        So it outlives a threshold that has risen with the number of segments, and a field that is no longer watched.
        """
        found = self._first(alert, self._traffic.starts.before(alert.since))
        return found if found and found.alert.since <= begun_by else None

    def after(self, alert: Alert, moment: float) -> Iterator[Finding]:
        """The falls that those of its runs which are later than `moment` show by themselves."""
        while (found := self._first(alert, self._traffic.starts.up_to(moment))) and found.alert.detected <= alert.seen:
            yield found
            moment = found.alert.recovered or math.inf

    def _first(self, alert: Alert, place: int) -> Finding | None:
        segment, snapshot = None, self._traffic.snapshot
        if alert.path is not None:
            (known,) = coded(snapshot, [alert.path]).values()
            if (code := MetaValues(snapshot, alert.path, known).code_of(alert.value or "")) is None:
                return None
            segment = _Segment(alert.path, alert.value or "", known, code)
        fall = self._first_from(place, segment)
        return self._finding(fall, segment) if fall else None

    def _first_from(self, place: int, segment: _Segment | None) -> Fall | None:
        stream = self._stream
        start, end = stream.before(place), len(stream)
        own = np.flatnonzero(segment.has(stream.rows(start, end))) if segment else np.arange(end - start)
        if (fall := first_fall(stream.x(start, end)[own], stream.bar)) is None:
            return None
        at = np.append(start + own, end)
        since, detected, until = at[[fall.since, fall.detected, fall.until]].tolist()
        return Fall(None, since, detected, until, None if fall.recovered is None else int(at[fall.recovered]))

    def _finding(self, fall: Fall, segment: _Segment | None) -> Finding:
        stream, started, end = self._stream, self._stream.started, len(self._traffic.rows)
        alert = Alert(gauge_version=self._subject.version, concern=self._concern, bar=asdict(self._subject.bar))
        alert.path, alert.value = segment[:2] if segment else (None, None)
        alert.state, alert.since, alert.detected = AlertState.OPEN, started(fall.since), started(fall.detected)
        if fall.recovered is not None:
            alert.state, end = AlertState.RECOVERED, stream.place(fall.until)
            alert.until, alert.recovered = started(fall.until), started(fall.recovered)
            # A period leaves out its end, and with it any of the fall's runs that have the same start.
            if started(fall.until - 1) == alert.until:
                alert.until += MOMENT
        alert.seen = alert.recovered or started(len(stream) - 1)
        alert.runs = self._traffic.starts.count(alert.since, alert.seen)
        alert.reading, alert.rest = self._read(stream.place(fall.since), end, segment)
        if segment is None or fall.recovered is not None:
            return Finding(alert)
        own = stream.daily(segment.known, segment.code, fall.since)
        moments = self._traffic.starts.column[self._traffic.rows[own]]
        if not len(gaps := np.flatnonzero(np.diff(moments, append=alert.seen) > QUIET.total_seconds())):
            return Finding(alert)
        if gaps[-1] == len(own) - 1:
            alert.state, alert.closed_because = AlertState.CLOSED, WENT_QUIET
            return Finding(alert, is_stale=True)
        return Finding(alert, is_stale=not self._first_from(int(own[gaps[-1] + 1]), segment))

    def _read(self, start: int, end: int, segment: _Segment | None) -> tuple[JSON, JSON]:
        """Of the judged runs between two places: those of the segment, and any others. As the store gives them back."""
        about = segment and (segment.known.origin, segment.code)

        def compute() -> tuple[JSON, JSON]:
            own, rest = self._readings_of(self._judged(start, end), segment, (start, about))
            return loads(dumps(own.to_json())), loads(dumps(rest.to_json())) if rest.total else None

        lower = self._subject.gauge.spec.lower_is_better
        return self._readings.get((self._stream.mark_at(end - 1), start, end, about, lower), compute)

    def _judged(self, start: int, end: int) -> Selection:
        subject, starts, rows = self._subject, self._traffic.starts, self._traffic.order.rows
        first, last = starts.column[rows[[start, end - 1]]].tolist()
        scope = replace(self._traffic.scope, since=first, until=math.nextafter(last, math.inf))
        tied = rows[starts.before(first) : start], rows[end : starts.up_to(last)]
        apart = np.unique(np.concatenate([subject.apart, *tied], dtype=np.int64))
        return Selection(self._traffic.snapshot, scope, subject.version, apart)

    def _readings_of(self, judged: Selection, segment: _Segment | None, key: object) -> list[Reading]:
        subject, scale, spec = self._subject, self._subject.scale, self._subject.gauge.spec.without_repeats()
        is_errors = self._concern == Concern.PROGRAM_ERRORS
        bar, version = subject.bar if is_errors else spec.bar, subject.version.fingerprint
        lower = spec.lower_is_better and not is_errors

        def is_other(rows: Ints) -> Mask:
            return ~segment.has(rows) if segment else np.zeros(len(rows), bool)

        if len(judged.parts) < 2 or (bar and bar.is_on_classes):
            others = is_other(rows := judged.rows)
            samples = subject.sample(rows[~others]), subject.sample(rows[others])
            return [
                read(each, version=version, bar=bar, lower_is_better=lower, brief=True, **scale) for each in samples
            ]

        def tally(part: Part) -> Tally:
            group = is_other(part.rows).astype(np.int64) if segment else None
            return Tally.of(subject.sample(part.rows, part.units), group, bar=bar, range=scale["range"])

        tallies = Tallies(judged.each(("fall", is_errors, bar, scale["range"], key), tally), 2, bar=bar, **scale)
        none = replace(
            read(Sample.empty(), version=version, bar=bar, lower_is_better=lower, **scale), by_provenance=None
        )
        found = (tallies.reading(group, version=version, lower_is_better=lower) for group in range(2))
        return [replace(each, by_provenance={"live": each, "regen": none}) for each in found]
