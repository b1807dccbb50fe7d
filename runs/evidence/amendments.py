"""Noting on an evaluation that other work changed its readings, by judging runs that the two share."""

from collections import Counter
from collections.abc import Sequence

from gauges.database import in_chunks, requires_writing, select
from runs.evidence.append import NewObservation
from runs.models import Amendment, Evaluation, EvaluationGauge, Observation, Slot

FIRST_RESCORE = "SELECT id FROM runs_evaluation WHERE rescore_of_id = %s LIMIT 1"


@requires_writing
def note_amendments(observations: Sequence[NewObservation], by: Evaluation) -> None:
    """Call it just before the observations are appended."""
    if by.makes_runs and not by.imported and not select(FIRST_RESCORE, [by.pk]):
        # Nothing else holds these runs yet, which spares nearly all work the search below.
        observations = [each for each in observations if each.attempt > 1]
    if not observations:
        return
    changed: Counter[int] = Counter()
    for chunk in in_chunks(observations):
        slots = Slot.objects.filter(
            run__in={each.run_id for each in chunk},
            evaluation__gauges__version__in={each.gauge_version_id for each in chunk},
        ).exclude(evaluation=by)
        if shared := list(slots.values_list("run_id", "evaluation__gauges__version", "evaluation__gauges")):
            news = _news(chunk)
            changed.update(use for run_id, version, use in shared if (run_id, version) in news)
    for use in EvaluationGauge.objects.filter(id__in=changed).select_related("evaluation"):
        first = {"cause": "bundle" if by.imported else by.kind, "before": use.evaluation.summary.get(use.spec.name)}
        amendment, _ = Amendment.objects.get_or_create(use=use, by=by, summarised=False, defaults=first)
        amendment.runs += changed[use.pk]
        amendment.save()


def _news(observations: list[NewObservation]) -> set[tuple[int, int]]:
    """The run and gauge version of each that changes a result. An error that is made again changes none."""
    stored = Observation.objects.filter(run__in={each.run_id for each in observations}).order_by("attempt")
    columns = ("run_id", "gauge_version_id", "attempt", "status", "score", "ok")
    latest = {row[:2]: (row[2], row[3:]) for row in stored.values_list(*columns)}
    news = set()
    for each in observations:
        attempt, result = latest.get(key := (each.run_id, each.gauge_version_id), (0, None))
        if each.attempt > attempt and result != (each.judgment.status, each.judgment.score, each.judgment.ok):
            news.add(key)
    return news
