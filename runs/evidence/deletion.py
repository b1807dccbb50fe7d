"""The one way in which evidence is removed: an explicit delete of an evaluation."""

from gauges.core.errors import Refused
from gauges.database import in_chunks, remove, requires_writing
from runs.evidence.append import new_epoch
from runs.models import Evaluation, Observation, Pick, Run, Slot


@requires_writing
def discard(evaluation: Evaluation) -> None:
    """A run that another evaluation holds too, as bundles may, stays for that one."""
    run_ids = _attempts(evaluation) if evaluation.makes_runs else []
    remove(evaluation.slots.all())
    for chunk in in_chunks(run_ids):
        held = Slot.objects.filter(run__in=chunk, case__isnull=False).values_list("run_id", flat=True)
        if unshared := list(set(chunk).difference(held)):
            _shorten_scorings(unshared)
            remove(Observation.objects.filter(run__in=unshared))
            remove(Run.objects.filter(id__in=unshared))
    if evaluation.is_finished:
        # The judgments of a scoring stay, so the picks that it took in still count.
        Pick.objects.filter(taken_by=evaluation).delete()
    evaluation.delete()
    if run_ids:
        new_epoch()


def _attempts(evaluation: Evaluation) -> list[int]:
    """Its runs, and the failed attempts that they replaced."""
    found = {id for pair in evaluation.slots.values_list("run_id", "replaces") for id in pair if id}
    earlier = dict(Run.objects.filter(live=False, replaces__isnull=False).values_list("id", "replaces"))
    for id in list(found):
        while id := earlier.get(id) or 0:
            found.add(id)
    return sorted(found)


def _shorten_scorings(run_ids: list[int]) -> None:
    slots = Slot.objects.filter(run__in=run_ids)
    scorings = list(Evaluation.objects.filter(id__in=slots.values("evaluation")))
    if working := [scoring.pk for scoring in scorings if scoring.is_open or scoring.leases.exists()]:
        raise Refused(f"A gauge is judging some of these runs (scoring {working[0]}). Cancel that first.")
    remove(slots)
    for scoring in scorings:
        scoring.total = scoring.cases = scoring.slots.count()
        scoring.done = scoring.slots.filter(done=True).count()
        scoring.revision += 1
        scoring.save(update_fields=["total", "cases", "done", "revision"])
