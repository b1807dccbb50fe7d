"""One path's values as a code for each run, kept between requests and brought up to date by the runs that are new.

Only hashes of the values are kept, in memory and in `.evalsite/cache/`: 4 bytes for a run, and 20 for a distinct value.
"""

import hashlib
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from gauges.core.jsontext import JSON, as_text
from gauges.core.selection import MODEL
from gauges.core.stats.sample import Ints, Mask
from runs.results.arrays.columns import folder, is_worth_saving
from runs.results.arrays.files import replacing
from runs.results.arrays.meta_values import read_held, value_at
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import ColumnSet

ABSENT, NULL = -1, -2
MOST_KEPT, MOST_BYTES, ROWS_AT_ONCE = 64, 256 * 2**20, 250_000
ARRAYS = ("codes", "hashes", "by_hash", "latest")
UNREADABLE = (OSError, ValueError, KeyError, EOFError, BadZipFile)


def _none() -> np.ndarray:
    return np.empty(0, np.int32)


@dataclass(eq=False)
class Coded:
    """`codes` has a code, ABSENT or NULL for each of the first `size` runs, which `last` identifies.

    `hashes` is sorted, and `by_hash` has their codes. `latest` has, by code, the last row that holds it. Within one
    `origin`, a value keeps its code.
    """

    epoch: int
    codes: np.ndarray = field(default_factory=_none)
    hashes: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    by_hash: np.ndarray = field(default_factory=_none)
    latest: np.ndarray = field(default_factory=_none)
    size: int = 0
    last: tuple[float, ...] = ()
    saved: int = 0
    origin: object = field(default_factory=object)

    def codes_of(self, hashes: Ints) -> Ints:
        """ABSENT for a value that no run has."""
        if not len(self.hashes):
            return np.full(len(hashes), ABSENT)
        at = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return np.where(self.hashes[at] == hashes, self.by_hash[at], ABSENT)

    def extended(self, hashes: Ints, runs: ColumnSet) -> "Coded":
        """By the next runs' hashes. It shares `codes` and fills their spare room."""
        size, rows = self.size + len(hashes), np.flatnonzero(hashes >= 0)
        grown = replace(self, size=size, last=_mark(runs, size))
        distinct, first, inverse = np.unique(hashes[rows], return_index=True, return_inverse=True)
        codes = self.codes_of(distinct)
        if len(new := np.flatnonzero(codes == ABSENT)):
            codes[new[np.argsort(first[new])]] = len(self.hashes) + np.arange(len(new))
            at = np.searchsorted(self.hashes, distinct[new])
            grown.hashes = np.insert(self.hashes, at, distinct[new])
            grown.by_hash = np.insert(self.by_hash, at, codes[new])
        grown.latest = np.append(self.latest, np.zeros(len(new), np.int32))
        np.maximum.at(grown.latest, codes[inverse], (self.size + rows).astype(np.int32))
        if len(self.codes) < size:
            grown.codes = np.append(self.codes[: self.size], np.empty(size + size // 8 - self.size, np.int32))
        grown.codes[self.size : size] = np.minimum(hashes, 0)
        grown.codes[self.size + rows] = codes[inverse]
        return grown

    def sifted(self, stays: Mask, runs: ColumnSet) -> "Coded":
        """For `runs`, which are those of its own that stay. It has nothing of a value that only the others had."""
        by_code = np.empty(len(self.hashes), np.int64)
        by_code[self.by_hash] = self.hashes
        # The codes under 0 stand for themselves.
        hashes = np.append(by_code, [NULL, ABSENT])[self.codes[: self.size][stays[: self.size]]]
        return Coded(runs.epoch).extended(hashes, runs)


_lock = threading.Lock()
_kept: dict[Path, Coded] = {}


def hash_of(text: str) -> int:
    """63 bits, so that it is never ABSENT or NULL."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1


def coded(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, Coded]:
    """By full path. Each covers the snapshot's runs, and maybe later ones. One pass over the store serves them all."""
    files = {path: folder() / f"meta-{hash_of(path):016x}.npz" for path in paths}
    if not files:
        return {}
    with _lock:
        found = {path: _fitting(_kept.get(file), snapshot) or stored(file, snapshot) for path, file in files.items()}
        while (start := min((each.size for each in found.values()), default=len(snapshot.runs))) < len(snapshot.runs):
            ends = (each.size for each in found.values() if each.size > start)
            rows = np.arange(start, min(start + ROWS_AT_ONCE, len(snapshot.runs), *ends))
            for path, hashes in _hashes(snapshot, rows, [path for path in found if found[path].size == start]).items():
                found[path] = found[path].extended(hashes, snapshot.runs)
        for path, file in files.items():
            _keep(file, found[path])
        return found


def _hashes(snapshot: Snapshot, rows: Ints, paths: list[str]) -> dict[str, Ints]:
    found = {path: np.full(len(rows), ABSENT) for path in paths}
    for models in {path == MODEL for path in paths}:
        for at, place, held in read_held(snapshot, rows, models=models):
            for path in (path for path in paths if (path == MODEL) == models):
                found[path][at - rows[0]] = _hashed(held, path)[place]
    return found


def _hashed(held: list[JSON], path: str) -> Ints:
    known: dict[str, int] = {}
    hashes = []
    for each in held:
        try:
            value = value_at(each, path)
        except LookupError:
            hashes.append(ABSENT)
            continue
        if value is None:
            hashes.append(NULL)
        else:
            text = value if type(value) is str else str(value) if type(value) is int else as_text(value)
            hashes.append(known.get(text) or known.setdefault(text, hash_of(text)))
    return np.array(hashes, np.int64)


def _mark(runs: ColumnSet, size: int) -> tuple[float, ...]:
    """With the sum of the ids, since a process that read the runs later lacks those that were removed by then."""
    ids, started = runs["id"][:size], runs["started"]
    return (float(ids[-1]), float(started[size - 1]), float(ids.sum())) if size else ()


def _fitting(known: Coded | None, snapshot: Snapshot) -> Coded | None:
    """None if it is of other runs, as after a delete or a restore."""
    if known is None or known.epoch != snapshot.epoch:
        return None
    if known.size > (size := len(snapshot.runs)):
        older, snapshot = snapshot, Snapshot()
        if known.size > len(snapshot.runs) or _mark(snapshot.runs, size) != _mark(older.runs, size):
            return None
    return known if known.last == _mark(snapshot.runs, known.size) else None


def stored(file: Path, snapshot: Snapshot) -> Coded:
    with suppress(*UNREADABLE), np.load(file) as arrays:
        known = Coded(int(arrays["epoch"]), **{name: arrays[name] for name in ARRAYS}, last=tuple(arrays["last"]))
        known.size = known.saved = len(known.codes)
        if _fitting(known, snapshot):
            return known
    return Coded(snapshot.epoch)


def _keep(file: Path, known: Coded) -> None:
    """Any path may be asked for, so those that were asked for longest ago make room."""
    _kept.pop(file, None)
    _kept[file] = known
    while len(_kept) > 1 and (len(_kept) > MOST_KEPT or sum(map(_bytes, _kept.values())) > MOST_BYTES):
        del _kept[next(iter(_kept))]
    if is_worth_saving(known.size, known.saved):
        known.saved = known.size
        save(known, file, known.epoch)


def save(known: Coded, file: Path, read_in: int) -> None:
    arrays: dict[str, Any] = {name: getattr(known, name) for name in ARRAYS} | {"codes": known.codes[: known.size]}
    with suppress(OSError):
        with replacing(file, read_in) as written:
            np.savez(written, **arrays, epoch=known.epoch, last=known.last)
        for old in sorted(file.parent.glob("meta-*.npz"), key=lambda each: each.stat().st_mtime)[:-MOST_KEPT]:
            old.unlink()


def epoch_of(file: Path) -> int | None:
    with suppress(*UNREADABLE), np.load(file) as arrays:
        return int(arrays["epoch"])
    return None


def _bytes(known: Coded) -> int:
    return sum(getattr(known, name).nbytes for name in ARRAYS)
