"""The event loop's side of a pipeline: it runs and judges jobs, and leaves the results in an outbox."""

import asyncio
import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from gauges.core.decision import Judgment, Status, judge_error
from gauges.core.errors import Unavailable
from gauges.core.judges.contract import JudgeFunction
from gauges.core.providers.bill import Bill, new_bill
from gauges.core.providers.limit import Limit
from gauges.core.wording import dollars
from runs.evidence.scoring import GaugeRules
from runs.programs.contract import Outcome
from runs.programs.launch import Pass
from runs.work.accounts import UNSEEN, Account, Budget, Meter
from runs.work.doubts import Doubts, Verdict
from runs.work.jobs import Attempt, Charge, Job, Results

T = TypeVar("T", Outcome, Judgment)
UNLIMITED = nullcontext()
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """One gauge version, ready to judge."""

    version_id: int
    name: str
    scorer: GaugeRules
    judge: JudgeFunction
    meter: Meter | None = None


@dataclass(frozen=True)
class Work:
    """The program and the gauges for a job. The program runs unless it has run, then each gauge after its inputs."""

    steps: Sequence[Step]
    program: Pass | None = None
    meter: Meter | None = None
    places: AbstractAsyncContextManager[Any] = UNLIMITED


class PipelineState(NamedTuple):
    """The loop's state. The jobs that have `ended` can be collected. Those `in_doubt` wait for more calls.

    They are of the `doubting` meters. Those that are `stuck` make no more calls until they get a probe.

    `halt` is the reason why no new call starts. Calls `in_flight`, by provider, are counted when one ends and when
    the shares change, so the true number is at most the greater of this one and the share. `refused` counts the
    inputs whose refusals are the reason to halt.
    """

    ended: int
    halt: str | None
    crash: BaseException | None
    in_flight: Mapping[str, int]
    in_doubt: int = 0
    doubting: Sequence[str] = ()
    stuck: Sequence[str] = ()
    refused: int = 0


class _Halted(Exception):
    """No new call may start. The job's slot stays open."""


