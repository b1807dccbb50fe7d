"""Deleting an evaluation: it goes out of sight at once, and then its rows go in steps."""

import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

import numpy as np
from django.conf import settings
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Now

from gauges import space
from gauges.core.errors import Refused
from gauges.core.stats.sample import Ints
from gauges.database import in_steps, insert, listed, remove, requires_writing, writing
from runs.evidence.append import new_epoch
from runs.evidence.hiding import Spans, hide, ids_in, ids_of, note_change, spans_of, within
from runs.evidence.search_index import unindex
from runs.evidence.search_purge import purge_small_index
from runs.evidence.try_results import forget_starts
from runs.models import (
    Amendment,
    Evaluation,
    EvaluationGauge,
    Expiry,
    HiddenRuns,
    Observation,
    Pick,
    Removal,
    Run,
    RunMeta,
    RunSession,
    RunSteps,
    RunTool,
    SearchText,
    Slot,
)
from runs.models.evaluations import DELETING, OPEN, SCORINGS, STORING

SILENT_AFTER = timedelta(seconds=10)
# SQLite searches its list of free pages for each one that it gives back, so every step keeps that list short.
PAGES_PER_STEP = 5000
MOST_REMOVALS, KEPT_TO_A_REMOVED = 5000, 3
AT_WORK = Q(status__in=OPEN) | Q(leases__isnull=False)


class InUse(Refused):
    """If the scoring was resumed after its runs were hidden, they stay so until it has stopped."""

    def __init__(self, scoring_id: int) -> None:
        super().__init__(f"A gauge is judging some of these runs (scoring {scoring_id}). Cancel that first.")


@dataclass(frozen=True)
class _Survey:
    """The runs that go with an evaluation. Finding them takes long, so it holds only while `basis` is unchanged."""

    basis: object
    spans: Spans


def discard(chosen: QuerySet[Evaluation], check: Callable[[Evaluation], None] | None = None) -> None:
    """Remove the evaluation that a query finds, if any. `check` may refuse, in the transaction that hides it.

    A run that another evaluation holds too, as bundles may, stays for that one.
    """
    while evaluation := chosen.first():
        # Before the survey too, since the basis of an evaluation at work never holds still.
        if check:
            with writing():
                check(evaluation)
        survey = _Survey(_basis(evaluation), spans_of(_own_runs(evaluation)))
        with writing():
            if not (now := chosen.filter(pk=evaluation.pk).first()) or _basis(now) != survey.basis:
                continue
            if check:
                check(now)
            _withdraw(now, survey.spans)
        _purge(evaluation.pk)
        return


def finish_deletions(silent_for: timedelta = SILENT_AFTER) -> None:
    """Go on with the deletes whose process seems to be gone. If it is not, the two share the work."""
    left = HiddenRuns.objects.filter(evaluation__status=DELETING, touched_at__lte=Now() - silent_for)
    for evaluation_id in list(left.values_list("evaluation", flat=True)):
        _purge(evaluation_id)


def _basis(evaluation: Evaluation) -> object:
    hidden = HiddenRuns.objects.filter(evaluation=evaluation).values_list("spans", flat=True)
    return evaluation.revision, set(_sharers(evaluation).values_list("id", flat=True)), hidden.first()


def _sharers(evaluation: Evaluation) -> QuerySet[Evaluation]:
    """Those that may hold some of its runs. Only a bundle brings runs that are here already."""
    others = Evaluation.objects.filter(program_version=evaluation.program_version_id).exclude(pk=evaluation.pk)
    return others if evaluation.imported else others.filter(imported=True)


def _own_runs(evaluation: Evaluation) -> Ints:
    """Its runs and the failed attempts that they replaced, less those that another whole evaluation holds."""
    if not evaluation.makes_runs:
        return np.empty(0, np.int64)
    found = [ids_in(evaluation.slots.all(), "run_id"), ids_in(evaluation.slots.all(), "replaces")]
    retried = Run.objects.filter(live=False, replaces__isnull=False).values_list("id", "replaces")
    later, earlier = np.array(list(retried), np.int64).reshape(-1, 2).T
    step = np.concatenate(found)
    while len(step := earlier[np.isin(later, step)]):
        found.append(step)
    shared = ids_in(Slot.objects.filter(evaluation__in=_sharers(evaluation)), "run_id")
    return np.setdiff1d(np.concatenate(found), shared)


