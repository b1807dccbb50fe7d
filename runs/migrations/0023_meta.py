from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from runs.models.meta import copy_of

AT_ONCE = 200


def copy_metas(apps: Any, schema_editor: Any) -> None:
    connection, last = schema_editor.connection, 0
    runs = apps.get_model("runs", "Run").objects.using(connection.alias).filter(live=True).order_by("id")
    with connection.cursor() as cursor:
        while found := list(runs.filter(id__gt=last).values_list("id", "given")[:AT_ONCE]):
            copies = [(id, copy_of(given["meta"])) for id, given in found if given and given["meta"]]
            cursor.executemany('INSERT INTO runs_runmeta (id, "copy") VALUES (%s, %s)', copies)
            last = found[-1][0]


class Migration(migrations.Migration):
    dependencies = [("runs", "0022_alerts")]

    operations = [
        migrations.CreateModel(
            name="RunMeta",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_column="id",
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="meta_copy",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("copy", models.TextField(null=True)),
            ],
        ),
        migrations.RunPython(copy_metas, migrations.RunPython.noop),
    ]
