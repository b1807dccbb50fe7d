import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0013_tools_of_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="RunSession",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=32)),
                ("started", models.FloatField()),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="session", to="runs.run"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key", "started", "run"], name="runs_by_session")],
            },
        ),
    ]
