"""Working on a playground's tries.

Someone waits at a page for each, so it gets a thread of its own in the worker for live runs, and is first in line at
its providers. Running, judging and billing are those of an evaluation: only what is stored differs.
"""

import logging
import threading
import time
from contextlib import suppress

from django.db import DatabaseError, connection
from django.db.models import F

from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import storable
from gauges.core.record import Record
from gauges.core.wording import dollars
from gauges.database import requires_writing, writing
from gauges.models import GaugeVersion
from gauges.waiting import TurnLost
from runs.evidence.try_results import judgment_from_json, judgment_to_json, outcome_from_json, outcome_to_json
from runs.models import Evaluation, Lease, Playground, State, Try, TryResult
from runs.models.evaluations import OPEN
from runs.programs.unsaved import unsaved_version
from runs.work import leases
from runs.work.accounts import Budget
from runs.work.drain import Signal, never
from runs.work.jobs import Attempt, Job, Results
from runs.work.pipeline import Pipeline
from runs.work.resources import Resources
from runs.work.runner import Work
from runs.work.shares import Shares
from runs.work.status import crash_reason

TICK, CHECK_EVERY = 0.05, 0.2
MOST_AT_ONCE = 8
THREAD = "try"
# Given to the pipeline as the reason to halt, where that is no reason to pause.
LET_GO = "let go"

log = logging.getLogger(__name__)


def start_tries(should_yield: Signal, should_abort: Signal) -> None:
    """Gives the tries that wait a thread each, and returns at once."""

    def work() -> None:
        try:
            with suppress(TurnLost):
                work_on_tries(should_yield, should_abort)
        except Exception:
            log.exception("A try in the playground failed")
        finally:
            connection.close()

    for _ in range(min(Try.objects.filter(status__in=OPEN, lease=None).count(), MOST_AT_ONCE - len(_threads()))):
        threading.Thread(target=work, name=THREAD, daemon=True).start()


