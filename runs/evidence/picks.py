"""Keeping the judgments of chosen live runs apart from those that stand for a program."""

from collections.abc import Iterable, Sequence

from gauges.database import in_chunks, requires_writing
from gauges.models import Gauge
from runs.models import Evaluation, Observation, Pick, Run, Slot


@requires_writing
def note_picks(run_ids: Sequence[int], gauges: Iterable[Gauge]) -> None:
    """Call it before the gauges are sent to these runs. What a gauge has judged already was not picked for it."""
    for version in (gauge.version for gauge in gauges if not gauge.built_in):
        for chunk in in_chunks(run_ids):
            judged = Observation.objects.filter(gauge_version=version, run__in=chunk).values("run")
            # A run that still waits for the free gauges would have been judged anyway.
            waiting = Slot.objects.filter(evaluation=None, run__in=() if version.paid else chunk).values("run")
            picked = Run.objects.filter(id__in=chunk, live=True).exclude(id__in=judged).exclude(id__in=waiting)
            picks = (Pick(run_id=id, gauge_version=version) for id in picked.values_list("id", flat=True))
            Pick.objects.bulk_create(picks, ignore_conflicts=True)


@requires_writing
def take_in_picks(scoring: Evaluation) -> None:
    """For a scoring of all the runs in a scope, or of a random sample: the picks among them will count too."""
    picks = Pick.objects.apart().filter(gauge_version__in=scoring.gauges.values("version"))
    picks.filter(run__slots__evaluation=scoring).update(taken_by=scoring)
