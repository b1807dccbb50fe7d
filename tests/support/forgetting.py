"""Live runs that leave a marker wherever their text can go, and a search for markers in all that is stored."""

import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection

from gauges.core.traces.otlp import Span
from runs.actions.sync import require_sync
from runs.live.traces.spans import receive
from runs.models import Program, Run
from runs.work.foreground import score_now
from tests.support.evaluating import CORRECT, set_up

BY_HAND = "gauge by_hand {\n judge via review\n}\n"
DAY = 86_400


def prepare(workspace, toml="", gauges=""):
    set_up(workspace, cases=2, toml=toml, gauges=CORRECT + BY_HAND + gauges)
    require_sync()


def marked(marker, user, *, right=True, days_ago=0.0, **more):
    """A live run with the marker in all its content, of which some is longer than a page of the store."""
    return {
        "input": {"text": f"{marker}-input {'and so on ' * 500} {marker}-overflow"},
        "output": f"{marker}-answer" if right else f"{marker}-mistake",
        "reference": {"answer": f"{marker}-answer"},
        "facts": {"Note": f"{marker}-fact"},
        "steps": [{"kind": "tool", "name": "look", "input": f"{marker}-step", "output": f"{marker}-result"}],
        "meta": {"user": user, "region": "de"},
        "started_at": datetime.fromtimestamp(time.time() - days_ago * DAY, UTC).isoformat(),
    } | more


def send_span(trace, number, said, *, user=None, days_ago=0.0):
    """Span 1 is the root, and the others are model calls. Returns the trace's run, scored, if it has one."""
    start = int((time.time() // 3600 * 3600 - days_ago * DAY) * 1e9) + number
    stated = {"input.value": f"{said}-asked", "output.value": f"{said}-said"} | ({"user.id": user} if user else {})
    if number > 1:
        stated |= {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10}
    parent = f"{1:016x}" if number > 1 else None
    resource = {"service.name": "upper"}
    receive([Span(trace * 32, f"{number:016x}", parent, "call", start, start + 10**6, None, stated, resource)])
    if run := Run.objects.filter(external_id=trace * 32).first():
        score_now(run.pk, run.pk)
    return run


def tables_with(marker):
    return {model.__name__ for model in apps.get_models() if marker in repr(list(model._base_manager.values_list()))}


def files_with(marker):
    """The names of those under the workspace, and of SQLite's, which a test keeps elsewhere."""
    files = list(settings.WORKSPACE.rglob("*"))
    if connection.vendor == "sqlite":
        store = Path(connection.settings_dict["NAME"])
        files += [store, Path(f"{store}-wal")]
    spellings = [marker.encode(), marker.encode("utf-32-le")]
    contents = {file.name: _read(file) for file in files if file.is_file()}
    return {name for name, content in contents.items() if any(spelling in content for spelling in spellings)}


def _read(file):
    """In another process, since closing a file would end the locks that SQLite holds on it in this one."""
    return (
        subprocess.run(["cat", file], capture_output=True, check=True).stdout
        if "sqlite3" in file.name
        else file.read_bytes()
    )


def places_of(marker):
    return tables_with(marker) | files_with(marker)


def free_text(marker):
    """Leaves the marker in SQLite's pages and in no row, as a delete without `secure_delete` does."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = OFF")
        Program.objects.create(name=marker * 20, declaration=marker * 5000).delete()
