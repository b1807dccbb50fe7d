"""Grouping live runs by a meta field, their model or their day, and one gauge's figures for each group."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import TypeVar

import numpy as np

from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from gauges.core.judges import STD
from gauges.core.selection import full_path
from gauges.core.stats.reading import GroupStats, Reading
from gauges.core.stats.sample import Floats, Ints, ratio, renumbered
from gauges.core.stats.tallies import Tallies, added
from gauges.core.stats.tally import Cases, Moments, Tally
from gauges.models import Gauge
from runs.models import ProgramVersion
from runs.results.arrays.components import census, commonest, values_of
from runs.results.arrays.meta import MetaValues, probed_fields
from runs.results.arrays.meta_codes import coded
from runs.results.arrays.snapshot import Snapshot
from runs.results.failing import FailRule
from runs.results.groups import within_classes
from runs.results.readings import reading_of
from runs.results.scopes import RunScope, rows_in
from runs.results.selections import Part, Selection
from runs.results.tallied import Tallier, needs_all_runs, selection_reading

T = TypeVar("T")
DAY = "day"
# Every zone's days begin on a quarter of an hour.
QUARTER, PROBED_RUNS = 900, 400
FIRST_DAY = date(1969, 12, 31).toordinal()


class LiveGrouping:
    """Gives each run the code of its group. Runs that lack the field, or have null there, share the value None.

    Days begin at midnight in `zone`. A meta field that is called `day` is `meta.day`. A case is a scenario.
    """

    def __init__(self, snapshot: Snapshot, path: str, zone: tzinfo) -> None:
        self.path, self._snapshot, self._zone = DAY if path == DAY else full_path(path), snapshot, zone
        self._known = None if path == DAY else coded(snapshot, [self.path])[self.path]

    def codes(self, rows: Ints) -> Ints:
        """From 0, which a field gives to the runs without a value."""
        if self._known:
            return np.maximum(self._known.codes.take(rows) + 1, 0, dtype=np.int64)
        quarters, of_run = renumbered(self._snapshot.runs["started"].take(rows).astype(np.int64) // QUARTER)
        days = [datetime.fromtimestamp(quarter * QUARTER, self._zone).toordinal() for quarter in quarters.tolist()]
        return (np.array(days, np.int64) - FIRST_DAY)[of_run]

    def values(self, codes: Sequence[int]) -> list[JSON]:
        if not self._known:
            return [date.fromordinal(FIRST_DAY + code).isoformat() for code in codes]
        stated = iter(MetaValues(self._snapshot, self.path, self._known).stated(code - 1 for code in codes if code))
        return [next(stated) if code else None for code in codes]

    def each(self, runs: Selection, key: object, compute: Callable[[Part, Ints], T]) -> list[T]:
        """`compute` gets a part and the codes of its runs."""
        name, stamp = (self.path, self._known.origin) if self._known else (str(self._zone), None)
        return runs.each(("by", name, key), lambda part: compute(part, self.codes(part.rows)), stamp)

    def sizes(self, runs: Selection, count: int = 0) -> tuple[Ints, Ints]:
        """By code, the runs and the cases."""
        found = self.each(runs, "sizes", lambda part, codes: np.array(Cases(part.units, codes).count()))
        codes, *sizes = np.concatenate([np.empty((3, 0), np.int64), *found], axis=1)
        in_runs, in_cases = (np.bincount(codes, size, count).astype(np.int64) for size in sizes)
        return in_runs, in_cases


class GaugeGroups:
    """The runs that count for one gauge. Arrays have an entry for each code under `count`."""

    def __init__(self, gauge: Gauge, runs: Selection, grouping: LiveGrouping, count: int) -> None:
        self.gauge, self.runs, self._grouping, self._count = gauge, runs, grouping, count
        self.programs, spec = programs_in(runs), gauge.spec.without_repeats()
        self.spec = spec.without_bar() if len(self.programs) > 1 else spec
        self._tallier = Tallier(gauge.version, self.spec)

    @cached_property
    def tallies(self) -> Tallies:
        def tally(part: Part, codes: Ints) -> Tally:
            return self._tallier.of(part.sample(self.gauge.version), codes)

        return self._tallier.added(self._grouping.each(self.runs, ("tally", self._tallier.key), tally), self._count)

    @property
    def stats(self) -> GroupStats:
        return self.tallies.stats

    @cached_property
    def sizes(self) -> tuple[Ints, Ints]:
        return self._grouping.sizes(self.runs, self._count)

    @cached_property
    def overall(self) -> Reading:
        return selection_reading(self.runs, self.spec)

    @property
    def with_results(self) -> Ints:
        """A gauge that skipped every run does not apply to them, and neither does a ledger that reports nothing."""
        like = self.tallies.examples
        return self.tallies.runs(like.scored if self.gauge.name in BUILT_IN else like.scored | like.erred)

    def readings(self, groups: list[int]) -> list[Reading]:
        if not needs_all_runs(self.runs, self.spec):
            found = (self._tallier.reading(self.tallies, group) for group in groups)
            return [self._tallier.of_one_side(reading, live=True) for reading in found]
        version, codes = self.gauge.version, self._grouping.codes(rows := self.runs.rows)
        samples = (self.runs.snapshot.sample(version, rows[codes == group]) for group in groups)
        return [within_classes(reading_of(sample, self.spec, version), self.overall, self.spec) for sample in samples]

    def failures(self) -> Ints:
        rule = FailRule.of(self.tallies.examples, self.spec)
        if rule.line is None:
            return self.tallies.runs(rule.failed(self.tallies.examples))

        def failed(part: Part, codes: Ints) -> Ints:
            sample = part.snapshot.sample(self.gauge.version, part.rows, part.rows)
            return np.array(np.unique(codes[rule.failed(sample)], return_counts=True))

        found = self._grouping.each(self.runs, ("failed", rule), failed)
        codes, counts = np.concatenate([np.empty((2, 0), np.int64), *found], axis=1)
        return np.bincount(codes, counts, self._count).astype(np.int64)

    @cached_property
    def components(self) -> dict[str, Floats]:
        """The means of the commonest. Like the mean beside it, each gives a case one vote."""
        snapshot, version = self.runs.snapshot, self.gauge.version
        if version.kind == STD or not self.runs.parts:
            return {}
        table = snapshot.observations(version)
        found = self.runs.each("components", lambda part: census(table, snapshot.attempts(table, part.rows), part.rows))
        names = commonest(found)

        def moments(part: Part, codes: Ints) -> list[Moments]:
            sample, at = part.sample(version), snapshot.attempts(table, part.rows)
            cases, columns = Cases(sample.unit, codes), (values_of(table, at, name) for name in sorted(names))
            return [cases.moments(sample.scored & ~np.isnan(values), values) for values in columns]

        parts = self._grouping.each(self.runs, ("components", *sorted(names)), moments) if names else []
        sums = {name: added([part[at] for part in parts], self._count) for at, name in enumerate(sorted(names))}
        return {name: ratio(sums[name].total, sums[name].cases) for name in names if sums[name].cases.any()}


def programs_in(runs: Selection) -> list[str]:
    versions = ProgramVersion.objects.filter(id__in=runs.program_versions())
    return sorted(set(versions.values_list("program__name", flat=True)))


def live_fields(scope: RunScope, snapshot: Snapshot | None = None) -> list[str]:
    """What the live runs of the scope's program can be grouped by, going by a few. Empty if it has none."""
    found, whole = snapshot or Snapshot(), RunScope(scope.program_versions, live=True)

    def compute() -> list[str]:
        rows = rows_in(found, whole)
        return [DAY, *probed_fields(found, rows, PROBED_RUNS)] if len(rows) else []

    return found.remember(("live fields", whole), compute)
