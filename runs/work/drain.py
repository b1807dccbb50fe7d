"""A drain: one process claims slots, has them worked, and stores the results as they finish.

Workers and commands both work through here. A drain works on all the members of a set at once, with a lease on each.
"""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from django.db import DatabaseError

from gauges.core.errors import Refused, Unavailable
from gauges.database import large_cache, select, writing
from runs.models import Evaluation, State
from runs.models.evaluations import OPEN
from runs.work import jobs, leases
from runs.work.accounts import Budget
from runs.work.jobs import Job
from runs.work.pipeline import Pipeline
from runs.work.resources import Resources
from runs.work.runner import Work
from runs.work.shares import Shares
from runs.work.status import conclude, fail

TICK, CHECK_EVERY = 0.05, 0.25
# A drain holds about this many seconds of work: enough to keep calls going, little enough to leave some to others.
LOOKAHEAD, LARGEST_WINDOW = 0.5, 4000
CORES = os.cpu_count() or 1
DECISIVE_FIRST = (State.CANCELLED, State.FAILED, State.PAUSED, *OPEN, State.FINISHED)
WATCHED = ("status", "done", "spend_cap", "program_spend", "judge_spend", "unknown_calls", "assumed_spend")

Signal = Callable[[], bool]


def never() -> bool:
    return False


def drain_evaluation(
    evaluation_id: int,
    *,
    attending: bool = False,
    should_yield: Signal = never,
    should_abort: Signal = never,
    progress: Callable[[Evaluation], None] | None = None,
) -> bool:
    """Work on an evaluation and its set until no slot is free. Returns True if it left some, to be taken up again.

    On `should_yield` it finishes what it holds; on `should_abort` it keeps what has finished and drops the rest.
    Only the command that is `attending` works on an attended evaluation.
    """
    with writing():
        if (named := Evaluation.objects.filter(pk=evaluation_id).first()) is None:
            return False
        workable = named.members.filter(status__in=OPEN, attended=attending)
        if not workable.update(status=State.RUNNING):
            return False
        members = list(workable.select_related("program_version__program", "dataset_version__dataset"))
        drain = _Drain(members, should_yield, should_abort, progress)
    try:
        with large_cache():
            halt = drain.run()
    except leases.LeaseLost:
        return True
    except Exception as fault:
        with suppress(DatabaseError):
            fail(evaluation_id, fault)
        raise
    conclude([each.pk for each in members], halt)
    return drain.left_some and not halt


def drain_live(*, from_run: int = 0, should_yield: Signal = never, should_abort: Signal = never) -> bool:
    """Score the live runs that wait, or those from one id on. Returns True if it left some."""
    drain = _Drain([], should_yield, should_abort, None, from_run)
    with suppress(leases.LeaseLost):
        if halt := drain.run():
            raise Unavailable(f"Live runs are stored, but cannot be scored. {halt}")
    return drain.left_some


