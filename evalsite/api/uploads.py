"""A file that came with a request."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings


@contextmanager
def on_disk(chunks: Iterable[bytes]) -> Iterator[Path]:
    """The readers take a path, and Django keeps a small upload in memory."""
    with tempfile.NamedTemporaryFile(dir=settings.STATE) as file:
        file.writelines(chunks)
        file.flush()
        yield Path(file.name)
