import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0020_sets"),
    ]

    operations = [
        migrations.CreateModel(
            name="Playground",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("gauge", models.TextField(default="")),
                ("opened_on", models.BigIntegerField(null=True)),
                ("paid", gauges.database.JSONText(default=list)),
                ("saved", gauges.database.JSONText(default=list)),
                ("spend_cap", models.FloatField(default=1.0, null=True)),
                ("spent", models.FloatField(default=0)),
                ("unknown_calls", models.BigIntegerField(default=0)),
                ("assumed_spend", models.FloatField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.datasetversion",
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.evaluation"
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.programversion"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PlaygroundCase",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("run", models.BigIntegerField(null=True)),
                ("key", models.TextField()),
                ("scenario", models.TextField(null=True)),
                ("from_use", models.BooleanField()),
                ("removed", models.BooleanField(default=False)),
                ("input", gauges.database.JSONText(null=True)),
                ("reference", gauges.database.JSONText(null=True)),
                ("meta", gauges.database.JSONText(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.case",
                    ),
                ),
                (
                    "playground",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="runs.playground"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Try",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("after", models.PositiveIntegerField(default=0)),
                ("declaration", gauges.database.JSONText()),
                ("fingerprint", models.CharField(max_length=64)),
                ("gauges", gauges.database.JSONText(default=list)),
                ("status", models.CharField(db_index=True, max_length=10)),
                ("reason", models.TextField(default="")),
                (
                    "lease",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.lease"
                    ),
                ),
                (
                    "playground",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tries", to="runs.playground"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TryResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("outcome", gauges.database.JSONText(null=True)),
                ("judgments", gauges.database.JSONText(default=dict)),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="results", to="runs.try"
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.playgroundcase"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Confirmation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("draft", models.PositiveIntegerField()),
                ("seen", gauges.database.JSONText()),
                ("notes", gauges.database.JSONText()),
                (
                    "baseline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.evaluation"
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.evaluation"
                    ),
                ),
                (
                    "playground",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="confirmations", to="runs.playground"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("playground", "number"), name="one_confirmation_per_number")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="try",
            constraint=models.UniqueConstraint(fields=("playground", "number"), name="one_try_per_number"),
        ),
        migrations.AddConstraint(
            model_name="tryresult",
            constraint=models.UniqueConstraint(fields=("attempt", "case"), name="one_result_per_try_and_case"),
        ),
    ]
