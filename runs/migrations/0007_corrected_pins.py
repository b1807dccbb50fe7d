from django.db import migrations, models

import gauges.database


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_derived_errors"),
    ]

    operations = [
        migrations.AddField(
            model_name="pin",
            name="corrections",
            field=gauges.database.JSONText(default=dict),
        ),
        migrations.AddField(
            model_name="pin",
            name="retired",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="pin",
            name="name",
            field=models.CharField(max_length=100),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("replaces__isnull", False)), fields=["replaces"], name="later_attempts"
            ),
        ),
        migrations.AddConstraint(
            model_name="pin",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired", False)), fields=("name",), name="one_pin_per_name"
            ),
        ),
    ]
