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
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from gauges.core.stats.sample import Floats
from gauges.database import raw_rows
from runs.evidence.memo import Memo

SAVE_AFTER_ROWS, SAVE_AFTER_SHARE = 20_000, 0.05


@dataclass(eq=False)
class Table:
    """Columns by name, in the order of ids, with NaN for NULL. `memo` holds what is derived from exactly these rows."""

    columns: dict[str, Floats]
    epoch: int
    saved: int = 0
    memo: Memo = field(default_factory=lambda: Memo(256))

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]


Convert = Callable[[Sequence[str], list[tuple[Any, ...]]], dict[str, Floats]]
_tables: dict[Path, Table] = {}
_lock = threading.Lock()


def numbers(names: Sequence[str], rows: list[tuple[Any, ...]]) -> dict[str, Floats]:
    matrix = np.array(rows, dtype=float).reshape(len(rows), len(names))
    return {name: np.ascontiguousarray(matrix[:, index]) for index, name in enumerate(names)}


def current(key: str, query: QuerySet, names: Sequence[str], epoch: int, convert: Convert = numbers) -> Table:
    """The table of a query's rows as they are now. `names` starts with the id and a time, which identify a row."""
    path = settings.STATE / "cache" / f"{key}.npz"
    with _lock:
        known = _tables[path] if path in _tables else _load(path)
        table = None
        if known is not None and known.epoch == epoch and len(known):
            table = _extended(known, query, names, convert)
        if table is None:
            chunks = raw_rows(query.order_by("id").values_list(*names))
            table = Table(_joined([convert(names, []), *(convert(names, rows) for rows in chunks)]), epoch)
        if len(table) - table.saved >= max(SAVE_AFTER_ROWS, SAVE_AFTER_SHARE * len(table)):
            _save(table, path)
        _tables[path] = table
        return table


def _extended(known: Table, query: QuerySet, names: Sequence[str], convert: Convert) -> Table | None:
    """None if the store no longer has the table's last row, as after a restore."""
    last = tuple(known[name][-1] for name in names[:2])
    chunks = raw_rows(query.filter(id__gte=int(last[0])).order_by("id").values_list(*names))
    first = next(chunks, None)
    if first is None or first[0][:2] != last:
        return None
    if len(first) == 1:
        return known
    parts = [known.columns, convert(names, first[1:]), *(convert(names, rows) for rows in chunks)]
    return Table(_joined(parts), known.epoch, known.saved)


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate([part[name] if name in part else np.full(len(part["id"]), np.nan) for part in parts])
        for name in names
    }


def _load(path: Path) -> Table | None:
    try:
        with np.load(path) as stored:
            columns = {str(name): stored[f"arr_{index}"] for index, name in enumerate(stored["names"])}
            return Table(columns, int(stored["epoch"]), saved=len(columns["id"]))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None


def _save(table: Table, path: Path) -> None:
    table.saved = len(table)
    # A cache that cannot be written, as on a full disk, only costs time.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            written = Path(folder, path.name)
            np.savez(written, *table.columns.values(), names=list(table.columns), epoch=table.epoch)
            os.replace(written, path)
