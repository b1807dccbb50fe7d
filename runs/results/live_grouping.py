"""Grouping live runs by a meta field, their model or their day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from typing import Any, Self

import numpy as np

from gauges.core.jsontext import JSON
from gauges.core.selection import full_path
from gauges.core.stats.sample import Ints
from runs.results.arrays.meta import MetaValues, meta_column, probed_fields
from runs.results.arrays.snapshot import Snapshot
from runs.results.grouping import Grouping
from runs.results.scopes import RunScope, rows_in

DAY = "day"
# Every zone's days begin on a quarter of an hour.
QUARTER, PROBED_RUNS = 900, 400


@dataclass(frozen=True, eq=False)
class LiveGrouping(Grouping):
    """A slot is a run, and a case a scenario. Runs that lack the field, or have null there, share the value None."""

    @property
    def spread_cases(self) -> int:
        """Live runs have no repeats to keep together."""
        return 0

    def of(self, slots: Ints) -> Self:
        """The same groups, with only some of the runs."""
        return replace(self, of_slot=self.of_slot[slots], unit=self.unit[slots])

    def load(self, groups: Sequence[int]) -> None:
        """Read these groups' values together, which else takes a query for each."""
        if isinstance(self.values, _Values):
            self.values.load(groups)


class _Values(Sequence[JSON]):
    """Those of some codes, read when they are asked for."""

    def __init__(self, values: MetaValues, codes: Ints) -> None:
        self._values, self._codes = values, codes
        self._read: dict[int, JSON] = {-1: None}

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, group: Any) -> JSON:
        self.load([group])
        return self._read[int(self._codes[group])]

    def load(self, groups: Sequence[int]) -> None:
        if unread := [code for code in self._codes[list(groups)].tolist() if code not in self._read]:
            self._read |= zip(unread, self._values.stated(unread), strict=True)


def group_live(snapshot: Snapshot, rows: Ints, path: str, zone: tzinfo) -> LiveGrouping:
    """Days begin at midnight in `zone`. A meta field that is called `day` is `meta.day`."""
    units = snapshot.units[rows]
    if path == DAY:
        quarters, of_run = _renumbered((snapshot.runs["started"][rows] // QUARTER).astype(np.int64))
        days = [datetime.fromtimestamp(quarter * QUARTER, zone).toordinal() for quarter in quarters.tolist()]
        present, of_quarter = _renumbered(np.array(days, np.int64))
        names = [date.fromordinal(day).isoformat() for day in present.tolist()]
        return LiveGrouping(DAY, names, of_quarter[of_run], units, DAY)
    codes, values = meta_column(snapshot, path)
    present, of_run = _renumbered(codes[rows])
    return LiveGrouping(full_path(path), _Values(values, present), of_run, units, path)


def _renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes, and each one's place among them. Unlike np.unique, it does not sort."""
    least = codes.min() if len(codes) else 0
    present = np.bincount(codes - least) > 0
    return np.flatnonzero(present) + least, (np.cumsum(present) - 1)[codes - least]


def live_fields(scope: RunScope, snapshot: Snapshot | None = None) -> list[str]:
    """What the live runs of the scope's program can be grouped by, going by a few. Empty if it has none."""
    found, whole = snapshot or Snapshot(), RunScope(scope.program_versions, live=True)

    def compute() -> list[str]:
        rows = rows_in(found, whole)
        return [DAY, *probed_fields(found, rows, PROBED_RUNS)] if len(rows) else []

    return found.remember(("live fields", whole), compute)
