"""Arrays in `.evalsite/cache/`, which can be deleted at any time. A file is replaced whole and never changed."""

import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format

from runs.evidence.append import EPOCH
from runs.models import Counter

SCRATCH, ABANDONED_AFTER = "tmp", 3600


@contextmanager
def replacing(path: Path, epoch: int) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is all on the disk. Raises OSError, also if `epoch` is over."""
    path.parent.mkdir(exist_ok=True)
    for left in path.parent.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - ABANDONED_AFTER:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=path.parent) as folder:
        with open(written := Path(folder, path.name), "wb") as file:
            # A forget that ends the epoch after this look finds the file, here or in its place, and removes it.
            if Counter.read(EPOCH) != epoch:
                raise OSError("It may hold hashes of runs that were forgotten.")
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(written, path)


def save_with_room(path: Path, arrays: Mapping[str, np.ndarray], room: int, epoch: int) -> dict[str, np.ndarray] | None:
    """Write each array with `room` more entries after it, and map the file. None if it cannot be written."""
    fields = [(name, array.dtype, (len(array) + room,)) for name, array in arrays.items()]
    # The widest first, so that each array is aligned.
    fields.sort(key=lambda field: -field[1].itemsize)
    try:
        layout = np.dtype(fields)
        with replacing(path, epoch) as file:
            format.write_array_header_2_0(file, {"descr": layout.descr, "fortran_order": False, "shape": (1,)})
            for name, dtype, _ in fields:
                file.write(arrays[name].data)
                file.seek(room * dtype.itemsize, os.SEEK_CUR)
            file.truncate()
            return mapped(Path(file.name))
    except (OSError, ValueError):
        return None


def give_back(array: np.ndarray) -> None:
    """Let the system have the pages of a mapped array, which this process has not written to. They are read again."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if isinstance(whole.base, mmap.mmap):
        start = array.ctypes.data - np.frombuffer(whole.base, np.uint8).ctypes.data
        first, end = -(-start // mmap.PAGESIZE), (start + array.nbytes) // mmap.PAGESIZE
        if first < end:
            whole.base.madvise(mmap.MADV_DONTNEED, first * mmap.PAGESIZE, (end - first) * mmap.PAGESIZE)


def mapped(path: Path) -> dict[str, np.ndarray] | None:
    """Only the pages that are read take memory, which processes share. What is written stays in this process."""
    try:
        record = np.asarray(format.open_memmap(path, mode="c"))
        return {name: record[name][0] for name in record.dtype.names or ()}
    except (OSError, ValueError, EOFError, IndexError):
        return None
