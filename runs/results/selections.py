"""The runs of a scope in parts, with what was worked out for each part kept until that part changes."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from gauges.core.decision import Status
from gauges.core.judges import STD
from gauges.core.stats.sample import Ints, Mask, Sample, places_of
from gauges.models import GaugeVersion
from runs.models import Evaluation
from runs.results.arrays.blocks import Block, Place, by_block
from runs.results.arrays.frame import Frame
from runs.results.arrays.memo import Rollups
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope, conditions_of, in_scope

T = TypeVar("T")
# A gauge version with fewer observations is read in one part, whatever the number of runs.
FEW = 4096
NO_ROWS = np.empty(0, np.int64)
_rollups = Rollups(96 * 2**20)


class Part:
    """Some runs that share no case with another part's. `name` is the same in the next request, `stamp` if they are."""

    def __init__(
        self, snapshot: Snapshot, block: Place | None, name: object, stamp: object, read: Callable[[], Ints]
    ) -> None:
        self.snapshot, self.block, self.name, self.stamp, self._read = snapshot, block, name, stamp, read

    @cached_property
    def rows(self) -> Ints:
        """In order. There may be none."""
        return self._read()

    @property
    def units(self) -> Ints:
        if len(self.rows) <= FEW or self.block is None:
            return self.snapshot.units_of(self.rows)
        first = self.column("first").astype(np.int64)
        return first - first.min()

    def column(self, name: str) -> np.ndarray:
        return self.snapshot.runs[name].take(self.rows)

    def sample(self, version: GaugeVersion) -> Sample:
        return self.snapshot.sample(version, self.rows, self.units)

    def stamp_of(self, version: GaugeVersion) -> object:
        """Changes whenever a version's judgments of these runs do."""
        if self.block is not None:
            return self.snapshot.block_stamps(version)[self.block]
        return self.snapshot.lasting_stamp(version)

    def narrowed(self, key: object, stamp: object, keeps: Callable[[Ints], Mask]) -> "Part":
        """Some of its runs. `key` says which, and `stamp` changes whenever `keeps` may answer otherwise."""

        def read() -> Ints:
            return self.rows[places_of(keeps(self.rows))]

        return Part(self.snapshot, self.block, (self.name, key), (self.stamp, stamp), read)

    def scored_by(self, version: GaugeVersion) -> "Part":
        """Without program errors, which no judge saw."""

        def keeps(rows: Ints) -> Mask:
            return self.snapshot.sample(version, rows, rows).having(Status.SCORED)

        return self.narrowed(("scored by", version.pk), self.stamp_of(version), keeps)

    def kept(self, key: object, compute: Callable[["Part"], T], stamp: object = None) -> T:
        """`stamp` changes whenever anything else that the result depends on does."""
        return _rollups.get((self.name, key), (self.stamp, stamp), partial(compute, self))


class Selection:
    """The latest attempts within a scope. With a gauge version, those that it has judged, but for the rows `apart`."""

    def __init__(
        self, snapshot: Snapshot, scope: RunScope, version: GaugeVersion | None = None, apart: Ints = NO_ROWS
    ) -> None:
        self.snapshot, self.scope, self.version, self.apart = snapshot, scope, version, apart

    def within(self, **changes: Any) -> "Selection":
        """With other parts of the scope."""
        return Selection(self.snapshot, replace(self.scope, **changes), self.version, self.apart)

    def side(self, *, live: bool) -> "Selection":
        if self.scope.live is None:
            return self.within(live=live)
        return self if self.scope.live == live else self.within(program_versions=())

    @cached_property
    def parts(self) -> Sequence[Part]:
        snapshot, version = self.snapshot, self.version
        if version and version.kind != STD and len(snapshot.observations(version)) < FEW:
            judged = snapshot.once(("judged rows", version.pk), partial(_judged_rows, snapshot, version))
            rows = judged[in_scope(snapshot, self.scope, judged)] if len(judged) else judged
            rows = rows[~np.isin(rows, self.apart)] if len(self.apart) else rows
            stamp = snapshot.lasting_stamp(version)
            return [part_of(snapshot, self._name, rows, stamp)] if len(rows) else []
        parts = snapshot.once(("parts", self.scope), partial(_parts, snapshot, self.scope))
        return [self._judged(part, version) for part in parts] if version else parts

    @property
    def rows(self) -> Ints:
        """All of them, in order, which takes a pass over them."""
        return np.sort(np.concatenate([NO_ROWS, *(part.rows for part in self.parts)]), kind="stable")

    def each(self, key: object, compute: Callable[[Part], T], stamp: object = None) -> list[T]:
        return [part.kept(key, compute, stamp) for part in self.parts]

    def remember(self, key: object, compute: Callable[[], T], stamp: object = None) -> T:
        """Keep a result until these runs, or the version's judgments of them, change."""
        stamps = [(part.name, part.stamp) for part in self.parts]
        return _rollups.get((self._name, key), (stamps, stamp), compute)

    def count(self) -> int:
        return sum(self.each("count", lambda part: len(part.rows)))

    def program_versions(self) -> list[int]:
        """The ids of those that have a run here, in order."""
        found = self.each(
            "program versions", lambda part: np.flatnonzero(np.bincount(part.column("program_version_id")))
        )
        return np.unique(np.concatenate([NO_ROWS, *found])).tolist()

    @cached_property
    def _name(self) -> object:
        scope = self.scope
        ends = scope.since is None, scope.until is None
        return self.version and self.version.pk, scope.program_versions, scope.live, ends, scope.without, scope.where

    def _judged(self, part: Part, version: GaugeVersion) -> Part:
        snapshot, apart = self.snapshot, self._apart_by_block.get(part.block, NO_ROWS)
        table = None if version.kind == STD else snapshot.observations(version)

        def keeps(rows: Ints) -> Mask:
            judged = np.ones(len(rows), bool) if table is None else snapshot.attempts(table, rows) >= 0
            return judged & ~np.isin(rows, apart) if len(apart) else judged

        return part.narrowed((version.pk, bool(len(apart))), (part.stamp_of(version), apart.tobytes()), keeps)

    @cached_property
    def _apart_by_block(self) -> Mapping[Any, Ints]:
        return by_block(self.snapshot.runs, self.snapshot.blocks, self.apart) if len(self.apart) else {}


