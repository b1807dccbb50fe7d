"""Running and judging jobs on an event loop in a thread of its own, so that no call ever waits for the database.

`Pipeline` belongs to the drain's thread and `_Runner` to the loop's. The drain hands values to the loop, where they
take effect in the order sent. The loop answers only through `_Outbox`.
"""

import asyncio
import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from gauges.core.decision import Judgment, Status, judge_error
from gauges.core.errors import Unavailable
from gauges.core.judges.contract import JudgeFunction
from gauges.core.providers.limit import Limit
from gauges.core.record import MissingPath, Record
from gauges.core.wording import dollars
from runs.evidence.scoring import GaugeRules
from runs.programs.contract import Outcome
from runs.programs.launch import Pass
from runs.work.jobs import Attempt, Job, Results

T = TypeVar("T", Outcome, Judgment)
UNLIMITED = nullcontext()
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Meter:
    """Says which limits apply to the calls of one program or gauge: its provider's concurrency, and the spend cap.

    Under a spend cap a `costly` call keeps its place until its spend is stored, so the cap is overshot by no more
    than the calls in flight. A program that declares no price is held likewise if it `has_spent`, or once it does.
    """

    who: str
    provider: str | None = None
    costly: bool = False
    has_spent: bool = False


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


class Budget(NamedTuple):
    """An evaluation's spend cap, and the spend that is stored so far."""

    cap: float
    spent: float


class PipelineState(NamedTuple):
    """The loop's state. The results of the jobs that have `ended` can be collected.

    `halt` is the reason why no new call starts. Calls `in_flight`, by provider, are counted when one ends and when
    the shares change, so the true number is at most the greater of this one and the share.
    """

    ended: int
    halt: str | None
    crash: BaseException | None
    in_flight: Mapping[str, int]


class _Halted(Exception):
    """No new call may start. The job's slot stays open."""


class Pipeline:
    """Starts the loop, gives it jobs and collects their results. Only the thread that made it may use it.

    The loop fills in a job before it hands it back. It sets `attention` when the drain should look at once.
    """

    def __init__(self) -> None:
        self.attention = threading.Event()
        self._budget: Budget | None = None
        self._low_water = 0
        self._outbox = _Outbox()
        self._runner = _Runner(self._outbox, self.attention)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="pipeline", daemon=True)
        self._thread.start()

    def submit(self, jobs: Sequence[tuple[Job, Work]]) -> None:
        self._loop.call_soon_threadsafe(self._runner.start, tuple(jobs))

    def set_budget(self, budget: Budget | None) -> None:
        if budget != self._budget:
            self._budget = budget
            self._loop.call_soon_threadsafe(self._runner.set_budget, budget)

    def set_low_water(self, jobs: int) -> None:
        """Ask for `attention` when this many jobs are left."""
        if jobs != self._low_water:
            self._low_water = jobs
            self._loop.call_soon_threadsafe(self._runner.set_low_water, jobs)

    def set_shares(self, shares: Mapping[str, int]) -> None:
        """Allow this many calls at once to each provider. It waits, so that no later report predates the change."""
        self.finish(partial(self._runner.set_shares, tuple(shares.items())))

    def halt(self, reason: str) -> None:
        """Start no more metered calls."""
        self._loop.call_soon_threadsafe(self._runner.halt, reason)

    def report(self) -> PipelineState:
        return self._outbox.report()

    def collect(self) -> tuple[Results, Callable[[], object]]:
        """The new results, and a function to call once they are stored and the budget is set afresh."""
        results, waiting = self._outbox.take()
        return results, lambda: waiting and self._loop.call_soon_threadsafe(self._runner.release, waiting)

    def finish(self, action: Callable[[], Awaitable[object]]) -> None:
        """Do something on the loop, and wait for it."""

        async def act() -> None:
            await action()

        asyncio.run_coroutine_threadsafe(act(), self._loop).result()

    def abort(self) -> None:
        """Drop the calls in flight. Finished results can still be collected."""
        self.finish(self._runner.cancel)

    def close(self, closers: Sequence[Callable[[], Awaitable[None]]]) -> None:
        self.abort()
        self.finish(lambda: asyncio.gather(*(close() for close in closers), return_exceptions=True))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class _Outbox:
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