@requires_writing
def _withdraw(evaluation: Evaluation, spans: Spans) -> None:
    """What is left of it refers to nothing, so that no query meets it by way of another table."""
    require_unjudged(spans)
    if evaluation.is_finished:
        # The judgments of a scoring stay, so the picks that it took in still count.
        Pick.objects.filter(taken_by=evaluation).delete()
    evaluation.gauges.all().delete()
    evaluation.baseline_of.all().delete()
    Amendment.objects.filter(by=evaluation).update(by=None)
    Evaluation.with_partial.filter(pk=evaluation.pk).update(
        status=DELETING, uid=uuid.uuid4(), program_version=None, dataset_version=None, rescore_of=None
    )
    hide(evaluation.pk, spans)
    HiddenRuns.objects.filter(evaluation=evaluation).update(touched_at=Now())


def require_unjudged(spans: Spans) -> None:
    for scoring in Evaluation.objects.filter(SCORINGS, AT_WORK).distinct() if spans else ():
        if within(spans, ids_in(scoring.slots.all(), "run_id")).any():
            raise InUse(scoring.pk)


def _purge(evaluation_id: int) -> None:
    """Any step may be done twice. The evaluation's row goes last, since it says that something is left to do."""
    hidden = HiddenRuns.objects.filter(evaluation=evaluation_id)
    spans = hidden.values_list("spans", flat=True).first() or []
    run_ids = ids_of(spans)
    slots = Slot.objects.filter(evaluation=evaluation_id)

    def remove_some_runs(count: int) -> bool:
        _remove_runs(chunk := list(islice(run_ids, count)))
        space.shrink(PAGES_PER_STEP)
        return len(chunk) == count

    def remove_slots(count: int) -> bool:
        remove(slots[:count])
        space.shrink(PAGES_PER_STEP)
        return slots.exists()

    try:
        for step in (remove_some_runs, remove_slots, space.shrink):
            in_steps(step, goes_on=lambda: bool(hidden.update(touched_at=Now())))
    except InUse:
        return
    if spans:
        purge_small_index()
        space.reclaim([Run, Observation, Slot, SearchText])
    with writing():
        if Evaluation.with_partial.filter(pk=evaluation_id).delete()[0] and spans:
            end_removal()


def many_are_removed() -> bool:
    """Processes pass over removed runs, until those are so many that a new epoch is better."""
    noted = Removal.objects.aggregate(spans=Count("id"), runs=Sum(F("last_id") - F("first_id") + 1, default=0))
    return noted["spans"] > MOST_REMOVALS or not Run.objects.all()[KEPT_TO_A_REMOVED * noted["runs"] :].exists()


@requires_writing
def end_removal() -> None:
    if many_are_removed():
        new_epoch()
        shutil.rmtree(settings.STATE / "cache", ignore_errors=True)
    note_change()


@requires_writing
def _remove_runs(run_ids: list[int]) -> None:
    if not run_ids:
        return
    holders = Slot.objects.filter(run__in=listed(run_ids), case__isnull=False).exclude(evaluation__status=DELETING)
    held = list(holders.values_list("run_id", "evaluation", "evaluation__status"))
    for importing in {holder for _, holder, status in held if status == STORING}:
        hide(importing, spans_of(run for run, holder, _ in held if holder == importing))
    if unshared := sorted(set(run_ids).difference(run for run, *_ in held)):
        forget_starts(unshared)
        remove_runs(unshared)


@requires_writing
def remove_runs(run_ids: list[int]) -> None:
    """The one way in which evidence is removed. The runs must be hidden until `end_removal` or `new_epoch`."""
    insert(Removal, ("first_id", "last_id"), spans_of(run_ids))
    _shorten_scorings(run_ids)
    unindex(run_ids)
    for model in (Slot, Pick, Observation, Expiry, RunMeta, RunSession, RunSteps, RunTool):
        remove(model.objects.filter(run__in=listed(run_ids)))
    remove(Run.objects.filter(id__in=listed(run_ids)))


def _shorten_scorings(run_ids: list[int]) -> None:
    slots = Slot.objects.filter(run__in=listed(run_ids), case=None, evaluation__isnull=False).values_list("evaluation")
    for scoring_id, count, done in slots.annotate(Count("id"), finished=Count("id", filter=Q(done=True))):
        scoring = Evaluation.objects.filter(pk=scoring_id)
        if scoring.filter(AT_WORK).exists():
            raise InUse(scoring_id)
        left = F("total") - count
        scoring.update(total=left, cases=left, done=F("done") - done, revision=F("revision") + 1)
        # Without a `before` it is not shown, and only says that the stored readings are behind.
        if use := EvaluationGauge.objects.filter(evaluation=scoring_id).first():
            Amendment.objects.create(use=use, cause="deletion", runs=count)
