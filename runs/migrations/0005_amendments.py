import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_notes_and_submissions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Amendment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.CharField(max_length=10)),
                ("runs", models.PositiveIntegerField(default=0)),
                ("at", models.DateTimeField(auto_now=True)),
                ("before", gauges.database.JSONText(null=True)),
                ("summarised", models.BooleanField(default=False)),
                (
                    "by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.evaluation"
                    ),
                ),
                (
                    "use",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="amendments",
                        to="runs.evaluationgauge",
                    ),
                ),
            ],
        ),
    ]
