"""A busy store is a wait. A process that stops inside a transaction on PostgreSQL loses it, so that others go on."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from django.db import Error, InterfaceError, OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

# A stopped process that was only waiting must leave the queue before the one ahead of it is ended.
TURN_SECONDS, IDLE_SECONDS, LOCK_SECONDS = 5.0, 20.0, 45.0
SAY_AFTER, PAUSE = 25.0, 0.01
EAGER_LOOKS, EAGER_PAUSE = 300, 0.0007
# Another process writes, or mends the log after one was killed.
SQLITE_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
LOCK_NOT_AVAILABLE, IDLE_TOO_LONG = "55P03", "25P03"
T = TypeVar("T")


class TurnLost(OperationalError):
    """PostgreSQL ended a transaction, or its connection. The store is sound, and the work can be taken up again."""


class _ThreadState(threading.local):
    patience = math.inf


_thread = _ThreadState()
# The ids of the threads that are within `patience`, as those that serve a request are.
_requests: list[int] = []


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Within this block a wait for the store is not begun again after so long. Elsewhere it has no end."""
    outer, _thread.patience = _thread.patience, seconds
    _requests.append(threading.get_ident())
    try:
        yield
    finally:
        _requests.remove(threading.get_ident())
        _thread.patience = outer


def when_free(attempt: Callable[[], T]) -> T:
    """Repeat an attempt for as long as the store is busy. One that fails must have changed nothing."""
    began, said = time.monotonic(), False
    while True:
        try:
            return attempt()
        except OperationalError as error:
            waited = time.monotonic() - began
            if not is_busy(error) or waited >= _thread.patience:
                raise
        if waited >= SAY_AFTER and not said:
            logging.getLogger(__name__).warning("Another process is writing to the store. Waiting for it.")
            said = True
        time.sleep(PAUSE)


def is_busy(error: BaseException) -> bool:
    return getattr(error.__cause__, "sqlite_errorcode", None) in SQLITE_BUSY or _state(error) == LOCK_NOT_AVAILABLE


def ends_turn(error: Error) -> bool:
    """Whether an error of PostgreSQL's says that a transaction took too long, or that its connection is gone."""
    if (state := _state(error)) is None:
        return isinstance(error, OperationalError | InterfaceError)
    return state in (LOCK_NOT_AVAILABLE, IDLE_TOO_LONG) or state.startswith(("08", "57P"))


def limit(setting: str, seconds: float) -> str:
    """A limit lasts for one transaction: behind a pooler, the next may be in another session."""
    return f"SET LOCAL {setting} = {round(seconds * 1000)}"


def install(connection: BaseDatabaseWrapper, **_: object) -> None:
    """For the signal `connection_created`."""
    wrapper = _bound_transactions if connection.vendor == "postgresql" else _wait_for_sqlite
    if wrapper not in connection.execute_wrappers:
        # Django takes a temporary wrapper off the end.
        connection.execute_wrappers.insert(0, wrapper)


def _wait_for_sqlite(execute: Callable[..., T], sql: str, values: Any, many: bool, context: dict[str, Any]) -> T:
    """A transaction waits at its BEGIN, which comes through here too."""
    if many or context["connection"].in_atomic_block:
        return execute(sql, values, many, context)
    attempt = partial(execute, sql, values, many, context)
    # Several eager requests would pass the lock among themselves, and no worker would find it free.
    if sql.startswith("BEGIN") and _requests == [threading.get_ident()]:
        return _eagerly(attempt, context["connection"].connection)
    return when_free(attempt)


def _eagerly(attempt: Callable[[], T], database: sqlite3.Connection) -> T:
    """For a lone request. SQLite's own pauses grow to 0.1 s, and so end well after a worker's short turn."""
    (usual,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute("PRAGMA busy_timeout = 0")
    try:
        for _ in range(EAGER_LOOKS):
            try:
                return attempt()
            except OperationalError as error:
                if not is_busy(error):
                    raise
            time.sleep(EAGER_PAUSE)
    finally:
        database.execute(f"PRAGMA busy_timeout = {usual}")
    return when_free(attempt)


def _bound_transactions(execute: Callable[..., T], sql: str, values: Any, many: bool, context: dict[str, Any]) -> T:
    database = context["connection"]
    if database.in_atomic_block and database.connection.info.transaction_status.name == "IDLE":
        # A session whose client stopped in the middle of a long answer is not idle, but its socket is stuck.
        limits = [limit(name, IDLE_SECONDS) for name in ("idle_in_transaction_session_timeout", "tcp_user_timeout")]
        with database.wrap_database_errors:
            database.connection.execute("; ".join([*limits, limit("lock_timeout", LOCK_SECONDS)]))
    return execute(sql, values, many, context)


def _state(error: BaseException) -> str | None:
    return getattr(error.__cause__, "sqlstate", None)
