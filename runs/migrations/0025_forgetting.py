import django.db.models.deletion
from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0024_masking"),
    ]

    operations = [
        migrations.CreateModel(
            name="ClosedTrace",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at", models.FloatField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Forgetting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "stage",
                    models.CharField(
                        choices=[("rows", "Rows"), ("file", "File"), ("log", "Log")], default="rows", max_length=10
                    ),
                ),
                ("scrubs", models.BooleanField()),
                ("spans", gauges.database.JSONText(default=list)),
                ("versions", gauges.database.JSONText(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Expiry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="expiry", to="runs.run"
                    ),
                ),
            ],
        ),
    ]
