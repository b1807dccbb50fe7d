"""Starting evaluations, rescores and scorings, and all that can be done to them afterwards."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from django.conf import settings
from django.db.models import F, Q

from gauges.core.config_file import load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.wording import dollars
from gauges.database import in_chunks, writing
from gauges.models import GaugeVersion
from runs.actions.cautions import self_judging
from runs.actions.notices import announce
from runs.actions.plans import EvaluationPlan, EvaluationRequest, JudgingPlan, plan, plan_rescore, require_outputs
from runs.actions.protocols import build_protocol, gauges_part, with_selection
from runs.actions.sync import require_sync
from runs.evidence.picks import note_picks, take_in_picks
from runs.models import Baseline, Evaluation, Run, State
from runs.models.evaluations import OPEN
from runs.programs.callable import require_caller
from runs.programs.variants import store_variant
from runs.results import estimates
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import BaselineEntry
from runs.work import leases
from runs.work.foreground import attend
from runs.work.queue import enqueue, enqueue_together, require_sole_caller
from runs.work.status import stop
from runs.work.wake import wake_evaluation

KEPT = ("program_version", "dataset_version", "split", "limit", "repeats", "seed", "cases", "total", "observed")


def start(request: EvaluationRequest, *, attended: bool = False) -> Evaluation:
    """Store an evaluation and its pending work. Workers are woken, unless it is `attended`: see `work_on`."""
    return start_planned(request, plan(request), attended=attended)


def start_planned(request: EvaluationRequest, planned: EvaluationPlan, *, attended: bool) -> Evaluation:
    announce(planned.estimate, request.spend_cap)
    return start_together(request, [planned], attended=attended)[0]


def start_together(request: EvaluationRequest, plans: Sequence[EvaluationPlan], *, attended: bool) -> list[Evaluation]:
    """An evaluation for each plan, all of which have the same cases and gauges. Several are a set."""
    config, versions = load_config(settings.WORKSPACE), [gauge.version for gauge in plans[0].gauges]
    for planned in plans:
        estimates.require_cap(config, request.spend_cap, versions, planned.program)
    members = [_new_evaluation(request, planned, attended) for planned in plans]
    case_ids = list(plans[0].selected.values_list("id", flat=True))
    enqueue_together(members, plans[0].gauges, _slots(members, case_ids, request.seed))
    return members


def _new_evaluation(request: EvaluationRequest, planned: EvaluationPlan, attended: bool) -> Evaluation:
    if (program := planned.program).variant_model:
        with writing():
            program = store_variant(program)
    evaluation = Evaluation(
        program_version=program,
        dataset_version=planned.dataset,
        split=request.split,
        limit=request.limit,
        repeats=planned.repeats,
        seed=request.seed,
        concurrency=request.concurrency,
        spend_cap=request.spend_cap,
        cases=planned.cases,
        total=planned.runs,
        attended=attended,
        warnings=planned.cautions,
        notes=planned.notes,
    )
    versions = [gauge.version for gauge in planned.gauges]
    protocol = build_protocol(evaluation, planned.selected, versions, request.optimization_allowed)
    evaluation.protocol = with_selection(protocol, request)
    return evaluation


def _slots(
    members: Sequence[Evaluation], case_ids: list[int], seed: int
) -> Iterator[tuple[Evaluation, int, int, None]]:
    """Case by case. The members take turns to go first, since the first may warm a provider's cache for the rest."""
    for repeat in range(1, max(each.repeats for each in members) + 1):
        turns = deque(each for each in members if repeat <= each.repeats)
        for case_id in random.Random(f"{seed}/{repeat}").sample(case_ids, len(case_ids)):
            for evaluation in turns:
                yield evaluation, case_id, repeat, None
            turns.rotate(-1)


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
    return rescore_planned(source, planned, spend_cap=spend_cap, attended=attended)


def rescore_planned(source: Evaluation, planned: JudgingPlan, *, spend_cap: float | None, attended: bool) -> Evaluation:
    estimates.require_amount(spend_cap)
    announce(planned.estimate, spend_cap)
    planned.require_cap(spend_cap)
    versions = [gauge.version for gauge in planned.gauges]
    evaluation = Evaluation(
        **{name: getattr(source, name) for name in KEPT},
        rescore_of_id=source.rescore_of_id or source.pk,
        spend_cap=spend_cap,
        attended=attended,
        protocol=source.protocol.having(gauges=gauges_part(versions)),
        warnings=_warnings(source, versions),
        notes=planned.notes,
    )
    slots = list(source.slots.order_by("id").values_list("case_id", "repeat", "run_id"))
    # A retry may have emptied some slots since the plan, and an empty slot would call the program.
    require_outputs(source, [run_id for *_, run_id in slots])
    return enqueue(evaluation, planned.gauges, slots)


