"""How the store is written: one writer at a time, and JSON kept as text."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import wraps
from itertools import chain, compress, cycle, islice
from time import monotonic, sleep
from typing import Any, ParamSpec, TypeVar

from django.db import Error, connection, models, transaction
from django.db.models.expressions import RawSQL

from gauges import waiting
from gauges.core.jsontext import JSON, dumps

WRITE_LOCK = 0x6576616C
ROWS_PER_STATEMENT, IDS_PER_QUERY = 100, 5000
STEP_SECONDS = 0.1
LARGE_CACHE_KIB = 24 * 1024
SMALLEST_STEP, FIRST_STEP, LARGEST_STEP = 20, 200, IDS_PER_QUERY
P = ParamSpec("P")
T = TypeVar("T")


class _ThreadState(threading.local):
    """Kept by thread, as connections are."""

    is_writing = False


_thread = _ThreadState()


@contextmanager
def writing() -> Iterator[None]:
    """A short transaction that no other writer overlaps, so ids grow in the order of commits.

    It waits for its turn, however long. Never call a program, judge or model inside one.
    """
    outer = _thread.is_writing
    try:
        with transaction.atomic() if outer else waiting.when_free(_take_turn):
            _thread.is_writing = True
            try:
                yield
            finally:
                _thread.is_writing = outer
    except Error as error:
        if outer or connection.vendor != "postgresql" or not waiting.ends_turn(error):
            raise
        raise waiting.TurnLost(*error.args) from error.__cause__


def _take_turn() -> ExitStack:
    """An open transaction that has the write lock. SQLite's IMMEDIATE transactions take it as they begin."""
    with ExitStack() as stack:
        stack.enter_context(transaction.atomic())
        if connection.vendor == "postgresql":
            short = waiting.limit("lock_timeout", waiting.TURN_SECONDS)
            usual = waiting.limit("lock_timeout", waiting.LOCK_SECONDS)
            with connection.cursor() as cursor:
                cursor.execute(f"{short}; SELECT pg_advisory_xact_lock({WRITE_LOCK}); {usual}")
        return stack.pop_all()


@contextmanager
def large_cache() -> Iterator[None]:
    """Room for the pages that bulk work keeps coming back to. SQLite's usual 2 MiB suits a process of many threads."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = -{LARGE_CACHE_KIB}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA cache_size = {usual}")


def in_steps(step: Callable[[int], bool], *, goes_on: Callable[[], bool]) -> None:
    """Do a long write in short transactions. `step` does so many units of it, and returns True if more are left."""
    size = FIRST_STEP
    while True:
        with writing():
            began = monotonic()
            if not (goes_on() and step(size)):
                return
        took = monotonic() - began
        size = max(SMALLEST_STEP, min(2 * size, LARGEST_STEP, int(size * STEP_SECONDS / took)))
        # SQLite's writers do not queue. They look again every so often, and must find the lock free.
        sleep(min(took / 2, STEP_SECONDS))


def requires_writing(function: Callable[P, T]) -> Callable[P, T]:
    """Make a call outside `writing()` raise. A plain transaction is not enough: on PostgreSQL it lacks the lock."""

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _thread.is_writing:
            raise RuntimeError(f"{function.__module__}.{function.__name__} must be called inside writing().")
        return function(*args, **kwargs)

    return checked


@requires_writing
def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert rows of database values, ten times as fast as bulk_create. A row that exists already is left as it is."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    execute_on_values(f"INSERT INTO {target} VALUES {{}} ON CONFLICT DO NOTHING", rows)


@requires_writing
def execute_on_values(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    """Run a statement whose `{}` stands for a list of VALUES, on many rows at a time.

    executemany would give the interpreter's lock up for every row, and wait for it while another thread computes.
    """
    # Django's search of each statement for %s takes two thirds as long as SQLite's insert, but its query log needs it.
    is_direct = connection.vendor == "sqlite" and not connection.queries_logged
    if connection.vendor == "sqlite":
        # An error ends the whole transaction, so SQLite need not copy pages to a file to undo this statement alone.
        sql = re.sub(r"\b(INSERT|UPDATE) ", r"\1 OR FAIL ", sql, count=1)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        execute, mark = (connection.connection.execute, "?") if is_direct else (cursor.execute, "%s")
        for chunk in in_chunks(rows, ROWS_PER_STATEMENT):
            # sqlite3 takes ten times as long to bind None as a number, so an empty column is written as NULL.
            filled = [column[0] is not None or column.count(None) < len(chunk) for column in zip(*chunk, strict=True)]
            row = f"({','.join(mark if bound else 'NULL' for bound in filled)})"
            values = compress(chain.from_iterable(chunk), cycle(filled))
            execute(sql.format(",".join([row] * len(chunk))), list(values))


def listed(ids: Iterable[int]) -> RawSQL:
    """For `__in`, with at least one id. A database limits parameters, and Django is slow to prepare them."""
    return RawSQL(",".join(f"{id:d}" for id in ids), [])


def in_chunks(values: Iterable[T], size: int = IDS_PER_QUERY) -> Iterator[list[T]]:
    values = iter(values)
    while chunk := list(islice(values, size)):
        yield chunk


@requires_writing
def next_number(versions: models.QuerySet) -> int:
    return (versions.aggregate(last=models.Max("number"))["last"] or 0) + 1


@requires_writing
def remove(query: models.QuerySet) -> None:
    """Delete rows in one statement. Unlike QuerySet.delete it loads none, and cascades to nothing."""
    chosen, parameters = query.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        table = connection.ops.quote_name(query.model._meta.db_table)
        cursor.execute(f"DELETE FROM {table} WHERE id IN ({chosen})", parameters)


def select(sql: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    """For a small query that is made all the time. Django takes ten times as long to build one as it runs.

    A `{}` stands for the list of all the `values`.
    """
    with connection.cursor() as cursor:
        cursor.execute(sql.format(",".join(["%s"] * len(values)) or "NULL"), values)
        return cursor.fetchall()


def raw_rows(query: models.QuerySet, chunk: int = 20_000) -> Iterator[list[tuple[Any, ...]]]:
    """The database values of a values_list, in chunks, without Django's per-value conversions."""
    with connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        while rows := cursor.fetchmany(chunk):
            yield rows


class JSONText(models.Field):
    """JSON in a text column: PostgreSQL's jsonb would reorder keys and refuse NUL."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: object, connection: object) -> JSON:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: JSON) -> str | None:
        return None if value is None else dumps(value)