def wait_for_tries(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in _threads():
        thread.join(max(0, deadline - time.monotonic()))


def _threads() -> list[threading.Thread]:
    return [thread for thread in threading.enumerate() if thread.name == THREAD and thread.is_alive()]


def work_on_tries(should_yield: Signal = never, should_abort: Signal = never) -> None:
    """Until none waits. On `should_yield` it starts no more calls, and on `should_abort` it drops those in flight."""
    while not should_yield():
        with writing():
            waiting = Try.objects.filter(status__in=OPEN, lease=None).select_related("playground__original__program")
            if (held := waiting.order_by("id").first()) is None:
                return
            lease = leases.take(None)
            Try.objects.filter(pk=held.pk).update(lease=lease, status=State.RUNNING)
            held.playground.touch()
        state, reason = State.QUEUED, ""
        try:
            if halt := _Pass(held, lease, should_yield, should_abort).run():
                state, reason = State.PAUSED, halt
        except (Refused, Unavailable) as fault:
            state, reason = State.PAUSED, str(fault)
        except (leases.LeaseLost, TurnLost):
            continue
        except Exception as fault:
            state, reason = State.FAILED, crash_reason(fault)
            raise
        finally:
            with suppress(DatabaseError), writing():
                _conclude(lease, state, reason)


def owed(attempt: Try) -> list[TryResult]:
    """The results that are still to be made or judged."""
    rows = attempt.results.filter(case__removed=False).select_related("case").order_by("case")
    return [row for row in rows if not row.is_whole(attempt.gauges)]


@requires_writing
def _conclude(lease: Lease, state: State, reason: str) -> None:
    """Cases and gauges may have been added meanwhile, which leaves the try queued."""
    for held in Try.objects.filter(lease=lease):
        if not owed(held):
            held.status, held.reason = State.FINISHED, ""
        elif held.status in OPEN:
            held.status, held.reason = state, storable(reason)
        held.save(update_fields=["status", "reason"])
        held.playground.touch()
    leases.release(lease)


class _Job(Job):
    """`slot_id` is its result's id."""

    @property
    def subject(self) -> None:
        """No reading depends on whose fault a refusal is, so it is never held in doubt: it is shown at once."""


class _Resources(Resources):
    def open(self, held: Try) -> Work:
        by_id = GaugeVersion.objects.in_bulk(held.gauges)
        self._versions = [by_id[id] for id in held.gauges]
        version = unsaved_version(held.playground.original.program, held.declaration, self.runtime.config)
        return self.for_pass(Evaluation(program_version=version, spend_cap=held.playground.spend_cap), 1)

    def for_judging(self, evaluation: Evaluation) -> Work:
        return Work(self._open_steps(self._versions, forgiving=False))


class _Pass:
    """Has a pipeline work on all that one try owes, and stores each result as it arrives."""

    def __init__(self, held: Try, lease: Lease, should_yield: Signal, should_abort: Signal) -> None:
        self.held, self.lease, self.should_yield, self.should_abort = held, lease, should_yield, should_abort
        self._checked = 0.0
        self._jobs = [_job(row, held.gauges) for row in owed(held)]

    def run(self) -> str | None:
        """Returns the reason to pause, if there is one."""
        self.resources, self.pipeline = _Resources(None), Pipeline()
        self._shares = Shares(self.lease, self.resources, self.pipeline)
        try:
            work = self.resources.open(self.held)
            self._refresh()
            self.pipeline.submit([(job, work) for job in self._jobs])
            self._loop()
        finally:
            self.pipeline.close(self.resources.closers)
        halt, playground = self.pipeline.report().halt, self.held.playground
        if halt and playground.spend_cap is not None and playground.counted_spend >= playground.spend_cap:
            return f"The spend cap of {dollars(playground.spend_cap)} is reached. Raise it, and run again."
        return None if halt == LET_GO else halt

    def _loop(self) -> None:
        pipeline = self.pipeline
        while True:
            pipeline.attention.clear()
            # Read before storing, so that an idle pipeline has no results left.
            report = pipeline.report()
            if is_aborted := bool(report.crash or self.should_abort()):
                pipeline.abort()
            self._store(left=len(self._jobs) - report.ended)
            if report.crash:
                raise report.crash
            if is_aborted or report.ended == len(self._jobs):
                return
            pipeline.attention.wait(TICK)

    def _store(self, left: int) -> None:
        results, release = self.pipeline.collect()
        if results or time.monotonic() - self._checked >= CHECK_EVERY:
            with writing():
                leases.renew(self.lease)
                _store(results, self.held.playground)
                shares = self._shares.take(wanted=left)
            self._checked = time.monotonic()
            # The budget goes first: a new share or a release lets calls start.
            self._refresh()
            self._shares.apply(shares)
        release()

    def _refresh(self) -> None:
        now = Try.objects.filter(pk=self.held.pk).select_related("playground").first()
        if now:
            self.held.playground = playground = now.playground
            cap = playground.spend_cap
            self.pipeline.set_budget(None if cap is None else Budget(cap, playground.counted_spend))
        if now is None or now.status not in OPEN or self.should_yield():
            self.pipeline.halt(LET_GO)


def _job(row: TryResult, gauges: list[int]) -> Job:
    case = row.case
    record = Record(case.scenario, input=case.input, reference=case.reference, meta=case.meta)
    job = _Job(row.pk, 1, case.pk, None, retry=False, replaces=None, record=record, from_use=case.from_use)
    if row.outcome is not None:
        job.set_outcome(outcome_from_json(row.outcome))
    for place, version in enumerate(gauges, 1):
        if stored := row.judgments.get(str(version)):
            job.earlier[version] = Attempt(place, 1, judgment_from_json(stored))
    return job


@requires_writing
def _store(results: Results, playground: Playground) -> None:
    if not results:
        return
    rows = TryResult.objects.in_bulk([job.slot_id for job in (*results.ran, *(each[0] for each in results.judged))])
    # The rows are gone if the playground was deleted.
    for job in results.ran:
        if job.outcome and job.slot_id in rows:
            rows[job.slot_id].outcome = outcome_to_json(job.outcome)
    for job, version, _, judgment in results.judged:
        if job.slot_id in rows:
            rows[job.slot_id].judgments[str(version)] = judgment_to_json(judgment)
    for row in rows.values():
        row.save(update_fields=["outcome", "judgments"])
    Playground.objects.filter(pk=playground.pk).update(
        revision=F("revision") + 1,
        spent=F("spent") + sum(each.usd for _, each in results.charges),
        unknown_calls=F("unknown_calls") + sum(each.unknown for _, each in results.charges),
        assumed_spend=F("assumed_spend") + sum(each.assumed for _, each in results.charges),
    )