class Outbox:
    """Holds the loop's results and its latest report for the drain, under a lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._report = PipelineState(0, None, None, {})
        self._results = Results()
        self._waiting: list[asyncio.Future[None]] = []

    def add_run(self, job: Job) -> None:
        with self._lock:
            self._results.ran.append(job)

    def add_judgment(self, job: Job, version_id: int, attempt: int, judgment: Judgment) -> None:
        with self._lock:
            self._results.judged.append((job, version_id, attempt, judgment))

    def add_done(self, job: Job) -> None:
        with self._lock:
            self._results.done.append(job)

    def add_charge(self, job: Job, charge: Charge) -> None:
        with self._lock:
            self._results.charges.append((job, charge))

    def add_warning(self, job: Job, who: str, text: str) -> None:
        with self._lock:
            self._results.warnings.append((job, who, text))

    def add_waiting(self, stored: asyncio.Future[None]) -> None:
        with self._lock:
            self._waiting.append(stored)

    def publish(self, report: PipelineState) -> None:
        with self._lock:
            self._report = report

    def report(self) -> PipelineState:
        with self._lock:
            return self._report

    def take(self) -> tuple[Results, Sequence[asyncio.Future[None]]]:
        """The results, and the calls that wait for them to be stored."""
        with self._lock:
            taken = self._results, tuple(self._waiting)
            self._results, self._waiting = Results(), []
        return taken


class Runner:
    """Runs and judges jobs within the budget and the providers' shares. Only the loop's thread may use it."""

    def __init__(self, outbox: Outbox, attention: threading.Event) -> None:
        self._outbox, self._attention = outbox, attention
        self._budget: Budget | None = None
        self._low_water = self._ended = self._published = 0
        self._halt: str | None = None
        self._crash: BaseException | None = None
        # A provider admits no call until the drain has a share of it.
        self._limits: defaultdict[str, Limit] = defaultdict(lambda: Limit(0))
        self._accounts: dict[str, Account] = {}
        self._doubts: dict[str, Doubts] = {}
        self._refused = 0
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, jobs: Sequence[tuple[Job, Work]]) -> None:
        for job, work in jobs:
            self._start(self._work(job, work))

    async def probe(self, who: str, job: Job | None, work: Work) -> None:
        self._doubts[who].begin_probe()
        self._start(self._probe(who, job, work))
        self._publish()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._end)

    def set_budget(self, budget: Budget | None) -> None:
        self._budget = budget

    def set_low_water(self, jobs: int) -> None:
        self._low_water = jobs

    async def set_shares(self, shares: Sequence[tuple[str, int]]) -> None:
        for provider, size in shares:
            self._limits[provider].resize(size)
        self._publish()

    def halt(self, reason: str) -> None:
        self._halt = self._halt or reason
        for doubts in self._doubts.values():
            doubts.drop()
        self._publish()

    def _halt_for_refusals(self, meter: Meter, reason: str, inputs: int) -> None:
        self._refused = max(self._refused, inputs)
        self.halt(meter.stopped_by(reason))

    def release(self, waiting: Sequence[asyncio.Future[None]]) -> None:
        for stored in waiting:
            if not stored.done():
                stored.set_result(None)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _publish(self) -> None:
        in_flight = {provider: limit.in_flight for provider, limit in self._limits.items()}
        doubting = {who: doubts for who, doubts in self._doubts.items() if doubts.count}
        stuck = tuple(who for who, doubts in doubting.items() if doubts.is_stuck)
        held = sum(doubts.count for doubts in doubting.values()), tuple(doubting), stuck, self._refused
        self._published = self._ended
        self._outbox.publish(PipelineState(self._ended, self._halt, self._crash, in_flight, *held))

    def _end(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        fault = None if task.cancelled() else task.exception()
        if isinstance(fault, Unavailable):
            self.halt(str(fault))
        elif fault and not isinstance(fault, _Halted):
            self._crash = fault
        self._ended += 1
        if len(self._tasks) in (self._low_water, 0) or fault:
            self._publish()
            self._attention.set()
        elif self._ended == self._published + 1:
            # Once for all the jobs that end in this turn of the loop.
            task.get_loop().call_soon(self._publish)

    async def _work(self, job: Job, work: Work) -> None:
        if job.outcome is None:
            await self._run(job, work)
        judgments: dict[str, Judgment] = {}
        made: dict[str, float] = {}
        for step in work.steps:
            last = job.earlier.get(step.version_id)
            if last and (job.record.is_expired or _stands(last, job.retry, step, made)):
                judgments[step.name], made[step.name] = last.judgment, last.id
                continue
            attempt = last.number + 1 if last else 1
            if step.meter:
                score = partial(_score, job, step, judgments)
                keep = partial(self._outbox.add_judgment, job, step.version_id, attempt)
                call = _Call(step.meter, job, job.subject, score, keep, last.judgment.reason if last else None)
                judgment = await self._metered(call)
            else:
                judgment = await _score(job, step, judgments)
                self._outbox.add_judgment(job, step.version_id, attempt, judgment)
            judgments[step.name], made[step.name] = judgment, math.inf
        self._outbox.add_done(job)

    async def _probe(self, who: str, job: Job | None, work: Work) -> None:
        """Make the job's call to this meter again, only to see whether it gets through."""
        doubts = self._doubts[who]
        doubts.blame_a_loner()
        if job and job.outcome and doubts.count:
            record, outcome = job.record, job.outcome
            if work.program and work.meter and work.meter.who == who:
                await self._metered(_Call(work.meter, job, None, partial(work.program.run, record)), work.places)
            earlier = {step.name: last.judgment for step in work.steps if (last := job.earlier.get(step.version_id))}
            for step in work.steps:
                if step.meter and step.meter.who == who:
                    score = partial(step.scorer.score, step.judge, record, outcome, from_use=False, earlier=earlier)
                    await self._metered(_Call(step.meter, job, None, score))
        doubts.conclude(was_probed=job is not None)

    async def _run(self, job: Job, work: Work) -> None:
        program = work.program
        assert program is not None, "a slot without a run belongs to an evaluation of a program"

        def keep(outcome: Outcome) -> None:
            job.set_outcome(outcome)
            job.started = time.time() - (outcome.latency_ms or 0) / 1000
            self._outbox.add_run(job)

        if work.meter:
            call = _Call(work.meter, job, job.subject, lambda: program.run(job.record), keep, job.failed_with)
            await self._metered(call, work.places)
            return
        outcome = await program.run(job.record)
        if outcome.spend and not program.replays:
            self._outbox.add_charge(job, Charge(True, outcome.spend))
        keep(outcome)

    async def _metered(self, call: "_Call[T]", places: AbstractAsyncContextManager[Any] = UNLIMITED) -> T:
        """A refused call gives up its place, and its result is kept only if other calls put the blame on its input."""
        meter, again = call.meter, False
        if meter.who not in self._doubts:
            self._accounts[meter.who] = Account(meter)
            self._doubts[meter.who] = Doubts(meter.refused_before, partial(self._halt_for_refusals, meter))
        gate = self._doubts[meter.who].open if call.subject else None
        while True:
            if gate:
                await gate.wait()
            try:
                async with places, UNLIMITED if meter.provider is None else self._limits[meter.provider]:
                    # It must not wait at the gate with a place that the probe needs.
                    if gate and not gate.is_set():
                        continue
                    result, doubt = await self._within_budget(call, again)
            finally:
                self._publish()
            if doubt is None:
                return result
            self._attention.set()
            if (verdict := await doubt) == "unknown":
                raise _Halted
            if not (again := verdict == "again"):
                call.keep(result)
                return result

    async def _within_budget(self, call: "_Call[T]", again: bool) -> tuple[T, "asyncio.Future[Verdict] | None"]:
        account, doubts = self._accounts[call.meter.who], self._doubts[call.meter.who]
        if self._budget and account.spends and self._budget.spent >= self._budget.cap:
            self.halt(f"The spend cap of {dollars(self._budget.cap)} is reached. Resume with a higher one.")
        if self._halt:
            raise _Halted
        error = None
        with doubts.calling() as began, new_bill() as bill:
            try:
                with account.calling():
                    result = await call.make()
                error = result.error if isinstance(result, Outcome) else result.reason
            except Unavailable as fault:
                self.halt(call.meter.stopped_by(str(fault)))
                raise
            finally:
                self._charge(call.job, account, bill)
            doubt = doubts.note(bill, began, call.subject, error or "", failed_with=call.failed_with, again=again)
        if doubt is None:
            call.keep(result)
        elif self._halt:
            doubts.drop()
        if self._budget and account.unestimated and (reason := await account.cannot_estimate()):
            self.halt(reason)
        if self._budget and account.spends:
            await self._stored()
        return result, doubt

    def _charge(self, job: Job, account: Account, bill: Bill) -> None:
        if charge := account.enter(bill):
            self._outbox.add_charge(job, charge)
        if account.is_unseen and self._budget:
            self._outbox.add_warning(job, account.meter.who, UNSEEN)
        if bill.warning:
            self._outbox.add_warning(job, account.meter.who, bill.warning)

    async def _stored(self) -> None:
        stored = asyncio.get_running_loop().create_future()
        self._outbox.add_waiting(stored)
        self._attention.set()
        await stored


