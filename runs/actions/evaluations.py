"""Starting evaluations, rescores and scorings, and all that can be done to them afterwards."""

import random
from collections.abc import Sequence

import numpy as np
from django.conf import settings
from django.db.models import F

from gauges.core.config_file import load_config
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.database import in_chunks, writing
from gauges.models import GaugeVersion
from runs.actions import protocols
from runs.actions.cautions import cautions, self_judging
from runs.actions.plans import EvaluationRequest, JudgingPlan, plan, plan_rescore, require_outputs
from runs.evidence.deletion import discard
from runs.models import Baseline, Evaluation, Run, State
from runs.results import estimates
from runs.results.arrays.frame import Frame
from runs.work import leases
from runs.work.queue import enqueue, require_sole_caller
from runs.work.status import stop
from runs.work.wake import wake_evaluation

KEPT = ("program_version", "dataset_version", "split", "limit", "repeats", "seed", "cases", "total", "observed")


def start(request: EvaluationRequest, *, attended: bool = False) -> Evaluation:
    """Store an evaluation and its pending work. Workers are woken, unless the caller will `attend` to it."""
    planned = plan(request)
    versions = [gauge.version for gauge in planned.gauges]
    estimates.require_cap(load_config(settings.WORKSPACE), request.spend_cap, versions, planned.program)
    evaluation = Evaluation(
        program_version=planned.program,
        dataset_version=planned.dataset,
        split=request.split,
        limit=request.limit,
        repeats=request.repeats,
        seed=request.seed,
        concurrency=request.concurrency,
        spend_cap=request.spend_cap,
        cases=planned.cases,
        total=planned.runs,
        attended=attended,
        warnings=list(cautions(planned.program, planned.selected, versions, request.optimization_allowed)),
    )
    evaluation.protocol = protocols.build(evaluation, planned.selected, versions, request.optimization_allowed)
    case_ids = list(planned.selected.values_list("id", flat=True))
    slots = (
        (case_id, repeat, None)
        for repeat in range(1, request.repeats + 1)
        for case_id in random.Random(f"{request.seed}/{repeat}").sample(case_ids, len(case_ids))
    )
    return enqueue(evaluation, planned.gauges, slots)


def rescore(
    source: Evaluation,
    *,
    gauges: Sequence[str] = (),
    metrics: Sequence[str] = (),
    spend_cap: float | None = None,
    attended: bool = False,
) -> Evaluation:
    """A new evaluation that shares the source's runs. What a gauge version has judged stands, unless it erred."""
    planned = plan_rescore(source, gauges=gauges, metrics=metrics)
    planned.require_cap(spend_cap)
    versions = [gauge.version for gauge in planned.gauges]
    evaluation = Evaluation(
        **{name: getattr(source, name) for name in KEPT},
        rescore_of_id=source.rescore_of_id or source.pk,
        spend_cap=spend_cap,
        attended=attended,
        protocol=protocols.sealed(source.protocol | {"gauges": protocols.gauges_part(versions)}),
        warnings=_warnings(source, versions),
    )
    slots = list(source.slots.order_by("id").values_list("case_id", "repeat", "run_id"))
    # A retry may have emptied some slots since the plan, and an empty slot would call the program.
    require_outputs(source, [run_id for *_, run_id in slots])
    return enqueue(evaluation, planned.gauges, slots)


def _warnings(source: Evaluation, versions: Sequence[GaugeVersion]) -> list[str]:
    """The source's, with those about its gauges made anew."""
    program = source.program_version
    assert program is not None
    dropped = set(self_judging(program, (use.version for use in source.gauges.select_related("version"))))
    return [*(text for text in source.warnings if text not in dropped), *self_judging(program, versions)]


def score_runs(planned: JudgingPlan, *, spend_cap: float | None = None, attended: bool = False) -> Evaluation:
    """Send past runs to a gauge. It is steered like an evaluation: it shows progress, pauses at its cap and resumes."""
    if not planned.run_ids:
        raise Refused("None of these runs is left for that gauge to judge.", field="runs")
    planned.require_cap(spend_cap)
    count = len(planned.run_ids)
    scoring = Evaluation(cases=count, total=count, spend_cap=spend_cap, attended=attended)
    return enqueue(scoring, planned.gauges, ((None, 1, run_id) for run_id in planned.run_ids))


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
    estimates.require_cap(load_config(settings.WORKSPACE), cap, versions, program)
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


def delete_evaluation(evaluation: Evaluation) -> None:
    """Remove it, and the runs that it made, with their observations."""
    with writing():
        evaluation.refresh_from_db()
        if evaluation.is_open or evaluation.leases.exists():
            raise Refused(f"Evaluation {evaluation.pk} is still at work. Cancel it first.")
        if rescores := list(evaluation.rescores.values_list("id", flat=True)):
            named = ", ".join(map(str, rescores))
            raise Refused(f"Evaluation {evaluation.pk} was rescored as {named}, on its runs. Delete those first.")
        discard(evaluation)
