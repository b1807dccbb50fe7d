from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0015_earlier_sessions_and_previews"),
    ]

    operations = [
        migrations.CreateModel(
            name="IgnoredTrace",
            fields=[
                ("trace_id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("received", models.FloatField(db_index=True)),
            ],
        ),
    ]
