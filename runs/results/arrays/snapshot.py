"""The evidence as it stands, and the samples that readings and comparisons are computed from."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gauges.core.decision import Status
from gauges.core.judges import STD
from gauges.core.passing import true_fails, true_may_fail, turned
from gauges.core.stats.sample import PENDING, Floats, Ints, Labels, Mask, Sample
from gauges.models import GaugeVersion
from runs.evidence.append import EPOCH
from runs.evidence.hiding import Spans, hidden_spans, joined, within
from runs.evidence.ledger import SCORES
from runs.models import Counter, Expiry, Removal, Run, RunTool
from runs.results.arrays import columns
from runs.results.arrays.blocks import Block, Place, blocks_of, last_judgments, note_firsts
from runs.results.arrays.columns import Source
from runs.results.arrays.components import component_values
from runs.results.arrays.labels import labels_at
from runs.results.arrays.observations import Observations
from runs.results.arrays.table import Columns, ColumnSet, numbers, take

T = TypeVar("T")
RUN_COLUMNS = (
    *("id", "started", "program_version_id", "live", "unit", "failed", "eligible", "replaces"),
    *("latency_ms", "input_tokens", "output_tokens", "cached_tokens", "spend", "case__version_id"),
)
# NumPy widens an index before it uses it, which is quick for a piece that fits the processor's cache.
PIECE = 65_536
_Results = tuple[np.ndarray, Floats, np.ndarray, Labels | None]


def _epoch() -> int:
    return Counter.read(EPOCH)


def _with_first(names: Sequence[str], rows: list[tuple[Any, ...]]) -> Columns:
    return numbers(names, rows) | {"first": np.zeros(len(rows), np.int32)}


class Snapshot:
    """Make one for a request, and ask it about many gauges. A *row* is a position in `runs`; -1 stands for no run."""

    def __init__(self) -> None:
        self.epoch = _epoch()
        while True:
            columns.let_go(self.epoch)
            self.runs = self._table("runs", Source(Run.objects.all(), RUN_COLUMNS, _with_first, note_firsts))
            self._hidden = hidden_spans()
            # Runs are noted as removed while they are hidden, so in this order none is missed.
            self._removals = self._table("removals", Source(Removal.objects.all(), ("id", "first_id", "last_id")))
            # A delete that ended meanwhile no longer hides the runs that were just read.
            if (epoch := _epoch()) == self.epoch:
                break
            self.epoch = epoch
        self._hiding = hash(self._hidden), len(self._removals)
        self._source, self._kept = Observations(self.epoch), dict[object, Any]()

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Keep a result until the runs change. Put `stamp` of each gauge version that it depends on into the key."""
        return self.runs.memo.get((self._hiding, key), compute)

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Keep a result as long as this snapshot."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def stamp(self, version: GaugeVersion) -> tuple[int, int]:
        """With the id of the last judgment. A count or a position may come round again, once rows were removed."""
        return version.pk, 0 if version.kind == STD else int(self.observations(version)["id"][-1:].sum())

    def lasting_stamp(self, version: GaugeVersion) -> object:
        """Like `stamp`, for what is kept longer than the runs stay the same."""
        if version.kind == STD:
            return None
        return (table := self.observations(version)).origin, len(table), self.true_fails(version)

    def stamp_of(self, version: GaugeVersion, rows: Ints) -> tuple[int, ...]:
        """Like `stamp`, but judgments of other runs leave it alone."""
        if version.kind == STD:
            return version.pk, 0
        table = self.observations(version)
        last = self.attempts(table, rows).max(initial=-1)
        return version.pk, int(table["id"][last]) if last >= 0 else 0, self.true_fails(version)

    @property
    def blocks(self) -> list[Block]:
        return self.remember("blocks", lambda: blocks_of(self.runs, self.latest, (self._hiding, len(self._retries))))

    def block_stamps(self, version: GaugeVersion) -> Mapping[Place, object]:
        """By the place of a block, what changes whenever the version's judgments of its runs do."""

        def compute() -> Mapping[Place, object]:
            if version.kind == STD:
                return dict.fromkeys(block.place for block in self.blocks)
            table, is_turned = self.observations(version), self.true_fails(version)
            found = last_judgments(table, self.runs, self.blocks)
            return {place: (table.origin, last, is_turned) for place, last in found.items()}

        return self.once(("block stamps", version.pk), compute)

    def rows_of(self, run_ids: Ints) -> Ints:
        return self.runs.find(run_ids)

    def ids_of(self, rows: Ints) -> Ints:
        """0 for the row -1."""
        return take(self.runs["id"], rows, 0, np.int64)

    def ids_by_start(self, chosen: Mask) -> Ints:
        """Those of some runs, the earliest first."""
        started = self.runs["started"]

        def advance(order: np.ndarray, start: int) -> np.ndarray:
            new = (start + np.argsort(started[start:], kind="stable")).astype(np.int32)
            # Most runs arrive in the order of their starts, so only the end of the order is sorted again.
            kept = bisect_right(order, started[new[0]], key=started.__getitem__)
            later = np.concatenate([order[kept:], new])
            return np.concatenate(
                [order[:kept], later[np.argsort(started[later], kind="stable")] if kept < start else new]
            )

        order = self.runs.carry("by start", np.empty(0, np.int32), advance)
        pieces = np.array_split(order, len(order) // PIECE + 1)
        return np.concatenate(
            [self.runs["id"].take(rows.compress(chosen.take(rows))) for rows in pieces], dtype=np.int64
        )

    def first_ids(self, rows: Ints) -> Ints:
        """Of each run's first attempt. A late span gives a run a new id, which must not move it in a random order."""
        ids, at = self.ids_of(rows), np.flatnonzero(rows >= 0)
        rows = rows[at]
        while len(at):
            earlier = self.runs["replaces"][rows]
            at = at[earlier > 0]
            ids[at] = earlier[earlier > 0]
            rows = self.rows_of(ids[at])
            at, rows = at[rows >= 0], rows[rows >= 0]
        return ids

    def queue_ids(self, rows: Ints) -> Ints:
        """Those that Review's order goes by. A regen run that was retried is a new run there."""
        ids, late = self.ids_of(rows), self._retries[self.runs["live"][self._retries]]
        at = np.flatnonzero(np.isin(rows, late, kind="table"))
        ids[at] = self.first_ids(rows[at])
        return ids

    def units_of(self, rows: Ints) -> Ints:
        """A code from 0 for the unit of each of these runs."""
        return np.unique(take(self.runs["unit"], rows, -1, np.int64), return_inverse=True)[1]

    @property
    def latest(self) -> Mask:
        """The runs that are not hidden, and that no later attempt replaces."""

        def compute() -> Mask:
            retries = self._retries[~within(self._removed, self.ids_of(self._retries))]
            replaced, latest = self.rows_of(self.runs["replaces"][retries]), self._outside(self._unseen)
            latest[replaced[replaced >= 0]] = False
            return latest

        return self.remember("latest", compute)

    def shows(self, run_ids: Ints) -> Mask:
        """False for runs that were removed or are being forgotten, and those of an evaluation that is not whole."""
        return ~within(self._unseen, run_ids) if self._unseen else np.ones(len(run_ids), bool)

    def lacks(self, run_ids: Ints) -> Mask:
        """The runs that were removed from the store in this epoch."""
        return within(self._removed, run_ids)

    def successor(self, run_id: int) -> int | None:
        """The id of the attempt that replaces a run."""
        later = self.ids_of(self._retries[self.runs["replaces"][self._retries] == run_id])
        return next(iter(later[~within(self._removed, later)].tolist()), None)

    @cached_property
    def failed_steps(self) -> ColumnSet:
        return self._table("failed-steps", Source(RunTool.objects.filter(failed=True), ("id", "run_id")))

    @cached_property
    def expiries(self) -> ColumnSet:
        return self._table("expired", Source(Expiry.objects.all(), ("id", "run_id")))

    @cached_property
    def expired(self) -> Mask:
        """The runs whose content was dropped. They keep their scores, and nothing can judge them any more."""
        return self._named_in(self.expiries)

    def observations(self, version: GaugeVersion) -> ColumnSet:
        def read() -> ColumnSet:
            table = self._source.of(version.pk)
            if "expected" not in table.buffers or not len(self._removals):
                return table
            # The names of classes are read from examples, which must still be in the store.
            return table.memo.get(("left", len(self._removals)), lambda: self._without_removed(table))

        return self.once(("observations", version.pk), read)

    def has_classes(self, version: GaugeVersion) -> bool:
        return version.kind != STD and "expected" in self.observations(version).buffers

    def judged(self, version: GaugeVersion) -> Mask:
        """The runs that a gauge version has something to say about."""
        return np.ones(len(self.runs), bool) if version.kind == STD else self._named_in(self.observations(version))

    def attempts(self, table: ColumnSet, rows: Ints) -> Ints:
        """For each of these runs, the last row of another table that is about it, or -1."""
        return table.find(self.ids_of(rows))

    def sample(self, version: GaugeVersion, rows: Ints, unit: Ints | None = None, repeat: Ints | None = None) -> Sample:
        """A gauge version's latest attempt at each of these runs. Where it has none, the entry is pending.

        Numbering the units takes a sort, so a caller that counts no cases passes the rows as `unit`.
        """
        status, score, ok, labels = (self._ledger if version.kind == STD else self._judgments)(version, rows)
        return Sample(
            unit=self.units_of(rows) if unit is None else unit,
            repeat=np.broadcast_to(np.int64(1), len(rows)) if repeat is None else repeat,
            live=take(self.runs["live"], rows, False, bool),
            eligible=take(self.runs["eligible"], rows, True, bool),
            status=status,
            score=score,
            ok=turned(status, ok) if self.true_fails(version) else ok,
            labels=labels,
        )

    def true_fails(self, version: GaugeVersion) -> bool:
        """Then a sample's `ok` is the opposite of the stored one, so that 1 is always a pass."""
        if not true_may_fail(version.spec):
            return False
        table = self.observations(version)

        def compute() -> bool:
            left = ~within(self._removed, table.run_ids) if self._removed else slice(None)
            return true_fails(version.spec, *(table[name][left] for name in ("status", "score", "ok")))

        return table.memo.get(("true fails", len(self._removals)), compute)

    def components(self, version: GaugeVersion, rows: Ints) -> dict[str, Floats]:
        """The values of the components that are commonest on these runs, NaN where a run has none."""
        if version.kind == STD:
            return {}
        table = self.observations(version)
        return component_values(table, self.attempts(table, rows))

    def _table(self, key: str, source: Source) -> ColumnSet:
        return columns.current(key, source, self.epoch)

    @property
    def _retries(self) -> Ints:
        """The rows of the runs that replace another."""

        def advance(known: Ints, start: int) -> Ints:
            return np.append(known, start + np.flatnonzero(self.runs["replaces"][start:] > 0))

        return self.runs.carry("retries", np.empty(0, np.int64), advance)

    @property
    def _removed(self) -> Spans:
        ends = (self._removals[name] for name in ("first_id", "last_id"))
        return self._removals.memo.get("spans", lambda: joined(zip(*(end.tolist() for end in ends), strict=True)))

    @cached_property
    def _unseen(self) -> Spans:
        return joined([*self._hidden, *self._removed]) if self._hidden else self._removed

    def _outside(self, spans: Spans) -> Mask:
        ids = self.runs["id"]
        # A span begins after the id before its first.
        ends = np.minimum(np.array(spans, np.int64).reshape(-1, 2) - (1, 0), ids[-1] if len(ids) else 0)
        edges = np.searchsorted(ids, ends.ravel().astype(ids.dtype), side="right")
        return np.repeat(np.arange(len(edges) + 1) % 2 == 0, np.diff(edges, prepend=0, append=len(ids)))

    def _without_removed(self, table: ColumnSet) -> ColumnSet:
        left = np.flatnonzero(~within(self._removed, table.run_ids))
        return ColumnSet({name: table[name][left] for name in table.buffers}, len(left), self.epoch)

    def _named_in(self, table: ColumnSet) -> Mask:
        if table.indexed:
            return table.find(self.runs["id"]) >= 0
        # The entry after the last answers for the row -1.
        named = np.zeros(len(self.runs) + 1, bool)
        named[self.rows_of(table.run_ids)] = True
        return named[:-1]

    def _judgments(self, version: GaugeVersion, rows: Ints) -> _Results:
        table = self.observations(version)
        at = self.attempts(table, rows)
        status, ok = take(table["status"], at, PENDING, np.int8), take(table["ok"], at, -1, np.int8)
        return status, take(table["score"], at), ok, labels_at(table, at) if "expected" in table.buffers else None

    def _ledger(self, version: GaugeVersion, rows: Ints) -> _Results:
        score = SCORES[version.definition["gauge"]](lambda name: take(self.runs[name], rows))
        failed = take(self.runs["failed"], rows, False, bool)
        status = np.where(np.isnan(score), np.int8(Status.SKIPPED), np.int8(Status.SCORED))
        status[failed], score[failed] = Status.PROGRAM_ERROR, np.nan
        status[rows < 0] = PENDING
        return status, score, np.full(len(rows), -1, np.int8), None
