"""One `evalsite up` for each workspace."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from django.conf import settings

from gauges.core.errors import Refused

LOCK_FILE = "up.lock"


@contextmanager
def running_alone(advice: str) -> Iterator[TextIO]:
    """The lock's file, in which the holder may leave its address. The system frees it however the holder ends."""
    with open(settings.STATE / LOCK_FILE, "a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            where = f" at {url}" if (url := lock.read().strip()) else ""
            raise Refused(f"evalsite is already running in {settings.WORKSPACE}{where}. {advice}") from None
        lock.truncate(0)
        yield lock
