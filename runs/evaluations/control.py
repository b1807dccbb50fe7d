"""Steering an evaluation after its start."""

import numpy as np
from django.conf import settings
from django.db.models import F

from gauges.core.config_file import load_config
from gauges.core.decision import Status
from gauges.core.errors import NotFound, Refused
from gauges.database import in_chunks, writing
from runs.evaluations import spending
from runs.evaluations.frame import Frame
from runs.evaluations.queueing import require_sole_caller
from runs.evaluations.showing import all_evaluations
from runs.evaluations.status import stop
from runs.models import Baseline, Evaluation, Run, State
from runs.work import leases
from runs.work.wake import wake_evaluation


def cancel(evaluation: Evaluation) -> None:
    """What has finished is kept, and it can be resumed."""
    if evaluation.status == State.FINISHED:
        raise Refused(f"Evaluation {evaluation.pk} has finished already.")
    Evaluation.objects.filter(pk=evaluation.pk, status=State.PAUSED).update(status=State.CANCELLED, reason="")
    stop(evaluation.pk, State.CANCELLED, "")
    evaluation.refresh_from_db()


def resume(evaluation: Evaluation, *, spend_cap: float | None = None, attended: bool = False) -> None:
    """Go on with the slots that are not done. `spend_cap` is the new total, with what is spent already counted in."""
    leases.sweep()
    with writing():
        evaluation.refresh_from_db()
        if evaluation.status != State.FINISHED:
            _reopen(evaluation, spend_cap, attended)


def retry_errors(evaluation: Evaluation, *, spend_cap: float | None = None, attended: bool = False) -> int:
    """Attempt the program errors and judge errors again. Returns how many runs that concerns."""
    if evaluation.is_open:
        raise Refused(f"Evaluation {evaluation.pk} is still at work. Retry its errors when it has stopped.")
    frame = Frame(evaluation)
    erred = np.zeros(len(frame.rows), bool)
    for name in frame.gauges:
        erred |= frame.sample(name).status == int(Status.JUDGE_ERROR)
    unjudged = frame.run_ids[erred].tolist()
    with writing():
        slots, count = evaluation.slots.filter(done=True), 0
        # A rescore shares its runs, and never calls the program.
        if not (evaluation.rescore_of_id or evaluation.is_scoring):
            failed = slots.filter(run__in=Run.objects.filter(slots__evaluation=evaluation, failed=True))
            count += failed.update(replaces=F("run"), run=None, done=False, lease=None)
        for chunk in in_chunks(unjudged):
            count += slots.filter(run__in=chunk).update(retry=True, done=False, lease=None)
        if not count:
            raise Refused(f"Evaluation {evaluation.pk} has no errors that it could retry.")
        Evaluation.objects.filter(pk=evaluation.pk).update(done=F("done") - count, revision=F("revision") + 1)
        _reopen(evaluation, spend_cap, attended)
    return count


def outdated_warning(evaluation: Evaluation) -> str:
    """What to know before a retry, which judges by the evaluation's own gauge versions. Empty if those are current."""
    uses = evaluation.gauges.filter(version__gauge__archived=False).exclude(version=F("version__gauge__current"))
    if not (names := list(uses.values_list("version__gauge__name", flat=True))):
        return ""
    if evaluation.is_scoring:
        way = f"score the runs again: evalsite score {names[-1]}"
    else:
        way = f"rescore: evalsite rescore {evaluation.pk}" + "".join(f" --gauge {name}" for name in names)
    changed = f"{', '.join(names)} changed after evaluation {evaluation.pk} began, and a retry keeps the old version."
    return f"{changed} To judge by the current one, {way}"


def _reopen(evaluation: Evaluation, spend_cap: float | None, attended: bool) -> None:
    if evaluation.imported:
        raise Refused(f"Evaluation {evaluation.pk} came from a bundle. Start a new one to run anything here.")
    cap = evaluation.spend_cap if spend_cap is None else spend_cap
    versions = [use.version for use in evaluation.gauges.select_related("version")]
    program = None if evaluation.rescore_of_id else evaluation.program_version
    spending.require_cap(load_config(settings.WORKSPACE), cap, versions, program)
    if cap is not None and evaluation.spent > 0 and evaluation.spent >= cap:
        raise Refused(
            f"Evaluation {evaluation.pk} has spent ${evaluation.spent:.4g} of its cap of ${cap:g}. "
            "Give a higher total (--spend-cap USD).",
            field="spend_cap",
        )
    require_sole_caller(evaluation)
    row = Evaluation.objects.filter(pk=evaluation.pk)
    row.update(spend_cap=cap, archived=False)
    if not (evaluation.is_open and evaluation.leases.exists()):
        row.update(status=State.QUEUED, reason="", finished_at=None, attended=attended)
    evaluation.refresh_from_db()
    if not evaluation.attended:
        wake_evaluation(evaluation.pk)


def set_archived(evaluation: Evaluation, archived: bool) -> None:
    if archived and evaluation.is_open:
        raise Refused(f"Evaluation {evaluation.pk} is still at work. Cancel it first.")
    Evaluation.objects.filter(pk=evaluation.pk).update(archived=archived)
    evaluation.archived = archived


def set_baseline(evaluation: Evaluation) -> None:
    """Make it the baseline of its dataset and split."""
    if evaluation.dataset_version is None or evaluation.status != State.FINISHED:
        raise Refused(f"Only a finished evaluation can be a baseline, and {evaluation.pk} is not one.")
    with writing():
        Baseline.objects.update_or_create(
            dataset_id=evaluation.dataset_version.dataset_id,
            split=evaluation.split or "",
            defaults={"evaluation": evaluation},
        )


def find_baseline(dataset: str, split: str | None) -> Evaluation:
    if found := all_evaluations().filter(baseline_of__dataset__name=dataset, baseline_of__split=split or "").first():
        return found
    cases = f"{dataset}, split {split}" if split else dataset
    raise NotFound(f"There is no baseline for {cases}. Set one with `evalsite baseline ID`.", field="against")
