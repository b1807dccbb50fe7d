"""Saving a playground's draft as a version, and evaluating it beside the original."""

from dataclasses import dataclass, replace
from itertools import count

from django.conf import settings
from django.db.models import Q

from gauges.core.config_file import check_name, load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of, fingerprint
from gauges.core.stats.comparison import FEWEST_DECISIVE
from gauges.core.wording import counted
from gauges.database import listed, next_number, writing
from gauges.models import Owner
from runs.actions.evaluations import resume, start_together
from runs.actions.plans import EvaluationPlan, EvaluationRequest, plan, program_paths
from runs.actions.playground import checked_draft, chosen_gauges
from runs.actions.playground_cases import note_seen
from runs.actions.programs import declare_program
from runs.actions.proposals import DRIFT_REPEATS
from runs.actions.protocols import cases_part
from runs.actions.submissions import claim, conclude
from runs.actions.sync import require_sync
from runs.comparisons.unseen import find_confirmation
from runs.datasets.tuned_on import note_tuned_on, tuned_on
from runs.models import (
    Confirmation,
    Evaluation,
    Playground,
    PlaygroundCase,
    Program,
    ProgramVersion,
    State,
    Try,
    Tuning,
)
from runs.models.evaluations import OPEN
from runs.models.programs import EXTERNAL
from runs.programs.launch import config_of
from runs.programs.versions import require_unclaimed
from runs.results import estimates
from runs.results.evaluations import cap_to_finish
from runs.results.playground_picks import held_cases

# Up to this share of an evaluation's cases, taking out those picked for failing moves its mean too little to matter.
PICKED_SHARE = 0.01
PICKED = "Evaluation {} picked a playground's cases for failing, which flatters it on the rest."
NO_QUALITY = "No gauge of quality judges these cases, so only cost and speed are compared. A paid one needs its tick."
LOOKED_AT = 50


@dataclass(frozen=True)
class ConfirmationRequest:
    """Without `dataset`, the playground's cases: all of its evaluation's, or else of its dataset.

    `name` is the program to save the draft as, and by default the proposed one. One cap holds for both evaluations.
    """

    name: str | None = None
    dataset: str | None = None
    split: str | None = None
    sample: int | None = None
    repeats: int = DRIFT_REPEATS
    spend_cap: float | None = None


@dataclass(frozen=True)
class ConfirmationEstimate:
    """`baseline` and `candidate` are the ids of evaluations that fit already.

    Those in `resumes` are unfinished and would go on, so the `estimate` is of what they have left. `spend_cap` is the
    total that would hold, and they have `spent` some of it.
    """

    name: str
    original: str
    unseen: int
    seen: int
    baseline: int | None
    candidate: int | None
    notes: list[str]
    estimate: estimates.Estimate
    resumes: list[int]
    spent: float
    spend_cap: float | None


@dataclass(frozen=True)
class _Side:
    plan: EvaluationPlan
    earlier: Evaluation | None


@dataclass(frozen=True)
class _Plan:
    name: str
    request: EvaluationRequest
    original: _Side
    draft: _Side
    seen: set[int]
    notes: list[str]

    @property
    def to_start(self) -> list[EvaluationPlan]:
        return [side.plan for side in (self.original, self.draft) if side.earlier is None]

    @property
    def to_resume(self) -> Evaluation | None:
        """With its set. Never beside new work, so that the cap is not given out twice."""
        sides = [] if self.to_start else [self.draft.earlier, self.original.earlier]
        return next((each for each in sides if each and not each.is_finished), None)


