"""The falls that one subject's runs show, each as an alert that is not yet stored."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta

import numpy as np

from gauges.core.jsontext import JSON, dumps, loads, storable
from gauges.core.stats.sample import Ints, Mask
from gauges.core.stats.watch_falls import Fall, Watch, first_fall
from runs.models import Alert
from runs.models.alerts import AlertState, Concern
from runs.results.arrays.memo import Memo
from runs.results.arrays.meta import meta_column
from runs.results.bodies import MOMENT
from runs.results.watched import Subject

# A segment without runs can never recover, as after a model is withdrawn.
QUIET = timedelta(days=7)
WENT_QUIET = f"the segment had no runs for {QUIET.days} days"


@dataclass(frozen=True)
class Finding:
    """It `is_stale` if its segment was quiet for a time, and has raised no alarm since."""

    alert: Alert
    is_stale: bool = False


class Findings:
    """For one concern of one subject. `readings` is kept between checks, so that past falls are read once."""

    def __init__(self, subject: Subject, concern: Concern, readings: Memo) -> None:
        self._subject, self._concern, self._readings = subject, concern, readings
        self._traffic = subject.traffic
        self._stream, self._places = subject.stream(concern)
        self._started = self._traffic.started[self._places]

    def found_by(self, watch: Watch) -> list[Finding]:
        found = []
        for fall in watch.falls(self._stream):
            path, value, inside = None, None, None
            if fall.part:
                path, inside = storable(fall.part.field), self._traffic.fields[fall.part.field] == fall.part.code
                value = storable(meta_column(self._traffic.snapshot, fall.part.field).values[fall.part.code])
            found.append(self._finding(fall, path, value, inside))
        return found

    def following(self, alert: Alert, begun_by: float) -> Finding | None:
        """A stored alert's own runs, tested by themselves. None if they no longer show a fall that began in time.

        So it outlives a threshold that has risen with the number of segments, and a field that is no longer watched.
        """
        found = self._first(alert, self._started >= alert.since)
        return found if found and found.alert.since <= begun_by else None

    def after(self, alert: Alert, moment: float) -> Iterator[Finding]:
        """The falls that those of its runs which are later than `moment` show by themselves."""
        while (found := self._first(alert, self._started > moment)) and found.alert.detected <= alert.seen:
            yield found
            moment = found.alert.recovered or math.inf

    def _first(self, alert: Alert, own: Mask) -> Finding | None:
        inside = None
        if alert.path is not None:
            code = meta_column(self._traffic.snapshot, alert.path).values.code_of(alert.value or "")
            if code is None:
                return None
            inside = self._traffic.codes(alert.path) == code
            own &= inside[self._places]
        places = np.append(np.flatnonzero(own), len(own))
        if (fall := first_fall(self._stream.x[own], self._stream.bar)) is None:
            return None
        since, detected, until = places[[fall.since, fall.detected, fall.until]].tolist()
        recovered = None if fall.recovered is None else int(places[fall.recovered])
        return self._finding(Fall(None, since, detected, until, recovered), alert.path, alert.value, inside)

    def _finding(self, fall: Fall, path: str | None, value: str | None, inside: Mask | None) -> Finding:
        """`inside` marks the segment's runs in the traffic."""
        started, judged = self._started, self._subject.judged
        alert = Alert(gauge_version=self._subject.version, concern=self._concern, bar=asdict(self._subject.bar))
        alert.path, alert.value, alert.state = path, value, AlertState.OPEN
        alert.since, alert.detected = float(started[fall.since]), float(started[fall.detected])
        during = judged[np.searchsorted(judged, self._places[fall.since]) :]
        if fall.recovered is not None:
            alert.state, during = AlertState.RECOVERED, during[during < self._places[fall.until]]
            alert.until, alert.recovered = float(started[fall.until]), float(started[fall.recovered])
            # A period leaves out its end, and with it any of the fall's runs that have the same start.
            if started[fall.until - 1] == alert.until:
                alert.until += MOMENT
        alert.seen = alert.recovered or float(started[-1])
        alert.runs = self._traffic.starts.count(alert.since, alert.seen)
        if inside is None:
            alert.reading = self._reading(during)
            return Finding(alert)
        alert.reading, others = self._reading(during[inside[during]]), during[~inside[during]]
        alert.rest = self._reading(others) if len(others) else None
        if fall.recovered is not None:
            return Finding(alert)
        own = fall.since + np.flatnonzero(inside[self._places[fall.since :]])
        gaps = np.flatnonzero(np.diff(started[own], append=started[-1]) > QUIET.total_seconds())
        if len(gaps) and gaps[-1] == len(own) - 1:
            alert.state, alert.closed_because = AlertState.CLOSED, WENT_QUIET
        return Finding(alert, len(gaps) > 0 and not first_fall(self._stream.x[own[gaps[-1] + 1 :]], self._stream.bar))

    def _reading(self, places: Ints) -> JSON:
        snapshot, rows, version = self._traffic.snapshot, self._traffic.rows[places], self._subject.version
        spec = self._subject.gauge.spec.without_repeats()
        ids = hash(snapshot.ids_of(rows).tobytes())
        key = snapshot.epoch, self._concern, spec, snapshot.stamp_of(version, rows), ids

        def compute() -> JSON:
            """As the store gives it back."""
            return loads(dumps(self._subject.reading(places).to_json()))

        return self._readings.get(key, compute)
