import uuid

import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("gauges", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "owner",
                    models.CharField(
                        choices=[("file", "File"), ("dashboard", "Dashboard"), ("product", "Product")], max_length=10
                    ),
                ),
                ("synced", models.CharField(default="", max_length=64)),
                ("archived", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="DatasetVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="runs.dataset"
                    ),
                ),
                ("number", models.PositiveIntegerField(null=True)),
                ("fingerprint", models.CharField(max_length=64)),
                ("size", models.PositiveIntegerField()),
                ("splits", gauges.database.JSONText()),
                ("fields", gauges.database.JSONText()),
                ("origin", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("dataset", "number"), name="one_dataset_version_per_number"),
                    models.UniqueConstraint(
                        condition=models.Q(("number__isnull", False)),
                        fields=("dataset", "fingerprint"),
                        name="one_dataset_version_per_content",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="runs.datasetversion"
                    ),
                ),
                ("key", models.TextField()),
                ("split", models.TextField(null=True)),
                ("digest", models.CharField(max_length=64)),
                ("input", gauges.database.JSONText()),
                ("reference", gauges.database.JSONText()),
                ("meta", gauges.database.JSONText()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "key"), name="one_case_per_id")],
            },
        ),
        migrations.CreateModel(
            name="Program",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "owner",
                    models.CharField(
                        choices=[("file", "File"), ("dashboard", "Dashboard"), ("product", "Product")], max_length=10
                    ),
                ),
                ("declaration", gauges.database.JSONText(null=True)),
                ("archived", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ProgramVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "program",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="runs.program"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=20)),
                ("declaration", gauges.database.JSONText()),
                ("files", gauges.database.JSONText()),
                ("uses_model", models.BooleanField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("program", "fingerprint"), name="one_program_version_per_content"),
                    models.UniqueConstraint(fields=("program", "number"), name="one_program_version_per_number"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "program_version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="runs.programversion",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="runs.case"
                    ),
                ),
                ("live", models.BooleanField()),
                ("unit", models.BigIntegerField()),
                ("failed", models.BooleanField()),
                ("eligible", models.BooleanField()),
                ("started", models.FloatField()),
                ("latency_ms", models.FloatField(null=True)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cached_tokens", models.BigIntegerField(null=True)),
                ("spend", models.FloatField(null=True)),
                ("replaces", models.BigIntegerField(null=True)),
                ("external_id", models.TextField(null=True)),
                ("scenario", models.TextField(null=True)),
                ("model", models.TextField(null=True)),
                ("excerpt", models.TextField()),
                ("error", models.TextField()),
                ("given", gauges.database.JSONText(null=True)),
                ("facts", gauges.database.JSONText()),
                ("log", models.TextField()),
                ("output", gauges.database.JSONText(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("external_id__isnull", False)),
                        fields=("external_id",),
                        name="one_run_per_external_id",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observations",
                        to="runs.run",
                    ),
                ),
                (
                    "gauge_version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observations",
                        to="gauges.gaugeversion",
                    ),
                ),
                ("attempt", models.PositiveIntegerField()),
                ("status", models.SmallIntegerField()),
                ("score", models.FloatField(null=True)),
                ("ok", models.BooleanField(null=True)),
                ("judged", models.FloatField()),
                ("spend", models.FloatField(null=True)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cached_tokens", models.BigIntegerField(null=True)),
                ("components", gauges.database.JSONText(null=True)),
                ("reason", models.TextField()),
                ("decision", gauges.database.JSONText(null=True)),
                ("evidence", gauges.database.JSONText(null=True)),
            ],
            options={
                "indexes": [models.Index(fields=["gauge_version", "id"], name="observations_in_order")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("run", "gauge_version", "attempt"), name="one_observation_per_attempt"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Counter",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("value", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="pins", to="runs.run"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="TraceSpan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trace_id", models.CharField(max_length=32)),
                ("span_id", models.CharField(max_length=16)),
                ("assembled", models.BooleanField(default=False)),
                ("received", models.FloatField()),
                ("content", gauges.database.JSONText()),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("assembled", False)), fields=["received"], name="loose_spans")
                ],
                "constraints": [models.UniqueConstraint(fields=("trace_id", "span_id"), name="one_span_per_id")],
            },
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "program_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="runs.programversion",
                    ),
                ),
                (
                    "dataset_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evaluations",
                        to="runs.datasetversion",
                    ),
                ),
                (
                    "rescore_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="rescores",
                        to="runs.evaluation",
                    ),
                ),
                ("split", models.TextField(null=True)),
                ("limit", models.PositiveIntegerField(null=True)),
                ("repeats", models.PositiveIntegerField(default=1)),
                ("seed", models.BigIntegerField(default=0)),
                ("concurrency", models.PositiveIntegerField(null=True)),
                ("spend_cap", models.FloatField(null=True)),
                ("program_spend", models.FloatField(default=0)),
                ("judge_spend", models.FloatField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("finished", "Finished"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(default="")),
                ("cases", models.PositiveIntegerField()),
                ("total", models.PositiveIntegerField()),
                ("done", models.PositiveIntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                ("attended", models.BooleanField(default=False)),
                ("imported", models.BooleanField(default=False)),
                ("archived", models.BooleanField(default=False)),
                ("protocol", gauges.database.JSONText(default=dict)),
                ("observed", gauges.database.JSONText(default=dict)),
                ("warnings", gauges.database.JSONText(default=list)),
                ("summary", gauges.database.JSONText(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="EvaluationGauge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="gauges", to="runs.evaluation"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="uses", to="gauges.gaugeversion"
                    ),
                ),
                ("declaration", gauges.database.JSONText()),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("evaluation", "version"), name="one_use_per_gauge_version")
                ],
            },
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "evaluation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="runs.evaluation",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.case",
                    ),
                ),
                ("repeat", models.PositiveIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="slots", to="runs.run"
                    ),
                ),
                ("done", models.BooleanField()),
                ("retry", models.BooleanField()),
                ("replaces", models.BigIntegerField(null=True)),
                ("lease", models.BigIntegerField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("done", False)), fields=["evaluation", "lease", "id"], name="open_slots"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("evaluation", "case", "repeat"), name="one_slot_per_repeat")
                ],
            },
        ),
        migrations.CreateModel(
            name="Baseline",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="baselines", to="runs.dataset"
                    ),
                ),
                ("split", models.TextField(default="")),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="baseline_of", to="runs.evaluation"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("dataset", "split"), name="one_baseline_per_split")],
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "evaluation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="runs.evaluation",
                    ),
                ),
                ("host", models.TextField()),
                ("pid", models.BigIntegerField()),
                ("born", models.FloatField()),
                ("renewed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Permit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "lease",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="permits", to="runs.lease"
                    ),
                ),
                ("provider", models.TextField()),
                ("count", models.PositiveIntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("lease", "provider"), name="one_permit_per_provider")],
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=20)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="current",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.datasetversion"
            ),
        ),
        migrations.AddField(
            model_name="program",
            name="current",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.programversion"
            ),
        ),
    ]