def proposed_name(playground: Playground) -> str:
    """The last that it saved under, or the original's if a page may change that, or else a free one."""
    program = playground.original.program
    if playground.saved:
        return playground.saved[-1]
    if _may_replace_original(playground):
        return program.name
    names = (f"{program.name[:80]}-draft{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if not Program.objects.filter(name=name).exists())


def _may_replace_original(playground: Playground) -> bool:
    return playground.original.kind == "prompt" and playground.original.program.owner == Owner.DASHBOARD


def _checked_name(playground: Playground, name: str | None) -> str:
    name = check_name(proposed_name(playground) if name is None else name, "program")
    require_unclaimed(name, Owner.DASHBOARD)
    is_own = name in playground.saved or (
        name == playground.original.program.name and _may_replace_original(playground)
    )
    if not is_own and Program.objects.filter(name=name, archived=False).exists():
        raise Refused(f"There is a program {name} already. Take another name.", field="name")
    return name


def save_draft(playground: Playground, draft: Try, name: str | None = None) -> Program:
    """As the current version of a program on the dashboard. What the original was tuned on, it was tuned on too."""
    original, declared = playground.original, config_of(checked_draft(playground, draft))
    with writing():
        playground.refresh_from_db(fields=["saved"])
        program = declare_program(name := _checked_name(playground, name), declared)
        playground.saved = [*(each for each in playground.saved if each != name), name]
        playground.save(update_fields=["saved"])
        playground.touch()
        if (saved := program.current) and saved != original:
            note_seen(playground, saved)
            inherited = Tuning.objects.filter(Q(program=original.program) | Q(saved=original))
            for each in inherited.exclude(program=program):
                own = {"by": each.by, "marks": bytes(each.marks), "program": program, "saved": saved}
                Tuning.objects.get_or_create(**own, defaults={"lengths": each.lengths})
    return program


def estimate_confirmation(playground: Playground, draft: Try, wanted: ConfirmationRequest) -> ConfirmationEstimate:
    """Works on what is stored, without a sync, and saves nothing."""
    planned = _plan(playground, draft, wanted)
    original, seen = planned.original.plan, len(planned.seen)
    parts = [each.estimate(quick=True) for each in planned.to_start]
    if planned.draft.earlier is None:
        own, *others = parts[-1].charges
        parts[-1] = replace(parts[-1], charges=[replace(own, who="The draft"), *others])
    members = list(planned.to_resume.members) if planned.to_resume else []
    if going_on := [each for each in members if not (each.is_finished or each.archived)]:
        parts = [estimates.together([estimates.estimate_rest(each) for each in going_on])]
    charges = [charge for part in parts for charge in part.charges]
    gauges = [gauge.name for gauge in original.gauges]
    return ConfirmationEstimate(
        planned.name,
        f"{original.program.program.name} {original.program.label}",
        original.cases - seen,
        seen,
        planned.original.earlier.pk if planned.original.earlier else None,
        planned.draft.earlier.pk if planned.draft.earlier else None,
        planned.notes,
        estimates.Estimate.of(sum(part.runs for part in parts), gauges, charges, any(part.needs_cap for part in parts)),
        [each.pk for each in going_on],
        sum(each.counted_spend for each in members),
        members[0].spend_cap if members and wanted.spend_cap is None else wanted.spend_cap,
    )


def confirm_draft(playground: Playground, draft: Try, wanted: ConfirmationRequest) -> Confirmation:
    """Save it, and start or resume its evaluations. Asked again, it gives the same confirmation."""
    require_sync()
    # Calls that overlap take turns, so that the later finds the evaluations of the earlier.
    key = fingerprint(["confirmation", playground.pk, draft.fingerprint, fields_of(wanted)])
    claim(key)
    try:
        playground.refresh_from_db(fields=["saved"])
        return find_confirmation(playground, _confirm(playground, draft, _plan(playground, draft, wanted)).number)
    finally:
        conclude(key, None)


def _confirm(playground: Playground, draft: Try, planned: _Plan) -> Confirmation:
    config, request = load_config(settings.WORKSPACE), planned.request
    for each in planned.to_start:
        estimates.require_cap(config, request.spend_cap, [gauge.version for gauge in each.gauges], each.program)
    if (unfinished := planned.to_resume) and not _is_repeat(unfinished, request.spend_cap):
        resume(unfinished, spend_cap=request.spend_cap)
    saved = save_draft(playground, draft, planned.name).current
    assert saved is not None
    # Some of these are not the playground's to the byte, and later evaluations should warn of them too.
    selected = planned.draft.plan.selected
    if alike := planned.seen - tuned_on(selected, saved).ids:
        inputs = selected.filter(id__in=listed(alike)).values_list("input", flat=True)
        note_tuned_on(inputs, "playground", saved.program, saved)
    planned = replace(planned, draft=replace(planned.draft, plan=replace(planned.draft.plan, program=saved)))
    started = start_together(request, planned.to_start, attended=False) if planned.to_start else []
    sides = {"baseline": planned.original.earlier or started[0], "candidate": planned.draft.earlier or started[-1]}
    with writing():
        number = next_number(playground.confirmations.all())
        stated = {"number": number, "draft": draft.number, "seen": sorted(planned.seen), "notes": planned.notes}
        playground.touch()
        return playground.confirmations.get_or_create(**sides, defaults=stated)[0]


def _is_repeat(unfinished: Evaluation, cap: float | None) -> bool:
    """A second click finds the work of the first still going, or paused at the very cap that it asks for."""
    if unfinished.is_open:
        return cap in (None, unfinished.spend_cap)
    return cap == unfinished.spend_cap and cap_to_finish(unfinished) is not None


def _plan(playground: Playground, draft: Try, wanted: ConfirmationRequest) -> _Plan:
    """The draft gets the original's gauges, even those that are for the original's name alone."""
    version, original = checked_draft(playground, draft), playground.original
    if version.fingerprint == original.fingerprint:
        raise Refused("The draft is still the original. Change it first.")
    name = _checked_name(playground, wanted.name)
    request = _request(playground, wanted)
    own = playground.dataset_version
    gauges = chosen_gauges(playground) if own and own.dataset.name == request.dataset else []
    new = plan(request, sync=False, program=version, checks=gauges)

    # The unsaved draft passes for the original's newest version, and so is concerned by all of this playground's cases.
    stored = ProgramVersion.objects.filter(program__name=name, fingerprint=version.fingerprint).first()
    seen = {id for each in (version, original, stored) if each for id in tuned_on(new.selected, each).ids}
    seen |= held_cases(playground, new.selected, program_paths(version))
    if (unseen := new.cases - len(seen)) < FEWEST_DECISIVE:
        raise Refused(
            f"Only {unseen} of these {counted(new.cases, 'case')} {'was' if unseen == 1 else 'were'} not tuned on, "
            f"and a verdict takes at least {FEWEST_DECISIVE}. Choose other cases, or only save the draft.",
            field="dataset",
        )
    # What is paused cannot go on beside new work under one cap, so then it is made anew.
    candidate = next(iter(_fitting(replace(new, program=stored), paused=True)), None) if stored else None
    baseline, notes = _original_side(playground, request, new, paused=candidate is not None)
    if candidate and candidate.status == State.PAUSED and baseline.earlier is None:
        candidate = None
    if all(gauge.built_in for gauge in new.gauges):
        notes.append(NO_QUALITY)
    return _Plan(name, request, baseline, _Side(new, candidate), seen, notes)


def _request(playground: Playground, wanted: ConfirmationRequest) -> EvaluationRequest:
    original, own, source = playground.original, playground.dataset_version, playground.evaluation
    if original.kind == EXTERNAL:
        raise Refused(
            f"Program {original.program.name} cannot be run here, so there is nothing to hold the draft against. "
            "The draft can still be saved, and then evaluated by itself."
        )
    if not (dataset := wanted.dataset or (own and own.dataset.name)):
        raise Refused("Choose a dataset to confirm the draft on.", field="dataset")
    request = EvaluationRequest(
        original.program.name,
        dataset,
        version=own.number if own and not wanted.dataset else None,
        split=wanted.split,
        repeats=wanted.repeats,
        sample=wanted.sample,
        spend_cap=wanted.spend_cap,
    )
    if source is None or wanted.dataset or wanted.split:
        return request
    request = replace(request, split=source.split, seed=source.seed)
    return request if wanted.sample else replace(request, limit=source.limit, sample=source.sample)


def _original_side(
    playground: Playground, request: EvaluationRequest, new: EvaluationPlan, *, paused: bool
) -> tuple[_Side, list[str]]:
    """An evaluation that picked the cases is no fair baseline for the rest, which are left with its lucky passes."""
    original = playground.original
    planned, notes = replace(new, program=original), []
    # What other playgrounds picked is left out of the verdict too.
    picked = PlaygroundCase.objects.filter(playground__original=original).exclude(run=None).values("run")

    def is_fair(each: Evaluation) -> bool:
        return not each.may_call_model or each.slots.filter(run__in=picked).count() <= PICKED_SHARE * each.cases

    for each in _fitting(planned, paused=paused):
        if is_fair(each):
            return _Side(planned, each), []
        notes = [f"{PICKED.format(each.pk)} So the original runs again."]
    if original.kind == "prompt" and not original.program.archived:
        return _Side(planned, None), notes
    try:
        again = replace(request, repeats=None) if original.kind == "recorded" else request
        current = plan(again, sync=False, checks=[gauge for gauge in new.gauges if not gauge.built_in])
    except Refused as refusal:
        if not (earlier := next(iter(_fitting(replace(planned, repeats=1), paused=True)), None)):
            raise Refused(f"No evaluation of the original has these cases and gauges. {refusal}") from None
        leans = f"{PICKED.format(earlier.pk)} It cannot be run again here, so the verdict leans its way."
        return _Side(planned, earlier), [] if is_fair(earlier) else [leans]
    if current.program == original:
        return _Side(current, None), notes
    notes.append(f"The original has changed since, so {current.program.label} stands for it.")
    return _Side(current, next(iter(_fitting(current, paused=paused)), None)), notes


def _fitting(planned: EvaluationPlan, *, paused: bool) -> list[Evaluation]:
    """The newest first: those of the plan's program on its cases and under its gauges, with enough repeats."""
    found = Evaluation.objects.filter(
        program_version=planned.program,
        dataset_version=planned.dataset,
        cases=planned.cases,
        archived=False,
        status__in=(*OPEN, State.FINISHED, *([State.PAUSED] if paused else [])),
    )
    if not (recent := list(found.order_by("-id")[:LOOKED_AT])):
        return []
    cases = cases_part(planned.selected.values_list("digest", flat=True).iterator())
    versions = {gauge.current_id for gauge in planned.gauges}
    return [
        each
        for each in recent
        if each.protocol.cases == cases
        and (each.repeats >= planned.repeats or not each.may_call_model)
        and versions <= set(each.gauges.values_list("version", flat=True))
    ]
