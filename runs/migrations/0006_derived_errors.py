"""Format 1 stored a derived gauge's judgment as skipped when its input had a judge error. It is a judge error too."""

import secrets
from typing import Any

from django.db import migrations

JUDGE_ERROR, SKIPPED = 2, 3
FOR_AN_ERROR = r"^(Its input \S+ has no score: skipped\. )*Its input \S+ has no score: judge error\."


def count_as_errors(apps: Any, schema_editor: Any) -> None:
    def table(name: str, app: str = "runs") -> Any:
        return apps.get_model(app, name).objects.using(schema_editor.connection.alias)

    for version, inputs in table("GaugeVersion", "gauges").values_list("id", "inputs"):
        skipped = table("Observation").filter(gauge_version=version, status=SKIPPED, reason__regex=FOR_AN_ERROR)
        if inputs and skipped.update(status=JUDGE_ERROR):
            # These make the stored readings, and the arrays in the cache, be computed again.
            for use in table("EvaluationGauge").filter(version=version):
                table("Amendment").create(use=use, cause="upgrade")
            table("Counter").update_or_create(name="epoch", defaults={"value": secrets.randbits(62)})


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_amendments")]

    operations = [migrations.RunPython(count_as_errors, migrations.RunPython.noop)]