def _warnings(source: Evaluation, versions: Sequence[GaugeVersion]) -> list[str]:
    """The source's, with those about its gauges made anew."""
    program = source.program
    dropped = set(self_judging(program, (use.version for use in source.gauges.select_related("version"))))
    return [*(text for text in source.warnings if text not in dropped), *self_judging(program, versions)]


def score_runs(planned: JudgingPlan, *, spend_cap: float | None = None, attended: bool = False) -> Evaluation:
    """Send past runs to a gauge. It is steered like an evaluation: it shows progress, pauses at its cap and resumes."""
    estimates.require_amount(spend_cap)
    if not planned.run_ids:
        raise Refused(" ".join(["None of these runs is left for that gauge to judge.", *planned.notes]), field="runs")
    announce(planned.estimate, spend_cap)
    planned.require_cap(spend_cap)
    count = len(planned.run_ids)
    scoring = Evaluation(cases=count, total=count, spend_cap=spend_cap, attended=attended, notes=planned.notes)
    scoring.sample_of = planned.sample_of
    if planned.picked:
        with writing():
            note_picks(planned.run_ids, planned.gauges)
    enqueue(scoring, planned.gauges, ((None, 1, run_id) for run_id in planned.run_ids))
    if not planned.picked:
        with writing():
            take_in_picks(scoring)
    return scoring


def work_on(evaluation: Evaluation, progress: Callable[[Evaluation], None] | None = None) -> None:
    """Do the work of an open evaluation and of its set in this process, until it finishes or stops."""
    if evaluation.members.filter(status__in=OPEN).exists():
        attend(evaluation, progress)


def cancel(evaluation: Evaluation) -> None:
    """What has finished is kept, and it can be resumed. A set is cancelled whole."""
    if not evaluation.members.exclude(status=State.FINISHED).exists():
        raise Refused(f"{evaluation.called} has finished already.")
    evaluation.members.filter(status=State.PAUSED).update(status=State.CANCELLED, reason="")
    stop(evaluation.pk, State.CANCELLED, "")
    evaluation.refresh_from_db()


def resume(
    evaluation: Evaluation, *, spend_cap: float | None = None, remove_cap: bool = False, attended: bool = False
) -> None:
    """Go on with the slots that are not done. `spend_cap` is the new total, with what is spent already counted in.

    A set goes on whole, but for its other members that were archived.
    """
    estimates.require_amount(spend_cap)
    if remove_cap and spend_cap is not None:
        raise Refused("Either give a new spend cap or remove it, not both.", field="spend_cap")
    require_sync()
    leases.sweep()
    with writing():
        evaluation.refresh_from_db()
        if not _unfinished(evaluation):
            return
        if remove_cap:
            evaluation.spend_cap, evaluation.cap_removed = None, True
        _reopen(evaluation, spend_cap, attended)
    _announce_rest(evaluation)


def retry_errors(evaluation: Evaluation, *, spend_cap: float | None = None, attended: bool = False) -> int:
    """Attempt the program errors and judge errors again. Returns how many runs that concerns."""
    if evaluation.is_open:
        raise Refused(f"{evaluation.called} is still at work. Retry its errors when it has stopped.")
    require_sync()
    unjudged = EvaluationResults(evaluation).runs_with_judge_errors()
    with writing():
        slots, count = evaluation.slots.filter(done=True), 0
        if evaluation.makes_runs:
            failed = slots.filter(run__in=Run.objects.filter(slots__evaluation=evaluation, failed=True))
            count += failed.update(replaces=F("run"), run=None, done=False, lease=None)
        for chunk in in_chunks(unjudged):
            count += slots.filter(run__in=chunk).update(retry=True, done=False, lease=None)
        if not count:
            raise Refused(f"{evaluation.called} has no errors that it could retry.")
        undone = {"done": F("done") - count, "revision": F("revision") + 1, "status": State.PAUSED}
        Evaluation.objects.filter(pk=evaluation.pk).update(**undone)
        _reopen(evaluation, spend_cap, attended)
    _announce_rest(evaluation)
    return count


