"""Plain words for what goes wrong around evalsite: bad input, the disk, the database, a file's permissions."""

import errno
import sqlite3

from gauges.core.errors import Refused, Unavailable

FULL_DISK = "The disk is full. What was stored before is intact: free some space, then try again."
BUSY = "The store is busy: another process has been writing to it for a long time. Try again."
POSTGRESQL_DISK_FULL = "53100"


def explain(error: BaseException | None) -> str | None:
    """None for an error that is a fault of evalsite's own."""
    from django import db

    from gauges.waiting import TurnLost, is_busy

    if isinstance(error, db.Error) and is_busy(error):
        return BUSY
    if isinstance(error, TurnLost):
        return "The database ended a transaction, or its connection. What was stored before is intact: try again."
    if isinstance(error, Refused | Unavailable):
        return str(error)
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return FULL_DISK
        return f"{error.filename}: {error.strerror}." if error.filename else None
    cause = error.__cause__ if isinstance(error, db.Error) else error
    if isinstance(cause, sqlite3.Error):
        return _explain_sqlite(cause)
    if isinstance(error, db.OperationalError | db.InterfaceError):
        if getattr(cause, "sqlstate", None) == POSTGRESQL_DISK_FULL:
            return FULL_DISK
        return f"The database of EVALSITE_DATABASE_URL cannot be used: {' '.join(str(error).split())}"
    return None


def own_fault(error: BaseException) -> str:
    """For an error that `explain` has no words for."""
    return f"evalsite failed with {type(error).__name__}: {error}"


def is_damage(error: BaseException) -> bool:
    return bool({_sqlite_code(error), _sqlite_code(error.__cause__)} & {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB})


def _sqlite_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain_sqlite(error: sqlite3.Error) -> str | None:
    if is_damage(error):
        return f"The store is damaged ({error}). `evalsite restore FILE` brings back a backup."
    match _sqlite_code(error):
        case sqlite3.SQLITE_FULL:
            return FULL_DISK
        case sqlite3.SQLITE_IOERR:
            return "The store could not be written: the disk is full or failing. What was stored before is intact."
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return f"The store cannot be used: {error}."
    return None
