"""Bounds on a sandbox's processes and scratch folder. They are watched from outside, through Linux's /proc."""

import contextlib
import glob
import os
import stat
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from gauges.core.sandbox import scratch

MOST_PROCESSES = 512
MOST_SCRATCH_MB = 4096
MOST_SCRATCH_FILES = 200_000
SPARE_TASKS = 4096


def task_ceiling() -> int | None:
    """For RLIMIT_NPROC, which holds between two looks. It may count all of the user's threads, and exempts root."""
    try:
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2]) + SPARE_TASKS
    except (OSError, ValueError, IndexError):
        return None


def excess(pid: int, own: int, folder: Path) -> str | None:
    """What the descendants of `pid` have too much of. The first `own` of them are the sandbox itself."""
    processes = list(islice(_descendants(pid), own, own + MOST_PROCESSES + 1))
    if len(processes) > MOST_PROCESSES:
        return f"had more than {MOST_PROCESSES:,} processes at once"
    seen, size = set(), 0
    try:
        for count, file in enumerate(chain(scratch.contents(folder), _nameless_files(processes)), 1):
            if count > MOST_SCRATCH_FILES:
                return f"had more than {MOST_SCRATCH_FILES:,} files in its scratch folder"
            if (file.st_dev, file.st_ino) not in seen:
                seen.add((file.st_dev, file.st_ino))
                size += file.st_blocks * 512
            if size > MOST_SCRATCH_MB * 2**20:
                return f"had more than {MOST_SCRATCH_MB:,} MiB in its scratch folder"
    except scratch.TooTangled:
        return f"had a tree of folders that branches on more than {scratch.MOST_OPEN_FOLDERS} levels"
    return None


def _descendants(pid: int) -> Iterator[int]:
    found = [pid]
    for parent in found:
        for listing in glob.glob(f"/proc/{parent}/task/*/children"):
            with contextlib.suppress(OSError):
                children = [int(child) for child in Path(listing).read_bytes().split()]
                found += children
                yield from children


def _nameless_files(processes: list[int]) -> Iterator[os.stat_result]:
    """A temporary file takes its room for as long as it is open, though no folder lists it."""
    for pid in processes:
        for descriptor in glob.glob(f"/proc/{pid}/fd/*"):
            with contextlib.suppress(OSError):
                file = os.stat(descriptor)
                if stat.S_ISREG(file.st_mode) and file.st_nlink == 0:
                    yield file
