import secrets
from typing import Any

from django.db import migrations

import gauges.database
from gauges.core.classes import classes_in


def note_classes(apps: Any, schema_editor: Any) -> None:
    """A script may always have answered with `label` and `expected`."""
    alias = schema_editor.connection.alias
    observations = apps.get_model("runs", "Observation").objects.using(alias)
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(
            "SELECT id FROM runs_observation WHERE decision LIKE %s AND decision LIKE %s", ['%"expected"%', '%"label"%']
        )
        ids = [id for (id,) in cursor.fetchall()]
    for start in range(0, len(ids), 500):
        rows = list(observations.filter(id__in=ids[start : start + 500]).only("status", "decision"))
        for row in rows:
            row.classes = classes_in(row.status, row.decision)
        observations.bulk_update(rows, ["classes"])
    if ids:
        counters = apps.get_model("runs", "Counter").objects.using(alias)
        counters.update_or_create(name="epoch", defaults={"value": secrets.randbits(62)})


class Migration(migrations.Migration):
    dependencies = [("runs", "0010_calls_in_doubt")]

    operations = [
        migrations.AddField(model_name="observation", name="classes", field=gauges.database.JSONText(null=True)),
        migrations.RunPython(note_classes, migrations.RunPython.noop),
    ]