class _Drain:
    """Claims slots, feeds them to a pipeline and stores the results, all in the caller's thread.

    Its `members` are one evaluation, those of a set, or none for live runs.
    """

    def __init__(
        self,
        members: Sequence[Evaluation],
        should_yield: Signal,
        should_abort: Signal,
        progress: Callable[[Evaluation], None] | None,
        from_run: int = 0,
    ) -> None:
        self.members, self.from_run = {each.pk: each for each in members}, from_run
        self.should_yield, self.should_abort, self.progress = should_yield, should_abort, progress
        self.leases = [leases.take(each) for each in members] or [leases.take(None)]
        self.left_some = False
        self._held: list[Job] = []
        self._passes: dict[int, Work] = {}
        self._status: str = State.RUNNING
        self._halt: str | None = None
        self._repeat = self._submitted = 0
        self._recent: deque[tuple[float, Counter[int | None]]] = deque()
        self._undone: Counter[int | None] = Counter()
        self._checked = self._renewed = self._starved = 0.0

    def run(self) -> str | None:
        """Returns the reason to pause, if there is one."""
        try:
            self.resources = Resources(self.leases[0].evaluation)
            self.pipeline = Pipeline()
            self._shares = Shares(self.leases[0], self.resources, self.pipeline)
            try:
                self._loop()
            finally:
                self._end_pass()
                self.pipeline.close(self.resources.closers)
            if (report := self.pipeline.report()).refused and self.members:
                with writing():
                    Evaluation.objects.filter(pk__in=self.members).update(refused=report.refused)
            return self._halt or report.halt
        except Refused as refusal:
            return str(refusal)
        finally:
            with suppress(DatabaseError), writing():
                for lease in self.leases:
                    leases.release(lease)

    def _loop(self) -> None:
        pipeline = self.pipeline
        self._refresh()
        while True:
            pipeline.attention.clear()
            # Read before storing, so that an idle pipeline has no results left.
            idle = pipeline.report().ended == self._submitted
            self._store()
            report = pipeline.report()
            if report.crash or self.should_abort() or self._status == State.CANCELLED:
                pipeline.abort()
                self._store()
                self.left_some = True
                if crash := pipeline.report().crash:
                    raise crash
                return
            active = self._submitted - report.ended - report.in_doubt
            if self._status not in OPEN and report.in_doubt:
                pipeline.halt("")
            # Calls in doubt need others after them, so a drain does not yield while it has any.
            if self._halt or report.halt or self._status not in OPEN or (self.left_some and not report.in_doubt):
                if idle:
                    return
            elif not self._feed(active, idle):
                if idle:
                    return
                # No later call will speak for those in doubt.
                if not self._halt:
                    self._probe(report.stuck if active else report.doubting)
            # A live run's judgments are free to make again, and each store holds up those who send more runs.
            pipeline.attention.wait(TICK if self.members else CHECK_EVERY)

    def _feed(self, active: int, idle: bool) -> bool:
        """Submit more jobs if few are `active`. Returns False if it submitted none."""
        pipeline, window, now = self.pipeline, self._window(), time.monotonic()
        pipeline.set_low_water((low_water := window // 2) * len(self.leases))
        if len(self.leases) > 1:
            # A set goes by the member that is furthest behind.
            active = min(active, max(max(self._undone.values(), default=0) - pipeline.report().in_doubt, 1))
        if not self._held and active <= low_water and (not active or now - self._starved > CHECK_EVERY):
            wanted = window - active
            self._held = jobs.claim(self.leases, wanted, from_run=self.from_run)
            self._starved = now if len(self._held) < wanted else 0.0
        if not self._held or (self._held[0].repeat != self._repeat and not idle):
            return False
        try:
            work = self._assign(self._held)
        except (Refused, Unavailable) as fault:
            self._halt = str(fault)
            pipeline.halt(self._halt)
            return False
        self._repeat, self._held = self._held[0].repeat, []
        if not all(self._shares.allowed.get(provider) for provider in self.resources.providers):
            self._checked = 0.0
            pipeline.attention.set()
        self._submitted += len(work)
        self._undone.update(job.evaluation_id for job, _ in work)
        pipeline.submit(work)
        return True

    def _probe(self, meters: Sequence[str]) -> None:
        for who in meters:
            assert self._passes, "live runs call no model"
            own = {id: work for id, work in self._passes.items() if work.meter and work.meter.who == who}
            work = next(iter((own or self._passes).values()))
            version = next((step.version_id for step in work.steps if step.meter and step.meter.who == who), None)
            # Whatever has succeeded since the last store may be all that there is to repeat.
            self._store()
            self._submitted += 1
            found = (jobs.succeeded(self.members[id], version) for id in own or self.members)
            self.pipeline.probe(who, next(filter(None, found), None), work)

    def _assign(self, held: list[Job]) -> list[tuple[Job, Work]]:
        if self.members:
            return [(job, self._work_for(job, self.members[job.evaluation_id or 0])) for job in held]
        work = {program: self.resources.for_live_runs(program) for program in {job.program for job in held}}
        return [(job, work[job.program]) for job in held]

    def _work_for(self, job: Job, evaluation: Evaluation) -> Work:
        if job.repeat != self._repeat:
            self._end_pass()
            self._repeat = job.repeat
        work = self._passes.get(evaluation.pk)
        if job.outcome is None and not (work and work.program):
            work = self._passes[evaluation.pk] = self.resources.for_pass(evaluation, job.repeat)
        elif work is None:
            work = self._passes[evaluation.pk] = self.resources.for_judging(evaluation)
        return work

    def _end_pass(self) -> None:
        for work in self._passes.values():
            if work.program:
                self.pipeline.abort()
                self.pipeline.finish(work.program.close)
        self._passes = {}

    def _window(self) -> int:
        """How many jobs to hold of each member. The slowest sets it, and no other gets further ahead than that."""
        while self._recent and self._recent[0][0] < time.monotonic() - LOOKAHEAD:
            self._recent.popleft()
        if self.members and not self._passes:
            return 1
        own = [work.program.concurrency for work in self._passes.values() if work.program] or [CORES]
        # A member with fewer repeats ends before the others, and is not slow.
        at_work: list[int | None] = [id for id, each in self.members.items() if each.done < each.total]
        slowest = min(sum(counts[id] for _, counts in self._recent) for id in at_work or [None])
        return max(2 * max([*own, *self._shares.allowed.values()]), min(slowest, LARGEST_WINDOW // len(self.leases)))

    def _store(self) -> None:
        results, release = self.pipeline.collect()
        now = time.monotonic()
        checking = now - self._checked >= CHECK_EVERY
        sharing = checking and bool(self.resources.providers)
        if results or sharing or now - self._renewed >= leases.LEASE_SECONDS / leases.RENEWALS_PER_LEASE:
            with writing():
                leases.renew(*self.leases)
                for lease in self.leases:
                    owner = lease.evaluation
                    if own := results.of(owner) if owner and len(self.leases) > 1 else results:
                        jobs.store(own, owner)
                shares = self._shares.take() if sharing else self._shares.allowed
            self._renewed = now
            self._recent.append((now, done := Counter(job.evaluation_id for job in results.done)))
            self._undone -= done
            # The budget goes first: a new share or a release lets calls start.
            self._refresh()
            self._shares.apply(shares)
        elif checking:
            self._refresh()
        release()
        if checking:
            self.left_some = self.left_some or (self._checked > 0 and self.should_yield())
            self._checked = now

    @cached_property
    def _watched_query(self) -> tuple[str, Sequence[object]]:
        return next(iter(self.members.values())).members.values_list("id", *WATCHED).query.sql_with_params()

    def _refresh(self) -> None:
        if (first := self.leases[0].evaluation) is None:
            return
        rows = {id: dict(zip(WATCHED, values, strict=True)) for id, *values in select(*self._watched_query)}
        if self.members.keys() - rows.keys():
            raise leases.LeaseLost
        for id, evaluation in self.members.items():
            vars(evaluation).update(rows[id])
            if self.progress:
                self.progress(evaluation)
        # Another drain may have finished one member before the others.
        statuses = {each.status for each in self.members.values()}
        self._status = next(state for state in DECISIVE_FIRST if state in statuses)
        spent = sum(row["program_spend"] + row["judge_spend"] + row["assumed_spend"] for row in rows.values())
        self.pipeline.set_budget(None if first.spend_cap is None else Budget(first.spend_cap, spent))
