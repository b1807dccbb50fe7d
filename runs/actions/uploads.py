"""Files that came with a request: kept for that request alone, or between a preview and its import."""

import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from gauges.core.errors import NotFound
from gauges.core.jsontext import storable

KEPT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Upload:
    token: str

    @property
    def folder(self) -> Path:
        return settings.STATE / "uploads" / self.token

    @property
    def path(self) -> Path:
        return self.folder / "content"

    @property
    def file_name(self) -> str:
        return (self.folder / "name").read_text("utf-8")

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def on_disk(chunks: Iterable[bytes]) -> Iterator[Path]:
    """The readers take a path, and Django keeps a small upload in memory."""
    with tempfile.NamedTemporaryFile(dir=settings.STATE) as file:
        file.writelines(chunks)
        file.flush()
        yield Path(file.name)


def keep_upload(file_name: str, chunks: Iterable[bytes]) -> Upload:
    _discard_abandoned()
    upload = Upload(secrets.token_hex(12))
    upload.folder.mkdir(parents=True)
    try:
        with upload.path.open("wb") as file:
            file.writelines(chunks)
        (upload.folder / "name").write_text(storable(file_name), "utf-8")
    except BaseException:
        upload.discard()
        raise
    return upload


def find_upload(token: str) -> Upload:
    if re.fullmatch("[0-9a-f]{24}", token) and (upload := Upload(token)).path.exists():
        return upload
    raise NotFound("This upload is gone: it was imported or discarded, or it waited over a day. Choose the file again.")


def _discard_abandoned() -> None:
    for folder in (settings.STATE / "uploads").glob("*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
                Upload(folder.name).discard()
