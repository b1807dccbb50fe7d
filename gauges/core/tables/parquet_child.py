"""Prints a Parquet file as lines of JSON: a list of values for each row, after one of the columns' names.

A line that is an object tells of a fault. This runs as a script, and imports nothing of evalsite.
"""

import datetime
import json
import math
import resource
import sys
from contextlib import suppress
from typing import Any

from arro3.core import DataType
from arro3.io import read_parquet

BATCH_ROWS = 128


def main(path: str, most_bytes: int, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    reader = read_parquet(path, batch_size=BATCH_ROWS)
    names = reader.schema.names
    print(json.dumps(names), flush=True)
    if _is_larger(path, most_bytes):
        print(json.dumps({"fault": "size"}))
        return
    for batch in reader:
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            print(json.dumps([_plain(value, name) for name, value in zip(names, row, strict=True)], ensure_ascii=False))


def _is_larger(path: str, most_bytes: int) -> bool:
    """Unpacking alone is quick, so a file that is too large is known before its first row."""
    for batch in read_parquet(path, batch_size=BATCH_ROWS):
        most_bytes -= batch.num_rows * sum(map(len, batch.schema.names))
        most_bytes -= sum(column.nbytes for column in batch.columns if not DataType.is_dictionary(column.type))
        if most_bytes < 0:
            return True
    return False


def _plain(value: Any, column: str) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            if math.isinf(value):
                print(json.dumps({"fault": "infinite", "column": column}))
            return value if math.isfinite(value) else None
        case dict():
            return {key: _plain(item, column) for key, item in value.items()}
        case [tuple(), *_]:
            return {str(_plain(key, column)): _plain(item, column) for key, item in value}
        case list():
            return [_plain(item, column) for item in value]
        case bytes():
            with suppress(UnicodeDecodeError):
                return value.decode()
            print(json.dumps({"fault": "binary", "column": column}))
            return None
        case datetime.timedelta():
            return value.total_seconds()
    return str(value)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
