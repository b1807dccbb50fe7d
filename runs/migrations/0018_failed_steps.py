from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0017_steps_of_traces"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="runtool",
            index=models.Index(condition=models.Q(("failed", True)), fields=["id", "run"], name="failed_steps"),
        ),
    ]