@dataclass(frozen=True)
class _Call(Generic[T]):
    """A run or a judgment that may call a model. A probe has no `subject`. `failed_with` is its last error."""

    meter: Meter
    job: Job
    subject: int | None
    make: Callable[[], Awaitable[T]]
    keep: Callable[[T], None] = lambda _: None
    failed_with: str | None = None


async def _score(job: Job, step: Step, earlier: Mapping[str, Judgment]) -> Judgment:
    assert job.outcome is not None
    try:
        return await step.scorer.score(step.judge, job.record, job.outcome, from_use=job.from_use, earlier=earlier)
    except Unavailable:
        raise
    except Exception as fault:
        # One odd output must not keep every run behind it from being judged.
        subject = f"case {job.record.scenario}" if job.case_id else f"run {job.run_id}"
        log.exception("Gauge %s could not judge %s", step.name, subject)
        return judge_error(f"evalsite could not judge this run: {type(fault).__name__}: {fault}")


def _stands(last: Attempt, retrying: bool, step: Step, made: Mapping[str, float]) -> bool:
    """A judgment is made again if an input was judged after it, or if it erred and a retry is asked for."""
    is_newest = all(made.get(name, 0) < last.id for name in step.scorer.spec.inputs)
    return is_newest and not (retrying and last.judgment.status == Status.JUDGE_ERROR)
