from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0019_tunings"),
    ]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="set_id",
            field=models.BigIntegerField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="programversion",
            name="variant_model",
            field=models.TextField(default=""),
        ),
    ]