def part_of(snapshot: Snapshot, name: object, rows: Ints, stamp: object = None) -> Part:
    """Of any runs, as a whole."""
    return Part(snapshot, None, ("whole", name), (snapshot.runs.origin, hash(rows.tobytes()), stamp), lambda: rows)


def parts_within(
    snapshot: Snapshot, scope: RunScope, evaluation: Evaluation | None, version: GaugeVersion | None = None
) -> Sequence[Part]:
    """Those of a `Selection`. With an evaluation, one part with all its runs in the scope, judged or not."""
    if evaluation is None:
        return Selection(snapshot, scope, version).parts
    rows = evaluated_part(snapshot, evaluation).rows
    return [part_of(snapshot, (evaluation.uid, "in a scope"), rows[in_scope(snapshot, scope, rows)])]


def evaluated_part(snapshot: Snapshot, evaluation: Evaluation) -> Part:
    return part_of(snapshot, evaluation.uid, _distinct(Frame(evaluation, snapshot).rows))


def _judged_rows(snapshot: Snapshot, version: GaugeVersion) -> Ints:
    return _distinct(snapshot.rows_of(snapshot.observations(version).run_ids))


def _distinct(rows: Ints) -> Ints:
    """In order, and without -1. On integers np.unique takes a hash table, which is many times slower than a sort."""
    rows = np.sort(rows)
    return rows[np.diff(rows, prepend=-1) > 0]


def _parts(snapshot: Snapshot, scope: RunScope) -> list[Part]:
    asked = conditions_of(snapshot, scope).stamp
    # The snapshot keeps these, and a cycle would keep their rows until the garbage collector comes.
    parts = (_part(weakref.proxy(snapshot), block, scope, asked) for block in snapshot.blocks)
    return [part for part in parts if part]


def _part(snapshot: Snapshot, block: Block, scope: RunScope, conditions: object) -> Part | None:
    """It is named by the parts of the scope that leave out any of the block, so that like scopes share results."""
    versions = block.program_versions
    chosen = versions if scope.program_versions is None else versions.intersection(scope.program_versions)
    since, until = -np.inf if scope.since is None else scope.since, np.inf if scope.until is None else scope.until
    if not chosen or scope.live not in (None, *block.provenances) or since > block.latest or until <= block.earliest:
        return None
    cuts, before = (since > block.earliest, until <= block.latest), None
    if any(cuts):
        started = snapshot.once(("starts", block.place), lambda: snapshot.runs["started"].take(block.rows))
        before = np.count_nonzero(started < since), np.count_nonzero(started < until)
    live = scope.live if len(block.provenances) > 1 else None
    name = block.place, None if chosen == versions else chosen, live, cuts, scope.without, scope.where
    stamp = snapshot.runs.origin, block.stamp, before, conditions

    def read() -> Ints:
        rows = block.rows
        return rows if name[1:] == (None, None, (False, False), (), ()) else rows[in_scope(snapshot, scope, rows)]

    return snapshot.once((name, stamp), lambda: Part(snapshot, block.place, name, stamp, read))
