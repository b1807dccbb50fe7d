"""The text index starts empty, and is filled later. Where the database cannot make it, the texts are scanned."""

from contextlib import suppress

from django.apps.registry import Apps
from django.db import DatabaseError, migrations, models, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ADD = "INSERT INTO search_trigrams (rowid, text) VALUES (new.id, new.text);"
TAKE = "INSERT INTO search_trigrams (search_trigrams, rowid, text) VALUES ('delete', old.id, old.text);"
SQLITE = (
    "CREATE VIRTUAL TABLE search_trigrams USING fts5(text, content = runs_searchtext, content_rowid = id, "
    "tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)",
    "CREATE VIRTUAL TABLE search_trigram_runs USING fts5vocab(search_trigrams, instance)",
    f"CREATE TRIGGER search_added AFTER INSERT ON runs_searchtext BEGIN {ADD} END",
    f"CREATE TRIGGER search_removed AFTER DELETE ON runs_searchtext BEGIN {TAKE} END",
)


def make_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    drop_index(apps, editor)
    database = editor.connection
    with suppress(DatabaseError), transaction.atomic(database.alias), database.cursor() as cursor:
        if database.vendor == "sqlite":
            for statement in SQLITE:
                cursor.execute(statement)
            return
        cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        cursor.execute("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_trgm'")
        (schema,) = cursor.fetchone()
        cursor.execute(f"CREATE INDEX search_trigrams ON runs_searchtext USING gin (text {schema}.gin_trgm_ops)")


def drop_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        for table in ("search_trigram_runs", "search_trigrams"):
            editor.execute(f"DROP TABLE IF EXISTS {table}")


class Migration(migrations.Migration):
    dependencies = [("runs", "0028_alerts_seen")]

    operations = [
        migrations.CreateModel(
            name="SearchText",
            fields=[("id", models.BigIntegerField(primary_key=True, serialize=False)), ("text", models.TextField())],
        ),
        migrations.RunPython(make_index, drop_index),
    ]
