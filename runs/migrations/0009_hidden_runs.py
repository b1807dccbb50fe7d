import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import gauges.database


def hide_killed_imports(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    Evaluation, Slot, HiddenRuns = (apps.get_model("runs", name) for name in ("Evaluation", "Slot", "HiddenRuns"))
    slots = Slot.objects.using(alias).filter(case__isnull=False, run__isnull=False)
    shown = slots.exclude(evaluation__status="storing").filter(run=models.OuterRef("run"))
    for evaluation in Evaluation._base_manager.using(alias).filter(status="storing", imported=True):
        own = slots.filter(~models.Exists(shown), evaluation=evaluation).order_by("run_id")
        spans: list[list[int]] = []
        for id in own.values_list("run_id", flat=True):
            if spans and id <= spans[-1][1] + 1:
                spans[-1][1] = id
            else:
                spans.append([id, id])
        HiddenRuns.objects.using(alias).create(evaluation=evaluation, spans=spans)


class Migration(migrations.Migration):
    dependencies = [("runs", "0008_receipts")]

    operations = [
        migrations.CreateModel(
            name="HiddenRuns",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("spans", gauges.database.JSONText(default=list)),
                ("touched_at", models.DateTimeField(null=True)),
                (
                    "evaluation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.evaluation"
                    ),
                ),
            ],
        ),
        migrations.RunPython(hide_killed_imports, migrations.RunPython.noop),
    ]
