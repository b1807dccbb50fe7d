"""Dropping the content of live runs. Every number stays as it is, so no process has to read its arrays again."""

from collections.abc import Container, Mapping

from django.db.models import Q, Value

from gauges.core.decision import Judgment, Status
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, dumps
from gauges.core.record import EXPIRED
from gauges.database import execute_on_values, insert, listed, remove, requires_writing
from runs.evidence.append import NewObservation, append_observations
from runs.evidence.closed_traces import close_traces
from runs.evidence.hiding import is_hidden
from runs.evidence.search_index import reindex
from runs.evidence.try_results import remove_copies
from runs.models import Expiry, Observation, Pin, Run, RunSteps, Slot
from runs.models.evaluations import OPEN, STORING

# The parts of a judge's evidence that say nothing of the run.
KEPT_EVIDENCE = ("inputs", "model", "served_model", "sandbox")
AWAITED = Q(evaluation=None) | Q(evaluation__status__in=(*OPEN, STORING)) | Q(evaluation__leases__isnull=False)


def require_content(run: Run) -> None:
    """Call it in the transaction that copies or judges the run, which may have been loaded before."""
    if not run.live:
        return
    found = Run.objects.filter(pk=run.pk).values_list("id", "expiry").first()
    if found is None or is_hidden(run.pk):
        raise NotFound(f"There is no run {run.pk}.", field="run")
    if found[1]:
        raise Refused(f"The content of run {run.pk} has expired, and only its scores are kept.", field="run")


@requires_writing
def expire(run_ids: list[int], stray_answers: Container[int]) -> int:
    """Returns how many it took, less earlier attempts: none that is pinned, or that a gauge is about to judge.

    `stray_answers` has the ids of the observations whose answer is no class, and so is a piece of the output.
    """
    spared = {
        *Pin.with_retired.filter(run__in=listed(run_ids)).values_list("run", flat=True),
        *Slot.objects.filter(AWAITED, run__in=listed(run_ids), done=False).values_list("run", flat=True),
    }
    runs = Run.objects.filter(id__in=listed(run_ids), live=True, expiry=None)
    found = runs.values_list("id", "external_id", "given")
    taken = [(id, trace, given["meta"]) for id, trace, given in found if given and id not in spared]
    if not (ids := [id for id, *_ in taken]):
        return 0
    word, runs = EXPIRED["value"], Run.objects.filter(id__in=listed(ids))
    runs.update(excerpt=word, facts=[EXPIRED], log="", output=Value("null"), thinking=None)
    runs.filter(failed=True).update(error=word)
    givens = ((id, dumps({"input": None, "reference": None, "meta": meta})) for id, _, meta in taken)
    execute_on_values(
        f"WITH kept (run, given) AS (VALUES {{}}) UPDATE {Run._meta.db_table} SET given = kept.given "
        "FROM kept WHERE id = kept.run",
        givens,
    )
    reindex(ids)
    _blank_observations(ids, stray_answers)
    remove(RunSteps.objects.filter(run__in=listed(ids)))
    remove_copies(ids)
    close_traces([trace for _, trace, _ in taken if trace])
    insert(Expiry, ("run_id",), ((id,) for id in ids))
    return len(ids) - Run.objects.filter(replaces__in=listed(ids)).count()


@requires_writing
def state_classes(expected: Mapping[int, str]) -> None:
    """Repeat these observations of program errors, each with the class that was read from its run until now."""
    append_observations(
        [
            NewObservation(
                each.run_id,
                each.gauge_version_id,
                each.attempt + 1,
                Judgment(Status(each.status), each.score, each.ok, "", {"label": None, "expected": expected[each.pk]}),
            )
            for each in Observation.objects.filter(id__in=expected)
        ]
    )


def _blank_observations(run_ids: list[int], stray_answers: Container[int]) -> None:
    found = Observation.objects.filter(run__in=listed(run_ids)).values_list("id", "components", "evidence", "classes")
    rows = [
        (
            id,
            components and dumps({"components": components}),
            _kept_evidence(evidence or {}),
            classes and dumps([classes[0], None if id in stray_answers else classes[1]]),
        )
        for id, components, evidence, classes in found
    ]
    execute_on_values(
        f"WITH kept (observation, decision, evidence, classes) AS (VALUES {{}}) UPDATE {Observation._meta.db_table} "
        "SET reason = '', decision = kept.decision, evidence = kept.evidence, classes = kept.classes "
        "FROM kept WHERE id = kept.observation",
        rows,
    )


def _kept_evidence(evidence: dict[str, JSON]) -> str | None:
    kept = {part: evidence[part] for part in KEPT_EVIDENCE if part in evidence}
    if "reply" in evidence:
        # Calls of unknown cost are counted by this key.
        kept["reply"] = None
    return dumps(kept) if kept else None
