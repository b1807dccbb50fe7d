import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0018_failed_steps"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tuning",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("by", models.CharField(max_length=10)),
                ("marks", models.BinaryField()),
                ("lengths", gauges.database.JSONText()),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "program",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.program"
                    ),
                ),
                (
                    "saved",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.programversion",
                    ),
                ),
            ],
        ),
    ]
