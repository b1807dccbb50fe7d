from collections.abc import Iterator
from typing import Any

from django.db import migrations

from runs.evidence.excerpts import excerpt, holds_conversation
from runs.models.sessions import session_key

AT_ONCE = 100


def holding(schema_editor: Any, column: str, *texts: str) -> Iterator[list[int]]:
    """The ids of the runs whose column has one of the texts, some at a time."""
    with schema_editor.connection.cursor() as cursor:
        conditions = " OR ".join(f"{column} LIKE %s" for _ in texts)
        cursor.execute(f"SELECT id FROM runs_run WHERE {conditions}", [f"%{text}%" for text in texts])
        ids = [id for (id,) in cursor.fetchall()]
    return (ids[start : start + AT_ONCE] for start in range(0, len(ids), AT_ONCE))


def index_and_preview(apps: Any, schema_editor: Any) -> None:
    """A conversation's preview was the start of its JSON, and is now its last reply."""
    alias, session = schema_editor.connection.alias, apps.get_model("runs", "RunSession")
    runs = apps.get_model("runs", "Run").objects.using(alias)
    for ids in holding(schema_editor, "given", '"session'):
        session.objects.using(alias).bulk_create(
            session(run_id=id, key=key, started=started)
            for id, given, started in runs.filter(id__in=ids, session=None).values_list("id", "given", "started")
            if (key := session_key(given["meta"]))
        )
    for ids in holding(schema_editor, "output", '"role":', '"type":'):
        for id, output in list(runs.filter(id__in=ids).values_list("id", "output")):
            if holds_conversation(output):
                runs.filter(id=id).update(excerpt=excerpt(output))


class Migration(migrations.Migration):
    dependencies = [("runs", "0014_sessions")]

    operations = [migrations.RunPython(index_and_preview, migrations.RunPython.noop)]
