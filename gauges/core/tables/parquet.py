"""Parquet. arro3 reads it in a child process, because some damaged files make it abort the one that it runs in."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gauges.core.errors import Refused
from gauges.core.jsontext import is_too_deep
from gauges.core.tables.rows import INDEX, MAX_COLUMNS, MAX_ROW_CHARACTERS, Row, Source, unpacked_limit
from gauges.core.wording import quoted

MEMORY = 2 * 2**30
CHILD = Path(__file__).with_name("parquet_child.py")


def read(source: Source) -> Iterator[Row]:
    limit = unpacked_limit(source.path.stat().st_size)
    command = [sys.executable, "-P", "-X", "utf8", str(CHILD), str(source.path), str(limit), str(MEMORY)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, encoding="utf-8"
        ) as child,
    ):
        assert child.stdout is not None
        try:
            yield from _rows(source, child.stdout, limit)
            if child.wait():
                log.seek(0)
                raise _failure(source, log.read(2**16).decode(errors="replace"))
        finally:
            child.kill()


def _rows(source: Source, lines: IO[str], room: int) -> Iterator[Row]:
    too_large = Refused(f"{source.name} unpacks to more than {room >> 20} MiB, the limit for its size.")
    names: list[str] | None = None
    number = 1
    while line := lines.readline(MAX_ROW_CHARACTERS + 1):
        place = f"row {number}"
        if len(line) > MAX_ROW_CHARACTERS:
            raise source.too_long(place)
        if (room := room - len(line)) < 0:
            raise too_large
        if not line.endswith("\n"):
            return
        match json.loads(line):
            case {"fault": "size"}:
                raise too_large
            case {"fault": "infinite", "column": column}:
                raise source.infinite(place, column)
            case {"fault": "binary", "column": column}:
                problem = f"the field {quoted(column)} holds bytes that are no text, such as an image. They are null."
                source.warn(f"binary {column}", place, problem)
            case values if names is None:
                names = _names(source, values)
            case values:
                if is_too_deep(values, line):
                    raise source.too_deep(place)
                yield Row(place, dict(zip(names, values, strict=True)))
                number += 1


def _names(source: Source, written: list[str]) -> list[str]:
    if len(written) > MAX_COLUMNS:
        raise source.refuse("its columns", f"a table may have {MAX_COLUMNS:,} columns at most.")
    names = [INDEX if name == "__index_level_0__" and INDEX not in written else name for name in written]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise source.refuse("its columns", f"two are named {quoted(twice[0])}. Rename one.", twice[0])
    return names


def _failure(source: Source, log: str) -> Refused:
    if "memory allocation" in log or "MemoryError" in log:
        return Refused(f"{source.name} is damaged, or takes more than {MEMORY >> 30} GiB of memory to read.")
    if "ModuleNotFoundError" in log:
        return Refused(f"{source.name} cannot be read, since arro3-io is missing. Install the requirements again.")
    return Refused(f"{source.name} is not a readable Parquet file: it is damaged, incomplete or encrypted.")