class _Runner:
    """Runs and judges jobs within the budget and the providers' shares. Only the loop's thread may use it."""

    def __init__(self, outbox: _Outbox, attention: threading.Event) -> None:
        self._outbox, self._attention = outbox, attention
        self._budget: Budget | None = None
        self._low_water = self._ended = 0
        self._halt: str | None = None
        self._crash: BaseException | None = None
        # A provider admits no call until the drain has a share of it.
        self._limits: defaultdict[str, Limit] = defaultdict(lambda: Limit(0))
        self._spenders: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, jobs: Sequence[tuple[Job, Work]]) -> None:
        for job, work in jobs:
            task = asyncio.create_task(self._work(job, work))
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
        self._publish()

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
        self._outbox.publish(PipelineState(self._ended, self._halt, self._crash, in_flight))

    def _end(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        fault = None if task.cancelled() else task.exception()
        if isinstance(fault, Unavailable):
            self.halt(str(fault))
        elif fault and not isinstance(fault, _Halted):
            self._crash = fault
        self._ended += 1
        self._publish()
        if len(self._tasks) in (self._low_water, 0) or fault:
            self._attention.set()

    async def _work(self, job: Job, work: Work) -> None:
        if job.outcome is None:
            await self._run(job, work)
        judgments: dict[str, Judgment] = {}
        made: dict[str, float] = {}
        for step in work.steps:
            last = job.earlier.get(step.version_id)
            if last and _stands(last, job.retry, [made.get(name, 0) for name in step.scorer.spec.inputs]):
                judgments[step.name], made[step.name] = last.judgment, last.id
            else:
                judgments[step.name] = await self._judge(job, step, last.number + 1 if last else 1, judgments)
                made[step.name] = math.inf
        self._outbox.add_done(job)

    async def _run(self, job: Job, work: Work) -> None:
        program = work.program
        assert program is not None, "a slot without a run belongs to an evaluation of a program"

        def keep(outcome: Outcome) -> None:
            job.outcome, job.started = outcome, time.time() - (outcome.latency_ms or 0) / 1000
            job.record.output, job.record.facts = outcome.output, outcome.facts
            job.record.status = "completed" if outcome.error is None else "failed"
            self._outbox.add_run(job)

        async with work.places:
            await self._metered(work.meter, lambda: program.run(job.record), keep)

    async def _judge(self, job: Job, step: Step, attempt: int, earlier: dict[str, Judgment]) -> Judgment:
        outcome = job.outcome
        assert outcome is not None

        async def judge(record: Record) -> Judgment:
            try:
                return await step.judge(record)
            except (Unavailable, MissingPath):
                raise
            except Exception as fault:
                # One odd output must not keep every run behind it from being judged.
                subject = f"case {job.record.scenario}" if job.case_id else f"run {job.run_id}"
                log.exception("Gauge %s could not judge %s", step.name, subject)
                return judge_error(f"evalsite could not judge this run: {type(fault).__name__}: {fault}")

        def keep(judgment: Judgment) -> None:
            self._outbox.add_judgment(job, step.version_id, attempt, judgment)

        return await self._metered(
            step.meter,
            lambda: step.scorer.score(judge, job.record, outcome, from_use=job.from_use, earlier=earlier),
            keep,
        )

    async def _metered(self, meter: Meter | None, call: Callable[[], Awaitable[T]], keep: Callable[[T], None]) -> T:
        if meter is None:
            keep(result := await call())
            return result
        try:
            async with UNLIMITED if meter.provider is None else self._limits[meter.provider]:
                return await self._within_budget(meter, call, keep)
        finally:
            self._publish()

    async def _within_budget(self, meter: Meter, call: Callable[[], Awaitable[T]], keep: Callable[[T], None]) -> T:
        if self._budget and self._spends(meter) and self._budget.spent >= self._budget.cap:
            self.halt(f"The spend cap of {dollars(self._budget.cap)} is reached. Resume with a higher one.")
        if self._halt:
            raise _Halted
        try:
            keep(result := await call())
        except Unavailable as fault:
            self.halt(str(fault))
            raise
        if self._budget:
            if reason := _unknown_spend(meter, result):
                self.halt(reason)
            if result.spend:
                self._spenders.add(meter.who)
            if self._spends(meter):
                await self._stored()
        return result

    def _spends(self, meter: Meter) -> bool:
        return meter.costly or meter.has_spent or meter.who in self._spenders

    async def _stored(self) -> None:
        stored = asyncio.get_running_loop().create_future()
        self._outbox.add_waiting(stored)
        self._attention.set()
        await stored


def _stands(last: Attempt, retrying: bool, inputs_made: Sequence[float]) -> bool:
    """A judgment is made again if an input was judged after it, or if it erred and a retry is asked for."""
    return max(inputs_made, default=0) < last.id and not (retrying and last.judgment.status == Status.JUDGE_ERROR)


def _unknown_spend(meter: Meter, result: Outcome | Judgment) -> str | None:
    """The reason to pause if this call's cost is unknown, so that a cap cannot be kept."""
    if result.spend is not None:
        return None
    if isinstance(result, Outcome):
        model, answered = result.model, result.error is None
    else:
        model, answered = result.evidence.get("model"), result.status == Status.SCORED and "reply" in result.evidence
    if result.usage and result.usage.input_tokens is not None and result.usage.output_tokens is not None:
        return f"{meter.who} called {model or 'a model'}, which has no price, so the spend cap cannot be kept."
    if meter.costly and answered:
        return f"{meter.who} reported no token usage, so the spend cap cannot be kept."
    return None
