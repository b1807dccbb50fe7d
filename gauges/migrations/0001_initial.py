import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="MetricVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("version", models.CharField(max_length=100)),
                ("definition", gauges.database.JSONText()),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "owner",
                    models.CharField(
                        choices=[("file", "File"), ("dashboard", "Dashboard"), ("product", "Product")], max_length=10
                    ),
                ),
                ("archived", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("name", "version"), name="one_metric_version")],
            },
        ),
        migrations.CreateModel(
            name="Gauge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=210, unique=True)),
                (
                    "owner",
                    models.CharField(
                        choices=[("file", "File"), ("dashboard", "Dashboard"), ("product", "Product")], max_length=10
                    ),
                ),
                ("file", models.TextField(default="")),
                ("declaration", gauges.database.JSONText()),
                ("uploads", gauges.database.JSONText(default=dict)),
                ("archived", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="GaugeVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "gauge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="gauges.gauge"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=20)),
                ("declaration", gauges.database.JSONText()),
                ("definition", gauges.database.JSONText()),
                ("files", gauges.database.JSONText()),
                ("paths", gauges.database.JSONText()),
                ("inputs", gauges.database.JSONText()),
                ("model", models.TextField(null=True)),
                ("paid", models.BooleanField()),
                (
                    "metric",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gauge_versions",
                        to="gauges.metricversion",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("gauge", "fingerprint"), name="one_gauge_version_per_content"),
                    models.UniqueConstraint(fields=("gauge", "number"), name="one_gauge_version_per_number"),
                ],
            },
        ),
        migrations.CreateModel(
            name="KnownDefect",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "metric",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="defects",
                        to="gauges.metricversion",
                    ),
                ),
                (
                    "gauge_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="defects",
                        to="gauges.gaugeversion",
                    ),
                ),
                ("text", models.TextField()),
                (
                    "owner",
                    models.CharField(
                        choices=[("file", "File"), ("dashboard", "Dashboard"), ("product", "Product")], max_length=10
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("metric__isnull", True), ("gauge_version__isnull", True), _connector="XOR"),
                        name="defect_has_one_subject",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="gauge",
            name="current",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="gauges.gaugeversion"
            ),
        ),
    ]
