from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0026_webhook"),
    ]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="sample_of",
            field=models.TextField(db_default="", default=""),
        ),
    ]
