"""Claiming slots as jobs, and storing their results."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef

from gauges.core.decision import Judgment, Status
from gauges.core.record import Record
from gauges.database import execute_on_values, listed, raw_rows, remove, requires_writing, writing
from runs.evidence.amendments import note_amendments
from runs.evidence.append import NewObservation, NewRun, append_observations, append_runs, unit_of
from runs.evidence.attempts import pass_on
from runs.evidence.scoring import outcome_of
from runs.models import Case, Evaluation, Lease, Observation, Run, Slot
from runs.programs.contract import Outcome
from runs.work import leases
from runs.work.observed import note_observed, note_warnings

SLOT_FIELDS = ("id", "repeat", "case_id", "run_id", "retry", "replaces", "evaluation_id")


class Attempt(NamedTuple):
    """A stored observation. Ids grow, so the one with the greater id was made later."""

    id: int
    number: int
    judgment: Judgment


class Charge(NamedTuple):
    """What one run or judgment cost, whether or not its result is kept. `assumed` is for its `unknown` calls."""

    by_program: bool
    usd: float
    unknown: int = 0
    assumed: float = 0.0


@dataclass(slots=True)
class Job:
    """A slot in progress. It has an outcome once its program has run, and `earlier` attempts by gauge version id.

    `from_use` says that its input came from real use, live or pinned, where a reference is not to be expected.
    `failed_with` is the error of the run that it `replaces`.
    The pipeline's loop sets the outcome before it reports the run. The drain sets `run_id` when it stores that run.
    """

    slot_id: int
    repeat: int
    case_id: int | None
    run_id: int | None
    retry: bool
    replaces: int | None
    evaluation_id: int | None = None
    record: Record = field(default_factory=Record)
    outcome: Outcome | None = None
    started: float = 0.0
    from_use: bool = False
    program: str = ""
    failed_with: str | None = None
    earlier: dict[int, Attempt] = field(default_factory=dict)

    @property
    def subject(self) -> int | None:
        """Equal for the repeats of a case."""
        return self.case_id or self.slot_id

    def set_outcome(self, outcome: Outcome) -> None:
        """Also in its record, which is what judges see."""
        self.outcome, record = outcome, self.record
        record.output, record.facts, record.stated_steps = outcome.output, outcome.facts, outcome.steps
        record.status = "completed" if outcome.error is None else "failed"


@dataclass
class Results:
    """The runs, judgments and jobs finished since the last store. A job's run comes no later than its judgments."""

    ran: list[Job] = field(default_factory=list)
    judged: list[tuple[Job, int, int, Judgment]] = field(default_factory=list)
    done: list[Job] = field(default_factory=list)
    charges: list[tuple[Job, Charge]] = field(default_factory=list)
    warnings: list[tuple[Job, str, str]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.ran or self.judged or self.done or self.charges)

    def of(self, evaluation: Evaluation) -> "Results":
        """The part of one member of a set."""
        id = evaluation.pk
        return Results(
            [job for job in self.ran if job.evaluation_id == id],
            [each for each in self.judged if each[0].evaluation_id == id],
            [job for job in self.done if job.evaluation_id == id],
            [each for each in self.charges if each[0].evaluation_id == id],
            [each for each in self.warnings if each[0].evaluation_id == id],
        )


def claim(held: Sequence[Lease], count: int, *, from_run: int = 0) -> list[Job]:
    """Take up to `count` free slots for each lease, all of one repeat."""
    free = {lease: Slot.objects.filter(evaluation=lease.evaluation_id, done=False, lease=None) for lease in held}
    if from_run:
        free = {lease: slots.filter(run_id__gte=from_run) for lease, slots in free.items()}
    with writing():
        leases.renew(*held)
        firsts = (slots.order_by("id").values_list(*SLOT_FIELDS)[: count + 1] for slots in free.values())
        found = [[slot for rows in raw_rows(first) for slot in rows] for first in firsts]
        # No member of a set goes past one that has more to do, so one that fell behind catches up first.
        end = min((slots[count][0] for slots in found if len(slots) > count), default=math.inf)
        jobs = [Job(*slot) for slot in sorted(slot for slots in found for slot in slots if slot[0] < end)]
        jobs = [job for job in jobs if job.repeat == jobs[0].repeat]
        for lease, slots in free.items() if jobs else ():
            slots.filter(id__range=(jobs[0].slot_id, jobs[-1].slot_id), repeat=jobs[0].repeat).update(lease=lease.pk)
    for lease in held:
        own = (job for job in jobs if job.evaluation_id == lease.evaluation_id)
        _load_cases({job.case_id: job for job in own if job.case_id and job.run_id is None})
    _load_runs([job for job in jobs if job.run_id])
    if again := {job.replaces: job for job in jobs if job.replaces}:
        for id, error in Run.objects.filter(id__in=again).values_list("id", "error"):
            again[id].failed_with = error
    if held[0].evaluation and held[0].evaluation.is_on_pins:
        for job in jobs:
            job.from_use = True
    return jobs


