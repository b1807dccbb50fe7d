"""The queue of work: storing a new evaluation's slots in short transactions, and finding those that wait."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

from django.db import DatabaseError
from django.db.models import Exists, OuterRef
from django.utils import timezone

from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, spec_to_json
from gauges.database import in_chunks, insert, requires_writing, writing
from gauges.models import Gauge
from gauges.selection import applies
from runs.datasets.gauge_fit import is_about
from runs.evidence.deletion import discard, finish_deletions
from runs.evidence.hiding import hidden_spans, ids_in, within
from runs.models import Evaluation, EvaluationGauge, Slot, State
from runs.models.evaluations import OPEN, STORING
from runs.work.wake import wake_evaluation

SLOT_COLUMNS = ("evaluation_id", "case_id", "repeat", "run_id", "done", "retry")
SLOTS_PER_TRANSACTION = 100_000
ABANDONED_AFTER = timedelta(days=1)


class CalledTwice(Refused):
    """Other work is about to give some of the same runs to the same model judge."""


@contextmanager
def storing(evaluation: Evaluation) -> Iterator[None]:
    """Save an evaluation out of sight. The caller fills it and gives it a status, or else it is discarded."""
    partial = Evaluation.with_partial.filter(status=STORING)
    clear_leftovers()
    with writing():
        evaluation.status = STORING
        # Another process may be importing the same bundle, or may have been killed while it did.
        if begun := Evaluation.with_partial.filter(uid=evaluation.uid).first():
            evaluation.pk = begun.pk
            partial.filter(pk=begun.pk).update(created_at=timezone.now())
        else:
            evaluation.save()
    try:
        yield
    except BaseException:
        with suppress(DatabaseError):
            discard(partial.filter(pk=evaluation.pk))
        raise


def clear_leftovers() -> None:
    """Remove what killed processes left of the evaluations that they were storing or deleting."""
    abandoned = Evaluation.with_partial.filter(status=STORING, created_at__lt=timezone.now() - ABANDONED_AFTER)
    for id in list(abandoned.values_list("id", flat=True)):
        # A scoring may have begun on runs that it shares.
        with suppress(Refused):
            discard(abandoned.filter(pk=id))
    finish_deletions()


def enqueue(
    evaluation: Evaluation, gauges: Iterable[Gauge], slots: Iterable[tuple[int | None, int, int | None]]
) -> Evaluation:
    """`slots` are (case id, repeat, run id), in the order of work. A slot that has its run already is only judged."""
    enqueue_together([evaluation], list(gauges), ((evaluation, *slot) for slot in slots))
    return evaluation


def enqueue_together(
    members: Sequence[Evaluation],
    gauges: Sequence[Gauge],
    slots: Iterable[tuple[Evaluation, int | None, int, int | None]],
) -> None:
    """As `enqueue`, with its evaluation before each slot. Several become a set: all of them are queued, or none."""
    with ExitStack() as stack:
        for evaluation in members:
            stack.enter_context(storing(evaluation))
        # A schedule repeats a sample, and would pay for the same judge errors each time.
        retry = not members[0].sample_of
        rows = ((owner.pk, case, repeat, run, False, retry and run is not None) for owner, case, repeat, run in slots)
        for chunk in in_chunks(rows, SLOTS_PER_TRANSACTION):
            with writing():
                insert(Slot, SLOT_COLUMNS, chunk)
        with writing():
            for evaluation in members:
                evaluation.set_id = members[0].pk if len(members) > 1 else None
                _reveal(evaluation, gauges)
    if not members[0].attended:
        wake_evaluation(members[0].pk)


def _reveal(evaluation: Evaluation, gauges: Sequence[Gauge]) -> None:
    program = None if evaluation.is_scoring else evaluation.program.program.name
    dataset = None if evaluation.is_scoring else evaluation.dataset.dataset.name
    if evaluation.slots.count() != evaluation.total or _has_hidden_runs(evaluation):
        raise Refused("Some of these runs were deleted just now. Try again.")
    EvaluationGauge.objects.bulk_create(
        EvaluationGauge(
            evaluation=evaluation, version=gauge.version, declaration=spec_to_json(spec_for(gauge, program, dataset))
        )
        for gauge in gauges
    )
    require_sole_caller(evaluation)
    evaluation.status = State.QUEUED
    evaluation.save(update_fields=["status", "set_id"])


def _has_hidden_runs(evaluation: Evaluation) -> bool:
    spans = () if evaluation.makes_runs else hidden_spans()
    return bool(spans and within(spans, ids_in(evaluation.slots.all(), "run_id")).any())


def spec_for(gauge: Gauge, program: str | None, dataset: str | None) -> GaugeSpec:
    """A gauge that is for something else takes part as an input or as a built-in gauge, and its bar does not bind."""
    if program is None or (is_about(gauge, program, dataset) if gauge.built_in else applies(gauge, program)):
        return gauge.spec
    return gauge.spec.without_bar()


@requires_writing
def require_sole_caller(evaluation: Evaluation) -> None:
    """Leases guard slots, but two evaluations can each have a slot for one run."""
    paid = evaluation.gauges.exclude(version__model=None).values("version")
    waiting = evaluation.slots.filter(done=False).exclude(run=None).values("run")
    for use in EvaluationGauge.objects.filter(version__in=paid, evaluation__status__in=OPEN):
        theirs = Slot.objects.filter(evaluation=use.evaluation_id, done=False)
        if use.evaluation_id != evaluation.pk and theirs.filter(run__in=waiting).exists():
            raise CalledTwice(
                f"Evaluation {use.evaluation_id} is sending some of these runs to gauge {use.spec.name}, so its model "
                "would be called twice. Let that finish, or cancel it."
            )


def waiting_evaluations() -> list[int]:
    """Oldest first. One that nobody holds counts even with no free slot, since it has yet to be concluded.

    One member stands for a set, which takes its turn as one.
    """
    free = Exists(Slot.objects.filter(evaluation=OuterRef("pk"), done=False, lease=None))
    candidates = Evaluation.objects.filter(status__in=OPEN, attended=False)
    waiting = {
        *candidates.filter(free).values_list("id", "set_id"),
        *candidates.filter(leases=None).values_list("id", "set_id"),
    }
    return sorted({set_id or id: id for id, set_id in sorted(waiting, reverse=True)}.values())


def live_runs_wait() -> bool:
    return Slot.objects.filter(evaluation=None, done=False, lease=None).exists()
