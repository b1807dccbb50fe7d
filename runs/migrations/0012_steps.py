import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0011_observation_classes"),
    ]

    operations = [
        migrations.CreateModel(
            name="RunSteps",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("spend", gauges.database.JSONText()),
                ("steps", gauges.database.JSONText()),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="stated", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunTool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, null=True)),
                ("failed", models.BooleanField()),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="tools", to="runs.run"),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["name", "failed", "run"], name="runs_by_tool")],
            },
        ),
    ]
