"""A table's numeric columns as arrays, each of the narrowest type that holds its values exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from gauges.core.stats.sample import Floats, Ints
from runs.results.arrays.memo import Memo

T = TypeVar("T")
Columns = dict[str, np.ndarray]
# Any other column is of float64, with NaN for NULL. NULL is 0 in an id, and -1 in `ok`.
IDS = {"id", "run_id", "replaces", "program_version_id", "case__version_id", "first_id", "last_id"}
FIXED = {"unit": np.int64, "live": bool, "failed": bool, "eligible": bool, "status": np.int8, "ok": np.int8}
# These may be of float32, so read them with `take`.
AMOUNTS = {"score", "latency_ms", "input_tokens", "output_tokens", "cached_tokens", "spend"}
# A table with a row for fewer than one id in so many gets no `index`.
SPARSE = 16


def no_index() -> np.ndarray:
    return np.full(1, -1, np.int32)


@dataclass(eq=False)
class ColumnSet:
    """The first `size` entries of each buffer, in the order of ids.

    A longer table shares the buffers and fills their spare room, so a new row costs no copy of the old ones. Tables
    of one `origin` differ only in their length. `memo` holds what is derived from exactly these rows, and `carried`
    what was derived from some of the first, with their number. The first `mapped` rows came from a file.

    `index` has, by run id, the last of the first `indexed` rows with that id, and ends in a -1 for every id beyond.
    """

    buffers: Columns
    size: int
    epoch: int
    saved: int = 0
    mapped: int = 0
    index: np.ndarray = field(default_factory=no_index)
    indexed: int = 0
    origin: object = field(default_factory=object)
    carried: dict[str, tuple[int, Any]] = field(default_factory=dict)
    memo: Memo = field(default_factory=lambda: Memo(256))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, name: str) -> np.ndarray:
        return self.buffers[name][: self.size]

    @property
    def run_ids(self) -> np.ndarray:
        return self["run_id" if "run_id" in self.buffers else "id"]

    def extended(self, rows: Columns) -> "ColumnSet":
        """A column that only one side has is NaN on the other."""
        size, buffers = self.size + len(rows["id"]), {}
        for name in self.buffers | rows:
            buffer = self.buffers.get(name)
            dtype = np.result_type(*(side[name] for side in (self.buffers, rows) if name in side))
            if buffer is None or len(buffer) < size or buffer.dtype != dtype:
                grown = np.empty(size + size // 4, dtype)
                grown[: self.size] = np.nan if buffer is None else buffer[: self.size]
                buffer = grown
            buffer[self.size : size] = rows.get(name, np.nan)
            buffers[name] = buffer
        return replace(self, buffers=buffers, size=size, carried=dict(self.carried), memo=Memo(256))

    def carry(self, name: str, first: T, advance: Callable[[T, int], T]) -> T:
        """`advance` makes a new value from that of a shorter table, and the number of that table's rows."""
        covered, value = self.carried.get(name, (0, first))
        if covered < self.size:
            self.carried[name] = self.size, (value := advance(value, covered))
        return value

    def find(self, run_ids: Ints) -> Ints:
        """For each run id, the last row that has it, else -1."""
        found, (ids, rows) = self.index.take(run_ids, mode="clip").astype(np.int64), self._unindexed
        if len(ids) and run_ids.max(initial=-1) >= ids[0]:
            near = np.flatnonzero((run_ids >= ids[0]) & (run_ids <= ids[-1]))
            at = np.searchsorted(ids, wanted := run_ids[near], side="right") - 1
            found[near] = np.where(ids[at] == wanted, rows[at], found[near])
        return found

    @property
    def superseded(self) -> Ints:
        """The rows that a later one with the same run id follows, in order."""

        def advance(known: Ints, start: int) -> Ints:
            rows = np.flatnonzero(self.run_ids >= self.run_ids[start:].min())
            return np.union1d(known, rows[self.find(self.run_ids[rows]) != rows])

        return self.carry("superseded", np.empty(0, np.int64), advance)

    def whole_index(self) -> np.ndarray | None:
        """An `index` of all its rows, unless it is too sparse for one."""
        if (last := int(self.run_ids.max())) > SPARSE * self.size:
            return None
        index = np.full(last + 2, -1, np.int32)
        index[: len(self.index)] = self.index
        np.maximum.at(index, self.run_ids[self.indexed :], np.arange(self.indexed, self.size, dtype=np.int32))
        return index

    @cached_property
    def _unindexed(self) -> tuple[Ints, Ints]:
        ids = self.run_ids[self.indexed :].astype(np.int64)
        order = np.argsort(ids, kind="stable")
        return ids[order], self.indexed + order


def numbers(names: Sequence[str], rows: list[tuple[Any, ...]]) -> Columns:
    """Of the first entries of each row, one for each name."""
    values = (np.fromiter(map(itemgetter(index), rows), float, len(rows)) for index in range(len(names)))
    return dict(zip(names, map(_narrowed, names, values), strict=True))


def _narrowed(name: str, values: Floats) -> np.ndarray:
    if name in IDS:
        values = np.fmax(values, 0)
        return values.astype(np.int32 if values.max(initial=0) < 2**31 else np.int64)
    if name in FIXED:
        return (np.fmax(values, -1) if name == "ok" else values).astype(FIXED[name])
    if name in AMOUNTS:
        with np.errstate(over="ignore"):
            if np.array_equal(narrow := values.astype(np.float32), values, equal_nan=True):
                return narrow
    return values


def take(column: np.ndarray, at: Ints, absent: float = np.nan, dtype: Any = float) -> np.ndarray:
    """A column's values at some positions, and `absent` at position -1."""
    if not len(column):
        return np.full(len(at), absent, dtype)
    values = column.take(at).astype(dtype, copy=False)
    if at.min(initial=0) < 0:
        values[at < 0] = absent
    return values
