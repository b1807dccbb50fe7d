"""Bringing two evaluations under the same gauge versions, so that they can be compared."""

from dataclasses import dataclass, replace

from gauges.core.errors import Refused
from gauges.gauge_versions import active_gauges
from gauges.selection import applies
from runs.actions.evaluations import rescore
from runs.actions.plans import JudgingPlan, plan_rescore, require_cases, subject_of
from runs.actions.plans import plan as plan_evaluation
from runs.actions.proposals import request_like
from runs.actions.sync import require_sync
from runs.models import Evaluation
from runs.results.estimates import Estimate


@dataclass(frozen=True)
class Alignment:
    """`plans` is parallel to `sides`, with None for a side that is under the present versions already."""

    names: list[str]
    sides: tuple[Evaluation, Evaluation]
    plans: list[JudgingPlan | None]

    def estimate(self) -> Estimate:
        estimates = [(side, plan.estimate()) for side, plan in zip(self.sides, self.plans, strict=True) if plan]
        charges = [
            replace(charge, who=f"{charge.who} on evaluation {side.pk}")
            for side, estimate in estimates
            for charge in estimate.charges
        ]
        runs = sum(estimate.runs for _, estimate in estimates)
        return Estimate.of(runs, self.names, charges, any(estimate.needs_cap for _, estimate in estimates))


def plan_alignment(baseline: Evaluation, candidate: Evaluation) -> Alignment:
    """Under the present version of every gauge that either one has and that is for both programs."""
    sides = (baseline, candidate)
    for side in sides:
        require_cases(side)
    programs = [side.program.program.name for side in sides]
    subjects = [subject_of(side) for side in sides]
    used = [name for side in sides for name in side.protocol.gauges.versions]
    names = [
        gauge.name
        for gauge in active_gauges().filter(name__in=used)
        if all(applies(gauge, each.program) and not each.misfit(gauge, named=True) for each in subjects)
    ]
    if not names:
        raise Refused(f"None of their gauges is still declared for both {' and '.join(programs)}. Declare one that is.")
    plans = [plan_rescore(side, gauges=names, sync=False) for side in sides]
    stale = [None if _is_under(side, plan) else plan for side, plan in zip(sides, plans, strict=True)]
    return Alignment(names, sides, stale)


def align(baseline: Evaluation, candidate: Evaluation, spend_cap: float | None) -> list[Evaluation]:
    """Rescore each side that needs it. Returns the two to compare once they finish. The cap holds for each."""
    require_sync()
    alignment = plan_alignment(baseline, candidate)
    for plan in filter(None, alignment.plans):
        plan.require_cap(spend_cap)
    return [
        rescore(side, gauges=alignment.names, spend_cap=spend_cap) if plan else side
        for side, plan in zip(alignment.sides, alignment.plans, strict=True)
    ]


def _is_under(evaluation: Evaluation, plan: JudgingPlan) -> bool:
    return {gauge.current_id for gauge in plan.gauges} <= set(evaluation.gauges.values_list("version_id", flat=True))


def runs_on_cases_of(subject: Evaluation, other: Evaluation) -> bool:
    """Whether evaluating the subject's program on the other's cases is possible, and would tell something new.

    A program that replays a field gives the outputs of whichever dataset version it runs on.
    """
    program = subject.program.program
    if program == other.program.program and subject.program.kind == "recorded" and not subject.program.files:
        return False
    try:
        plan_evaluation(replace(request_like(other), program=program.name, model=None, gauges=()), sync=False)
    except Refused:
        return False
    return True