def succeeded(evaluation: Evaluation, version_id: int | None) -> Job | None:
    """The latest job whose program, or else whose call to this gauge version's model, got a result."""
    slots = evaluation.slots.filter(run__failed=False, run__expiry=None)
    if version_id:
        judged = Observation.objects.filter(gauge_version=version_id, run=OuterRef("run"))
        slots = slots.filter(Exists(judged.filter(status=Status.SCORED, evidence__contains='"reply":')))
    jobs = [Job(*slot) for slot in slots.order_by("-id").values_list(*SLOT_FIELDS)[:1]]
    _load_runs(jobs)
    return next(iter(jobs), None)


def _load_cases(jobs: dict[int, Job]) -> None:
    if not jobs:
        return
    cases = Case.objects.filter(id__in=listed(jobs)).values_list("id", "key", "input", "reference", "meta")
    for rows in raw_rows(cases):
        parts = ",".join(f"[{input},{reference},{meta}]" for _, _, input, reference, meta in rows)
        for (id, key, *_), (input, reference, meta) in zip(rows, json.loads(f"[{parts}]"), strict=True):
            jobs[id].record = Record(key, input=input, reference=reference, meta=meta)


def _load_runs(jobs: list[Job]) -> None:
    """A live run may be queued again while it still waits, so two jobs can share one."""
    if not jobs:
        return
    ids = {job.run_id or 0 for job in jobs}
    runs = Run.objects.select_related("case", "stated").annotate(name=F("program_version__program__name"))
    by_id = {run.pk: run for run in runs.filter(id__in=ids)}
    if len(by_id) < len(ids):
        # Whoever forgot a run since it was claimed has ended the lease too.
        raise leases.LeaseLost
    earlier: dict[int, dict[int, Attempt]] = {id: {} for id in by_id}
    attempts = Observation.objects.filter(run__in=by_id).order_by("attempt")
    columns = ("run_id", "gauge_version_id", "id", "attempt", "status", "score", "ok", "reason")
    for run_id, version, id, number, status, score, ok, reason in attempts.values_list(*columns):
        earlier[run_id][version] = Attempt(id, number, Judgment(Status(status), score, ok, reason))
    for job in jobs:
        run = by_id[job.run_id or 0]
        job.record, job.outcome, job.program, job.from_use = run.record(), outcome_of(run), run.name, run.live
        job.earlier = earlier[run.pk]


@requires_writing
def store(results: Results, evaluation: Evaluation | None) -> None:
    """Store finished results. The caller renews its lease first, in the same transaction."""
    if evaluation is not None:
        _store_runs(results.ran, evaluation)
    observations = [
        NewObservation(job.run_id or 0, version, attempt, judgment)
        for job, version, attempt, judgment in results.judged
    ]
    if evaluation is not None and observations:
        note_amendments(observations, evaluation)
    append_observations(observations)
    if evaluation is not None and evaluation.is_scoring:
        pass_on(observations)
    if evaluation is None:
        if results.done:
            remove(Slot.objects.filter(id__in=[job.slot_id for job in results.done]))
        return
    done = {job.slot_id for job in results.done}
    changed = {job.slot_id: (job.run_id, job.slot_id in done, job.slot_id) for job in results.ran + results.done}
    execute_on_values(
        f"WITH changed (run, finished, slot) AS (VALUES {{}}) UPDATE {Slot._meta.db_table} "
        "SET run_id = changed.run, done = changed.finished FROM changed WHERE id = changed.slot",
        changed.values(),
    )
    charges = [charge for _, charge in results.charges]
    gains = {
        "revision": 1,
        "done": len(done),
        "program_spend": sum(each.usd for each in charges if each.by_program),
        "judge_spend": sum(each.usd for each in charges if not each.by_program),
        "unknown_calls": sum(each.unknown for each in charges),
        "assumed_spend": sum(each.assumed for each in charges),
    }
    Evaluation.objects.filter(pk=evaluation.pk).update(**{name: F(name) + gain for name, gain in gains.items() if gain})
    outcomes = [job.outcome for job in results.ran if job.outcome]
    note_observed(evaluation, outcomes, [(version, judgment) for _, version, _, judgment in results.judged])
    note_warnings(evaluation, [(who, text) for _, who, text in results.warnings])


def _store_runs(jobs: Sequence[Job], evaluation: Evaluation) -> None:
    if evaluation.is_scoring:
        return
    dataset = evaluation.dataset.dataset.name
    runs = [
        NewRun(
            evaluation.program.pk,
            job.outcome,
            job.started,
            unit_of(job.record.scenario, dataset),
            job.record.scenario,
            case_id=job.case_id,
            replaces=job.replaces,
            case_input=job.record.input,
        )
        for job in jobs
        if job.outcome
    ]
    for job, run_id in zip(jobs, append_runs(runs), strict=True):
        job.run_id = run_id