def outdated_warning(evaluation: Evaluation) -> tuple[str, Advice] | None:
    """What to know before a retry, which judges by the evaluation's own gauge versions. None if those are current."""
    uses = evaluation.gauges.filter(version__gauge__archived=False).exclude(version=F("version__gauge__current"))
    if not (names := tuple(uses.values_list("version__gauge__name", flat=True))):
        return None
    if evaluation.is_scoring:
        advice = Advice(Action.SCORE, "To judge by the current one, score the runs again", gauges=names[-1:])
    else:
        advice = Advice(Action.RESCORE, "To judge by the current one, rescore", (evaluation.pk,), names)
    changed = f"{', '.join(names)} changed after evaluation {evaluation.pk} began, and a retry keeps the old version."
    return changed, advice


def _unfinished(evaluation: Evaluation) -> list[Evaluation]:
    """Those that go on when it does."""
    return list(evaluation.members.filter(Q(archived=False) | Q(pk=evaluation.pk)).exclude(status=State.FINISHED))


def _announce_rest(evaluation: Evaluation) -> None:
    def rest() -> estimates.Estimate:
        return estimates.together([estimates.estimate_rest(each) for each in _unfinished(evaluation) or [evaluation]])

    announce(rest, evaluation.spend_cap)


def _reopen(evaluation: Evaluation, spend_cap: float | None, attended: bool) -> None:
    if evaluation.imported:
        raise Refused(f"{evaluation.called} came from a bundle. Start a new one to run anything here.")
    require_caller(evaluation)
    cap = evaluation.spend_cap if spend_cap is None else spend_cap
    going_on = _unfinished(evaluation)
    if cap is not None or not evaluation.cap_removed:
        config = load_config(settings.WORKSPACE)
        versions = [use.version for use in evaluation.gauges.select_related("version")]
        for each in going_on:
            estimates.require_cap(config, cap, versions, each.program if each.makes_runs else None)
    _require_room(evaluation, cap)
    evaluation.members.update(spend_cap=cap, cap_removed=evaluation.cap_removed)
    for each in going_on:
        require_sole_caller(each)
        row = Evaluation.objects.filter(pk=each.pk)
        row.update(archived=False)
        if not (each.is_open and each.leases.exists()):
            row.update(status=State.QUEUED, reason="", finished_at=None, attended=attended)
    evaluation.refresh_from_db()
    if waiting := evaluation.members.filter(status__in=OPEN, attended=False).first():
        wake_evaluation(waiting.pk)


def _require_room(evaluation: Evaluation, cap: float | None) -> None:
    members = list(evaluation.members)
    used, assumed = sum(each.counted_spend for each in members), any(each.assumed_spend for each in members)
    if cap is not None and used > 0 and used >= cap:
        who = f"The set of evaluation {evaluation.pk}" if evaluation.set_id else evaluation.called
        counted = " Calls of unknown cost count at a cautious estimate." if assumed else ""
        is_new = cap != evaluation.spend_cap
        limit = f", so a new cap of {dollars(cap)} leaves no room" if is_new else f" of its cap of {dollars(cap)}"
        raise Refused(
            f"{who} has {'used' if assumed else 'spent'} {dollars(used)}{limit}.{counted}",
            field="spend_cap",
            advice=[Advice(Action.SET_CAP, "Give a higher total")],
        )


def set_archived(evaluation: Evaluation, archived: bool) -> None:
    if archived and evaluation.is_open:
        raise Refused(f"{evaluation.called} is still at work. Cancel it first.")
    Evaluation.objects.filter(pk=evaluation.pk).update(archived=archived)
    evaluation.archived = archived


def set_baseline(evaluation: Evaluation) -> BaselineEntry:
    """Make it the baseline of its dataset and split."""
    if evaluation.is_scoring or not evaluation.is_finished:
        raise Refused(f"Only a finished evaluation can be a baseline, and {evaluation.pk} is not one.")
    dataset = evaluation.dataset.dataset
    with writing():
        Baseline.objects.update_or_create(
            dataset=dataset, split=evaluation.split or "", defaults={"evaluation": evaluation}
        )
    return BaselineEntry(dataset.name, evaluation.split, evaluation.pk)
