"""The numeric columns of runs and observations, as arrays that are kept between requests.

Evidence is append-only and ids grow in the order of commits, so a table is brought up to date by fetching the rows
after its last one. Large tables are also kept in `.evalsite/cache/`, which can be deleted at any time.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from gauges.core.stats.sample import Floats, Ints
from gauges.database import raw_rows
from runs.results.arrays.memo import Memo

SAVE_AFTER_ROWS, SAVE_AFTER_SHARE = 20_000, 0.05
Convert = Callable[[Sequence[str], list[tuple[Any, ...]]], dict[str, Floats]]
_lock = threading.Lock()


@dataclass(eq=False)
class ColumnSet:
    """The first `size` entries of each buffer, in the order of ids, with NaN for NULL.

    A longer table shares the buffers and fills their spare room, so a new row costs no copy of the old ones.
    `memo` holds what is derived from exactly these rows.
    """

    buffers: dict[str, Floats]
    size: int
    epoch: int
    saved: int = 0
    indexes: dict[str, tuple[int, Ints]] = field(default_factory=dict)
    memo: Memo = field(default_factory=lambda: Memo(256))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, name: str) -> Floats:
        return self.buffers[name][: self.size]

    def extended(self, rows: dict[str, Floats]) -> "ColumnSet":
        """A column that only one side has is NaN on the other."""
        size, buffers = self.size + len(rows["id"]), {}
        for name in self.buffers | rows:
            buffer = self.buffers.get(name)
            if buffer is None or len(buffer) < size:
                grown = np.empty(size + size // 4)
                grown[: self.size] = np.nan if buffer is None else buffer[: self.size]
                buffer = grown
            buffer[self.size : size] = rows.get(name, np.nan)
            buffers[name] = buffer
        return ColumnSet(buffers, size, self.epoch, self.saved, dict(self.indexes))

    def find(self, name: str, ids: Ints) -> Ints:
        """For each id, the last row that has it in this column, else -1."""
        covered, index = self.indexes.get(name, (0, np.full(1, -1)))
        if covered < self.size:
            fresh = self[name][covered:].astype(np.int64)
            # A -1 at the end answers for every id beyond.
            index = np.concatenate([index, np.full(max(0, int(fresh.max()) + 2 - len(index)), -1)])
            np.maximum.at(index, fresh, np.arange(covered, self.size))
            self.indexes[name] = self.size, index
        return index.take(ids, mode="clip")


_tables: dict[Path, ColumnSet] = {}


def numbers(names: Sequence[str], rows: list[tuple[Any, ...]]) -> dict[str, Floats]:
    matrix = np.array(rows, dtype=float).reshape(len(rows), len(names))
    return {name: np.ascontiguousarray(matrix[:, index]) for index, name in enumerate(names)}


def take(column: Floats, at: Ints, absent: float = np.nan) -> Floats:
    """A column's values at some positions, and `absent` at position -1."""
    if not len(column):
        return np.full(len(at), absent, dtype=float)
    values = column[at]
    values[at < 0] = absent
    return values


def current(key: str, query: QuerySet, names: Sequence[str], epoch: int, convert: Convert = numbers) -> ColumnSet:
    """The table of a query's rows as they are now. `names` starts with the id and a time, which identify a row."""
    path = settings.STATE / "cache" / f"{key}.npz"
    with _lock:
        known = _tables[path] if path in _tables else _load(path)
        table = None
        # A file that an earlier release saved may lack a column.
        if known and known.epoch == epoch and convert(names, []).keys() <= known.buffers.keys():
            table = _extended(known, query, names, convert)
        if table is None:
            table = ColumnSet(convert(names, []), 0, epoch)
            for rows in raw_rows(query.order_by("id").values_list(*names)):
                table = table.extended(convert(names, rows))
        if is_worth_saving(len(table), table.saved):
            _save(table, path)
        _tables[path] = table
        return table


def _extended(known: ColumnSet, query: QuerySet, names: Sequence[str], convert: Convert) -> ColumnSet | None:
    """None if the store no longer has the table's last row, as after a restore."""
    last = tuple(known[name][-1] for name in names[:2])
    chunks = raw_rows(query.filter(id__gte=int(last[0])).order_by("id").values_list(*names))
    first = next(chunks, None)
    if first is None or first[0][:2] != last:
        return None
    for rows in chain([first[1:]], chunks):
        known = known.extended(convert(names, rows)) if rows else known
    return known


def _load(path: Path) -> ColumnSet | None:
    try:
        with np.load(path) as stored:
            columns = {str(name): stored[f"arr_{index}"] for index, name in enumerate(stored["names"])}
            return ColumnSet(columns, len(columns["id"]), int(stored["epoch"]), saved=len(columns["id"]))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None


def _save(table: ColumnSet, path: Path) -> None:
    table.saved = len(table)
    save_arrays(path, *(table[name] for name in table.buffers), names=list(table.buffers), epoch=table.epoch)


def is_worth_saving(rows: int, saved: int) -> bool:
    return rows - saved >= max(SAVE_AFTER_ROWS, SAVE_AFTER_SHARE * rows)


def save_arrays(path: Path, *arrays: Any, **named: Any) -> None:
    # A cache that cannot be written, as on a full disk, only costs time.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            written = Path(folder, path.name)
            np.savez(written, *arrays, **named)
            os.replace(written, path)
