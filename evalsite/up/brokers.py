"""Choosing a broker: the operator's, or else a Redis of our own if one is installed, or else a SQLite file."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from gauges.core.errors import Refused
from gauges.core.jsontext import digest

REDIS_PROGRAMS = ("redis-server", "valkey-server")


@dataclass(frozen=True)
class Broker:
    """`command` runs its server, if that is ours to run."""

    url: str
    command: list[str] | None = None


def redis_program() -> str | None:
    return next(filter(None, map(shutil.which, REDIS_PROGRAMS)), None)


@contextmanager
def open_broker(folder: Path) -> Iterator[Broker]:
    """A private broker lives in `folder`, and keeps nothing from one start to the next."""
    if settings.BROKER_URL:
        if not re.match(r"[\w+]+://", settings.BROKER_URL):
            raise Refused("EVALSITE_BROKER_URL is not a URL. It looks like redis://HOST:6379/0.")
        yield Broker(settings.BROKER_URL)
        return
    folder = _plain(folder)
    shutil.rmtree(folder, ignore_errors=True)
    # This fails, as it should, if another user has taken the name in /tmp.
    folder.mkdir(mode=0o700)
    try:
        if program := redis_program():
            options = {"port": "0", "unixsocket": f"{folder}/redis.sock", "dir": str(folder), "save": ""}
            options |= {"logfile": "redis.log", "loglevel": "warning", "hz": "1"}
            arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
            yield Broker(f"redis+socket://{folder}/redis.sock", [program, *arguments])
        else:
            yield Broker(f"sqlite://{folder}/broker.sqlite3")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _plain(folder: Path) -> Path:
    """A socket's path has about 100 bytes at most, and both brokers' paths have to pass through a URL."""
    if re.fullmatch(r"[\w/.-]{1,88}", str(folder), re.ASCII):
        return folder
    return Path("/tmp", f"evalsite-{digest(bytes(folder))[:16]}")
