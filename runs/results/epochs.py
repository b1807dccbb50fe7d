"""Beginning an epoch with the cache's files written anew, without the removed runs, so that none is read again."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from gauges.core.stats.sample import Mask
from gauges.database import requires_writing
from runs.evidence.append import EPOCH, new_epoch
from runs.models import Counter, Removal
from runs.results.arrays import columns, meta_codes
from runs.results.arrays.blocks import note_firsts
from runs.results.arrays.files import SCRATCH
from runs.results.arrays.observations import COLUMNS
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import ColumnSet

RUNS = "runs.npy"


class NextEpoch:
    """Its files wait in a folder of their own until it begins. If it never does, their epoch is nobody's."""

    def __init__(self) -> None:
        self._number = Counter.unused()
        self._folder = columns.folder() / f"{SCRATCH}{self._number}"
        self._basis: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def prepare(self) -> None:
        """It takes seconds, so it is done outside a transaction."""
        self._basis = epoch, _ = _basis()
        if not columns.stored(columns.folder() / RUNS, epoch):
            return
        snapshot = Snapshot()
        stays = ~snapshot.lacks(snapshot.runs["id"])
        if not stays.any():
            return
        note_firsts(runs := self._sifted(snapshot.runs, stays), 0)
        runs = columns.saved(runs, self._folder / RUNS, 0, epoch)
        for file in columns.folder().glob("meta-*.npz"):
            if (known := meta_codes.stored(file, snapshot)).size:
                # A file may be ahead of the snapshot.
                known.size = min(known.size, len(stays))
                codes = known.sifted(stays, runs)
                # Its name is a hash of the path, which only the removed runs may have had.
                if len(codes.hashes) or not len(known.hashes):
                    meta_codes.save(codes, self._folder / file.name, epoch)
        for file in columns.folder().glob("*.npy"):
            if (table := columns.stored(file, epoch)) and "run_id" in table.buffers:
                left = self._sifted(table, ~snapshot.lacks(table.run_ids))
                if len(left) and not _has_lost_a_column(left) and not _has_expired_answers(left, snapshot):
                    columns.saved(left, self._folder / file.name, 0, epoch)

    @requires_writing
    def begin(self) -> None:
        """Without the files, if more runs were removed since they were prepared."""
        if self._basis == _basis():
            for file in self._folder.glob("*.np[yz]"):
                with suppress(OSError):
                    file.replace(columns.folder() / file.name)
        new_epoch(self._number)

    def _sifted(self, table: ColumnSet, stays: Mask) -> ColumnSet:
        return ColumnSet({name: table[name][stays] for name in table.buffers}, int(stays.sum()), self._number)


def drop_earlier_files() -> None:
    """All in the cache but this epoch's files. The folders go first, since a file in one may yet take its place."""
    for folder in columns.folder().glob("*/"):
        shutil.rmtree(folder, ignore_errors=True)
    epoch = Counter.read(EPOCH)
    for file in columns.folder().glob("*"):
        if not _is_of(file, epoch):
            with suppress(OSError):
                file.unlink()
    with suppress(OSError):
        columns.folder().rmdir()


def _basis() -> tuple[int, int]:
    return Counter.read(EPOCH), Removal.objects.count()


def _is_of(file: Path, epoch: int) -> bool:
    return meta_codes.epoch_of(file) == epoch if file.suffix == ".npz" else columns.stored(file, epoch) is not None


def _has_lost_a_column(table: ColumnSet) -> bool:
    """Observations have columns for classes and components only if some state them."""
    stated = (name for name in table.buffers if name not in COLUMNS and name != "given")
    return any(np.isnan(table[name]).all() for name in stated)


def _has_expired_answers(table: ColumnSet, snapshot: Snapshot) -> bool:
    """An answer that is no class is a piece of the output, so the store has dropped it with the run's content."""
    if "given" not in table.buffers:
        return False
    is_stray = ~np.isnan(table["given"]) & ~np.isin(table["given"], table["expected"])
    return bool((snapshot.expiries.find(table.run_ids[is_stray]) >= 0).any())
