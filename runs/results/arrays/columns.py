"""The tables that this process holds between requests, and how they are kept up to date.

Evidence is append-only and ids grow in the order of commits, so a table is brought up to date by fetching the rows
after its last one. The rows of removed runs stay until the epoch changes. Large tables are mapped from files.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from gauges.database import raw_rows
from runs.models import Removal
from runs.results.arrays import files
from runs.results.arrays.table import Columns, ColumnSet, numbers

SAVE_AFTER_ROWS, SAVE_AFTER_SHARE = 20_000, 0.02
ROWS_AT_ONCE, KEPT_SECONDS = 20_000, 1.0
# A file's arrays that are no columns. `about` has the size, the epoch, the rows and length of the index, and the
# number of removals so far.
ABOUT, INDEX = "about", "index"
lock = threading.RLock()
_tables: dict[Path, ColumnSet] = {}
_given_back: dict[Path, float] = {}


@dataclass(frozen=True)
class Source:
    """`names` starts with the id and a time or another id, which together identify a row.

    `complete` fills in, from a row on, the columns that are derived from several rows.
    """

    query: QuerySet
    names: Sequence[str]
    convert: Callable[[Sequence[str], list[tuple[Any, ...]]], Columns] = numbers
    complete: Callable[[ColumnSet, int], None] | None = None


def held(key: str, epoch: int) -> ColumnSet | None:
    """The table as it was last read."""
    known = _tables.get(_path(key))
    return known if known is not None and known.epoch == epoch else None


def current(key: str, source: Source, epoch: int) -> ColumnSet:
    """The table of a source's rows as they are now."""
    path = _path(key)
    with lock:
        known = held(key, epoch) or _load(path, source, epoch)
        table = _extended(known, source, path) if known else None
        if table is None:
            empty = ColumnSet(source.convert(source.names, []), 0, epoch)
            table = _with_rows(empty, source, raw_rows(_ordered(source), ROWS_AT_ONCE))
        if is_worth_saving(len(table), table.saved):
            table = saved(table, path, Removal.objects.count(), epoch)
        _tables[path] = table
        return table


def let_go(epoch: int) -> None:
    """Of the tables of every other epoch, and now and then of the mapped pages that earlier requests went over."""
    with lock:
        for path in [path for path, table in _tables.items() if table.epoch != epoch]:
            del _tables[path]
        for path, table in _tables.items():
            if table.mapped and _given_back.get(path, 0) < time.monotonic() - KEPT_SECONDS:
                _given_back[path] = time.monotonic()
                for array in (table.index, *(buffer[: table.mapped] for buffer in table.buffers.values())):
                    files.give_back(array)


def is_worth_saving(rows: int, in_the_file: int) -> bool:
    return rows - in_the_file >= max(SAVE_AFTER_ROWS, SAVE_AFTER_SHARE * rows)


def folder() -> Path:
    return settings.STATE / "cache"


def has_file(key: str) -> bool:
    return _path(key).is_file()


def _path(key: str) -> Path:
    return folder() / f"{key}.npy"


def _ordered(source: Source) -> QuerySet:
    return source.query.order_by("id").values_list(*source.names)


def _extended(known: ColumnSet, source: Source, path: Path) -> ColumnSet | None:
    """None if the store has lost the table's last row without removing its run, as when it was put back by hand."""
    last = tuple(known[name][-1].item() for name in source.names[:2])
    chunks = raw_rows(_ordered(source).filter(id__gte=last[0]), ROWS_AT_ONCE)
    first = next(chunks, [])
    if len(first) == ROWS_AT_ONCE and (later := _load(path, source, known.epoch)) and len(later) > len(known):
        # Another process has read these rows already.
        return _extended(later, source, path)
    if first and first[0][:2] == last:
        first = first[1:]
    elif not _was_removed(int(known.run_ids[-1])) or (first and first[0][0] == last[0]):
        return None
    return _with_rows(known, source, chain([first], chunks))


def _was_removed(run_id: int) -> bool:
    return Removal.objects.filter(first_id__lte=run_id, last_id__gte=run_id).exists()


def _with_rows(known: ColumnSet, source: Source, chunks: Iterable[list[tuple[Any, ...]]]) -> ColumnSet:
    table = known
    for rows in filter(None, chunks):
        table = table.extended(source.convert(source.names, rows))
    if source.complete and table is not known:
        source.complete(table, len(known))
    return table


def _load(path: Path, source: Source, epoch: int) -> ColumnSet | None:
    table = stored(path, epoch)
    return table if table and source.convert(source.names, []).keys() <= table.buffers.keys() else None


def stored(path: Path, epoch: int) -> ColumnSet | None:
    """The table in a file, if it is of this epoch."""
    arrays = files.mapped(path)
    if not arrays or not {ABOUT, INDEX} <= arrays.keys():
        return None
    _, saved_epoch, _, _, removals = arrays[ABOUT][:5]
    # A store with fewer removals was put back by hand, and has runs that the file may lack.
    return _table_of(arrays) if saved_epoch == epoch and removals <= Removal.objects.count() else None


def _table_of(arrays: Columns) -> ColumnSet:
    size, epoch, indexed, ids = arrays.pop(ABOUT)[:4].tolist()
    index = arrays.pop(INDEX)[:ids]
    return ColumnSet(arrays, size, epoch, size, size, index, indexed)


def saved(table: ColumnSet, path: Path, removals: int, read_in: int) -> ColumnSet:
    """The same rows, which were `read_in` an epoch, mapped from their file. Failing to write it only costs time."""
    if (index := table.whole_index()) is not None:
        table = replace(table, index=index, indexed=len(table))
    about = np.array([len(table), table.epoch, table.indexed, len(table.index), removals], np.int64)
    arrays = {name: table[name] for name in table.buffers} | {ABOUT: about, INDEX: table.index}
    with suppress(OSError):
        # Release 1 kept a table in this file.
        path.with_suffix(".npz").unlink(missing_ok=True)
    if not (mapped := files.save_with_room(path, arrays, len(table) // 4, read_in)):
        return replace(table, saved=len(table))
    return replace(_table_of(mapped), origin=table.origin, carried=table.carried)
