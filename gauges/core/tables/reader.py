"""The one way in for every file of rows."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.tables.inner import lift, select
from gauges.core.tables.layout import Layout
from gauges.core.tables.nested import nested_rows
from gauges.core.tables.rows import CHUNK, MAX_FILE_BYTES, Remarks, Row, Source, unpacked_limit

__all__ = ["SUFFIXES", "Row", "read_rows"]

# Each module has read(source), and is imported only when it is needed.
_FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".json": "json_rows",
    ".jsonl": "json_rows",
    ".ndjson": "json_rows",
    ".yaml": "yaml_rows",
    ".yml": "yaml_rows",
    ".xlsx": "workbook",
    ".parquet": "parquet",
}
SUFFIXES = (*_FORMATS, ".gz")


def read_rows(
    path: Path,
    name: str | None = None,
    layout: Layout | None = None,
    remarks: Remarks | None = None,
    keys: tuple[str, ...] = (),
) -> Iterator[Row]:
    """The rows of a file, one at a time. `name` gives the format and is shown, where `path` is a temporary file."""
    name = name or path.name
    suffix = "." + name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix == ".eval":
        raise Refused(f"{name} is in Inspect's own format. Save it as JSON with: inspect log dump FILE > log.json")
    if suffix not in _FORMATS:
        raise Refused(f"{name} is of a kind that cannot be read. Save it as one of {', '.join(_FORMATS)}.")
    source = Source(path, name, layout, keys, remarks or Remarks())
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Refused(f"{name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
        with path.open("rb") as file:
            start = file.read(4)
        if start.startswith(b"\x1f\x8b"):
            with tempfile.TemporaryDirectory(prefix="evalsite-") as folder:
                yield from _read(_unpack(source, Path(folder) / "rows"), suffix)
        elif start == b"PK\x03\x04" and suffix != ".xlsx":
            raise Refused(f"{name} is a workbook or a zip archive. Give it the ending .xlsx, or unpack it.")
        elif start == b"PAR1" and suffix != ".parquet" and _ends_with(path, start):
            raise Refused(f"{name} is a Parquet file. Give it the ending .parquet.")
        else:
            yield from _read(source, suffix)
    except OSError as fault:
        raise Refused(f"{name} cannot be read: {fault.strerror or fault}.") from None


def _ends_with(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(-len(mark), os.SEEK_END)
        return file.read() == mark


def _read(source: Source, suffix: str) -> Iterator[Row]:
    if source.layout.encoding and suffix in (".xlsx", ".parquet"):
        raise Refused(f"{source.name} is no text file, so it takes no --encoding. Leave it out.", field="encoding")
    if source.layout.columns and suffix == ".parquet":
        raise Refused(f"{source.name} names its own columns, so it takes no --columns. Leave it out.", field="columns")
    records: Iterator[Row] = import_module(f"gauges.core.tables.{_FORMATS[suffix]}").read(source)
    layout = source.layout
    rows = nested_rows(source, records, layout.rows) if layout.rows else records
    for path, value in layout.where:
        rows = select(rows, path, value, source.name)
    return (lift(row, layout) for row in rows) if layout.moved or layout.copied else rows


def _unpack(packed: Source, target: Path) -> Source:
    """Unpacks to disk, since a table is read twice and a workbook out of order."""
    limit = unpacked_limit(packed.path.stat().st_size)
    try:
        with gzip.open(packed.path) as stream, target.open("wb") as file:
            while chunk := stream.read(CHUNK):
                file.write(chunk)
                if file.tell() > limit:
                    raise Refused(f"{packed.name} unpacks to more than {limit >> 20} MiB, the limit for its size.")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Refused(f"{packed.name} is a damaged or incomplete gzip file.") from None
    return replace(packed, path=target)
