import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("gauges", "0001_initial"),
        ("runs", "0021_playgrounds"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "concern",
                    models.CharField(
                        choices=[("bar", "Bar"), ("judge_errors", "Judge Errors")], default="bar", max_length=20
                    ),
                ),
                ("bar", gauges.database.JSONText()),
                ("path", models.TextField(null=True)),
                ("value", models.TextField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("acknowledged", "Acknowledged"),
                            ("recovered", "Recovered"),
                            ("closed", "Closed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("since", models.FloatField()),
                ("detected", models.FloatField()),
                ("until", models.FloatField(null=True)),
                ("recovered", models.FloatField(null=True)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("closed_because", models.TextField(default="")),
                ("reading", gauges.database.JSONText()),
                ("rest", gauges.database.JSONText(null=True)),
                (
                    "gauge_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="gauges.gaugeversion"
                    ),
                ),
                (
                    "program",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="runs.program"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("opened", "Opened"), ("recovered", "Recovered"), ("closed", "Closed")], max_length=20
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="runs.alert"
                    ),
                ),
            ],
        ),
    ]
