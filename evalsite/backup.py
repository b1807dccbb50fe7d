"""Backups. A backup is one SQLite file whatever the store, so it also moves a workspace to or from PostgreSQL."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, connections, models, transaction

from evalsite.explanations import is_damage
from evalsite.store import applied_migrations, copy_sqlite, open_store, shipped_migrations
from evalsite.up.lock import running_alone
from gauges.core.errors import Refused
from gauges.database import writing
from gauges.space import make_shrinkable
from gauges.waiting import limit
from runs.evidence.append import new_epoch
from runs.models import Lease, SearchText, Worker
from runs.results import workspace
from runs.work import leases

ROWS_AT_ONCE = 200


def back_up(target: Path, *, replace: bool = False) -> None:
    """The file appears only when it is whole."""
    if not target.parent.is_dir():
        raise Refused(f"There is no folder {target.parent}.")
    if target.exists() and not replace:
        raise Refused(f"{target} exists. Choose another name, or replace it with --force.")
    if connection.vendor == "sqlite" and target.resolve() == Path(connection.settings_dict["NAME"]).resolve():
        raise Refused(f"{target} is the store itself. Choose another name.")
    with _scratch_file(target.parent) as copy:
        if connection.vendor == "sqlite":
            copy_sqlite(copy)
        else:
            _dump_postgresql(copy)
        copy.replace(target)


def restore_from(backup: Path) -> Path:
    """Returns where the store's earlier content is kept. The backup is checked in full before anything changes."""
    kept = settings.STATE / f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.sqlite3"
    with running_alone("Stop it before you restore."), _scratch_file(settings.STATE) as copy:
        shutil.copyfile(backup, copy)
        with _attached(copy) as alias:
            _check(alias, backup)
            call_command("migrate", database=alias, verbosity=0, skip_checks=True)
            Worker.objects.using(alias).all().delete()
            _set_aside(kept)
            if connection.vendor == "sqlite":
                make_shrinkable(alias)
                with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=30)) as store:
                    connections[alias].connection.backup(store)
            else:
                _load_postgresql(alias)
        # Ids now start again from the backup's, and other machines have caches too.
        with writing():
            new_epoch()
    shutil.rmtree(settings.STATE / "cache", ignore_errors=True)
    return kept


def _check(alias: str, name: Path) -> None:
    try:
        applied = applied_migrations(alias)
        with connections[alias].cursor() as cursor:
            (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
    except DatabaseError as error:
        if not is_damage(error):
            raise
        applied, verdict = set(), str(error)
    if verdict != "ok":
        raise Refused(f"{name} is damaged, or is not a backup: {verdict}.")
    if not applied:
        raise Refused(f"{name} is not a backup of evalsite.")
    if applied - shipped_migrations():
        raise Refused(f"{name} was made by a later release of evalsite. Upgrade evalsite to restore it.")


def _set_aside(kept: Path) -> None:
    """A SQLite store is copied as it is, also if another release made it. One too damaged to copy is moved."""
    try:
        if connection.vendor != "sqlite":
            open_store()
        if applied_migrations() == shipped_migrations():
            leases.sweep()
            if any(workspace.live_workers().values()) or Lease.objects.exists():
                raise Refused("A worker or a command is at work on this store. Stop it before you restore.")
        back_up(kept)
    except (DatabaseError, sqlite3.DatabaseError) as error:
        if not is_damage(error):
            raise
        connection.close()
        for suffix in ("", "-wal", "-shm"):
            if os.path.exists(part := f"{connection.settings_dict['NAME']}{suffix}"):
                shutil.move(part, f"{kept}{suffix}")


def _dump_postgresql(target: Path) -> None:
    with _attached(target) as alias:
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)
        with transaction.atomic(), transaction.atomic(alias), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            # It holds up no writer, and the file may be on a slow disk.
            cursor.execute(limit("idle_in_transaction_session_timeout", 0))
            _copy_rows("default", alias)


def _load_postgresql(alias: str) -> None:
    tables = [model._meta.db_table for model in apps.get_models()]
    with writing(), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        _copy_rows(alias, "default")
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            cursor.execute(statement)


def _copy_rows(source: str, target: str) -> None:
    """Foreign keys are checked at commit, so the order of tables is free. JSON stays the text that it is.

    The text index is left out, since a worker fills it again.
    """
    quote = connection.ops.quote_name
    for model in (each for each in apps.get_models() if each is not SearchText):
        fields = model._meta.concrete_fields
        table, columns = quote(model._meta.db_table), ", ".join(quote(str(field.column)) for field in fields)
        insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
        with connections[source].chunked_cursor() as reader, connections[target].cursor() as writer:
            reader.execute(f"SELECT {columns} FROM {table}")
            while rows := reader.fetchmany(ROWS_AT_ONCE):
                writer.executemany(
                    insert, [[_cell(*pair, target) for pair in zip(fields, row, strict=True)] for row in rows]
                )


def _cell(field: models.Field, value: Any, target: str) -> Any:
    """The two databases keep three kinds of value differently."""
    if isinstance(value, datetime) and value.tzinfo is None:
        value = value.replace(tzinfo=UTC)
    if isinstance(field, models.BooleanField | models.DateTimeField | models.UUIDField):
        return field.get_db_prep_value(value, connections[target])
    return value


@contextmanager
def _attached(file: Path) -> Iterator[str]:
    """The alias under which Django knows a SQLite file."""
    alias = str(file)
    described = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}}
    connections.settings[alias] = connections.configure_settings(described)["default"]
    try:
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    """Readable by its owner alone, and on the disk where it will be needed."""
    with tempfile.TemporaryDirectory(prefix=".evalsite-", dir=folder) as scratch:
        (file := Path(scratch, "copy.sqlite3")).touch(mode=0o600)
        yield file
