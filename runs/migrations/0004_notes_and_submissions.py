from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0003_earlier_picks"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("answer", models.TextField(default="")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.AddField(
            model_name="evaluation",
            name="notes",
            field=gauges.database.JSONText(default=list),
        ),
    ]
