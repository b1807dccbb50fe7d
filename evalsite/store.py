"""Opening a workspace's store: `.evalsite/` is made and migrated on first use."""

import atexit
import fcntl
import gc
import os
import pkgutil
import sqlite3
import time
from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from django.apps import apps as django_apps
from django.conf import settings
from django.db import connection, connections

from gauges.core.errors import Refused

APPS = ("gauges", "runs")
MIGRATION_IDLE_SECONDS = 600


def set_up() -> None:
    """Set Django up on the workspace, without yet touching the database."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    if not settings.WORKSPACE.is_dir():
        raise Refused(f"The workspace {settings.WORKSPACE} is not a folder. Check EVALSITE_WORKSPACE.")
    if settings.DATABASES["default"]["ENGINE"].endswith("postgresql") and not find_spec("psycopg"):
        raise Refused("PostgreSQL needs its driver: pip install 'psycopg[binary]'")
    if settings.DATABASES["default"]["ENGINE"].endswith("sqlite3") and sqlite3.sqlite_version_info < (3, 33):
        raise Refused(f"evalsite needs SQLite 3.33 or later, and this Python has {sqlite3.sqlite_version}.")
    settings.STATE.mkdir(mode=0o700, exist_ok=True)
    if not (ignore := settings.STATE / ".gitignore").exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")
    # By default the collector runs every 700 objects, which takes a fifth of an evaluation of instant cases.
    gc.set_threshold(max(50_000, gc.get_threshold()[0]), 20, 20)
    # Nor need it go through every module once more on the way out.
    atexit.register(gc.freeze)
    # NumPy's and SciPy's thread pools would spin as they load. Unlike os.environ, this does not reach users' programs.
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.putenv("OPENBLAS_NUM_THREADS", "1")
    # All that django.setup() would add to this is the import of its HTTP and mail modules.
    django_apps.populate(settings.INSTALLED_APPS)


def open_store() -> None:
    """Set Django up on the workspace, and bring its store to this release's format."""
    set_up()
    # Two first commands at once must not both migrate, nor both switch SQLite's journal mode.
    with open(settings.STATE / "migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if applied_migrations() != shipped_migrations():
            _migrate()
    if connection.vendor == "postgresql" and _is_pooled():
        # Such a cursor outlives its transaction, and the pooler may give the next one to another session.
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def copy_sqlite(target: Path) -> None:
    """A consistent copy of the SQLite store in one file, also while others write to it."""
    connection.ensure_connection()
    try:
        with closing(sqlite3.connect(target)) as copy:
            connection.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def shipped_migrations() -> set[tuple[str, str]]:
    """Listing the files is much quicker than loading Django's migration graph, and every command asks."""
    return {
        (app, module.name)
        for app in APPS
        for module in pkgutil.iter_modules(import_module(f"{app}.migrations").__path__)
    }


def applied_migrations(alias: str = "default") -> set[tuple[str, str]]:
    database = connections[alias]
    if "django_migrations" not in database.introspection.table_names():
        return set()
    with database.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return {(app, name) for app, name in cursor.fetchall() if app in APPS}


def _is_pooled() -> bool:
    """A pooler greets its client with a process id of its own making."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return bool(cursor.fetchone()[0] != connection.connection.info.backend_pid)


def _migrate() -> None:
    from django.core.management import call_command

    from gauges.gauge_versions import add_built_in
    from gauges.space import make_shrinkable

    applied = applied_migrations()
    if applied - shipped_migrations():
        raise Refused("This workspace was stored by a later release of evalsite. Upgrade evalsite to open it.")
    try:
        if connection.vendor == "postgresql":
            _migrate_postgresql()
            return
        if applied:
            copy_sqlite(settings.STATE / time.strftime("before-migration-%Y%m%d-%H%M%S.sqlite3"))
        make_shrinkable()
        if applied:
            call_command("migrate", verbosity=0, skip_checks=True)
        else:
            _create_sqlite()
        add_built_in()
    finally:
        connection.close()


def _create_sqlite() -> None:
    """Make a new store as the migrations would leave it, without the second that it takes to go through each."""
    from django.db.migrations import RunPython
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    migrations = [each for each, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
    apps = executor.loader.project_state().apps
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for migration in migrations:
            for step in migration.operations:
                # One with nothing to undo only rewrites rows. The others make what no model describes.
                if isinstance(step, RunPython) and step.reverse_code is not RunPython.noop:
                    step.code(apps, editor)
            executor.recorder.record_applied(migration.app_label, migration.name)


def _migrate_postgresql() -> None:
    """One transaction with the write lock, since workers on other machines start at the same time."""
    from django.db.migrations.executor import MigrationExecutor

    from gauges.database import writing
    from gauges.gauge_versions import add_built_in
    from gauges.waiting import limit

    def check_rows(action: str, *_: object) -> None:
        # A table cannot be altered while checks of its rows are put off.
        if action == "apply_success":
            connection.check_constraints()

    with writing(), connection.cursor() as cursor:
        cursor.execute(limit("idle_in_transaction_session_timeout", MIGRATION_IDLE_SECONDS))
        executor = MigrationExecutor(connection, check_rows)
        executor.migrate(executor.loader.graph.leaf_nodes())
        add_built_in()
