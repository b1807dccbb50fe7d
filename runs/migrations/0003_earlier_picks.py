"""Format 1 did not say which runs were picked, so this marks the judgments that look it.

Those are on a pinned run that is older than the gauge version, or from a short scoring, where the version has not
judged all the live runs that the program had by then. Scoring the past runs takes in whatever is marked wrongly.
"""

from collections import defaultdict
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
    # The runs that look picked, and the last moment at which that was done, by program and gauge version.
    picked: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    moments: defaultdict[tuple[int, int], float] = defaultdict(float)
    found = [(*pick, made) for *pick, started, made in on_pins.values_list(*columns) if started < made.timestamp()]
    scored = slots.filter(
        evaluation__dataset_version=None, evaluation__total__lte=LONGEST_PICKED_SCORING, run__live=True
    )
    found += scored.values_list(*columns[:2], "evaluation__gauges__version", "evaluation__created_at")
    for run, program, version, made in found:
        picked[program, version].add(run)
        moments[program, version] = max(moments[program, version], made.timestamp())
    for (program, version), chosen in picked.items():
        live = runs.filter(live=True, program_version__program=program, started__lt=moments[program, version])
        judged = observations.filter(gauge_version=version).values("run")
        if version and judged.exists() and live.exclude(id__in=judged).exists():
            Pick.objects.using(alias).bulk_create(Pick(run_id=run, gauge_version_id=version) for run in chosen)


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_picks")]

    operations = [migrations.RunPython(mark_picks, migrations.RunPython.noop)]
