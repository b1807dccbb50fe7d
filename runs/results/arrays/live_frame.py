"""Some live runs under one gauge, in the shape that an evaluation's groups are computed from."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints, Sample
from gauges.models import GaugeVersion
from runs.results.arrays.memo import Memo
from runs.results.arrays.snapshot import Snapshot
from runs.results.readings import reading_of

T = TypeVar("T")


class LiveFrame:
    """Make one for a request. It has one gauge, since each gauge has judged its own share of the live runs."""

    def __init__(self, snapshot: Snapshot, rows: Ints, spec: GaugeSpec, version: GaugeVersion) -> None:
        self.snapshot, self.rows, self.spec, self.version = snapshot, rows, spec, version
        self._memo = Memo(16)

    @cached_property
    def _sample(self) -> Sample:
        return self.snapshot.sample(self.version, self.rows)

    def gauge(self, name: str) -> "LiveFrame":
        return self

    def sample(self, name: str = "") -> Sample:
        return self._sample

    def sample_of(self, version: GaugeVersion, slots: Ints) -> Sample:
        return self._sample.at(slots)

    def stamp(self, name: str) -> tuple[object, ...]:
        return ()

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        return self._memo.get(key, compute)

    def reading(self, name: str = "") -> Reading:
        return self.remember("reading", lambda: reading_of(self._sample, self.spec, self.version))
