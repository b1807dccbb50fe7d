"""Format 1 did not say which runs were picked, so this marks the judgments that look it.

Those are on a pinned run that is older than the gauge version, or from a short scoring, where the version has not
judged all of the program's live runs. Scoring the past runs takes in whatever is marked wrongly.
"""

from typing import Any

from django.db import migrations

LONGEST_PICKED_SCORING = 100


def mark_picks(apps: Any, schema_editor: Any) -> None:
    # A backup is migrated under an alias of its own.
    alias, Pick = schema_editor.connection.alias, apps.get_model("runs", "Pick")
    observations, runs, slots = (
        apps.get_model("runs", name).objects.using(alias) for name in ("Observation", "Run", "Slot")
    )
    on_pins = observations.filter(run__pins__isnull=False)
    columns = ("run", "run__program_version__program", "gauge_version", "run__started", "gauge_version__created_at")
    found = {(*pick,) for *pick, started, made in on_pins.values_list(*columns) if started < made.timestamp()}
    scored = slots.filter(
        evaluation__dataset_version=None, evaluation__total__lte=LONGEST_PICKED_SCORING, run__live=True
    )
    found |= set(scored.values_list("run", "run__program_version__program", "evaluation__gauges__version"))
    for program, version in {(program, version) for _, program, version in found if version}:
        live = runs.filter(live=True, program_version__program=program)
        judged = observations.filter(gauge_version=version).values("run")
        if judged.exists() and live.exclude(id__in=judged).exists():
            picked = [run for run, *subject in found if subject == [program, version]]
            Pick.objects.using(alias).bulk_create(Pick(run_id=run, gauge_version_id=version) for run in picked)


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_picks")]

    operations = [migrations.RunPython(mark_picks, migrations.RunPython.noop)]
