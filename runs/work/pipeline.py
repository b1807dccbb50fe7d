"""Running and judging jobs on an event loop in a thread of its own, so that no call ever waits for the database."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from gauges.core.decision import Judgment, Status, judge_error
from gauges.core.errors import Unavailable
from gauges.core.providers.limit import Limit
from gauges.core.record import MissingPath, Record
from runs.evidence.scoring import Judging, Scorer
from runs.programs.contract import Outcome
from runs.programs.launching import Pass
from runs.work.jobs import Attempt, Job, Results

T = TypeVar("T", Outcome, Judgment)
UNLIMITED = nullcontext()
log = logging.getLogger(__name__)


@dataclass
class Meter:
    """What stands between work and a model. `gate` is this process's share of the provider's concurrency.

    Under a spend cap a `costly` call keeps its place until its spend is stored, so the cap is overshot by no more
    than the calls in flight. A program that declares no price is held likewise once it `has_spent`.
    """

    who: str
    gate: Limit | None = None
    costly: bool = False
    has_spent: bool = False


@dataclass(frozen=True)
class Step:
    version_id: int
    name: str
    scorer: Scorer
    judge: Judging
    meter: Meter | None = None


@dataclass(frozen=True)
class Work:
    """What to do for a job: run the program unless it has run, then each gauge after its inputs."""

    steps: Sequence[Step]
    program: Pass | None = None
    meter: Meter | None = None
    places: AbstractAsyncContextManager[Any] = UNLIMITED


class _Halted(Exception):
    """No new call may start. The job's slot stays open."""


class Pipeline:
    """The thread that made it submits jobs and collects results; `attention` tells it not to wait for its next tick."""

    def __init__(self) -> None:
        self.attention = threading.Event()
        self.low_water = 0
        self.cap: float | None = None
        self.spent = 0.0
        self.halt: str | None = None
        self.crash: BaseException | None = None
        self._submitted = self._ended = 0
        self._results = Results()
        self._waiting: list[asyncio.Future[None]] = []
        self._lock = threading.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="pipeline", daemon=True)
        self._thread.start()

    @property
    def active(self) -> int:
        return self._submitted - self._ended

    def submit(self, jobs: Sequence[tuple[Job, Work]]) -> None:
        self._submitted += len(jobs)
        self._loop.call_soon_threadsafe(self._start, jobs)

    def collect(self) -> tuple[Results, Callable[[], object]]:
        """What has finished, and a function to call once that is stored and `spent` is fresh."""
        with self._lock:
            results, waiting = self._results, self._waiting
            self._results, self._waiting = Results(), []

        def let_go() -> None:
            for stored in waiting:
                if not stored.done():
                    stored.set_result(None)

        return results, lambda: waiting and self._loop.call_soon_threadsafe(let_go)

    def resize(self, gates: Mapping[Limit, int]) -> None:
        async def resize() -> None:
            for gate, size in gates.items():
                gate.resize(size)

        if any(gate.size != size for gate, size in gates.items()):
            self.finish(resize)

    def finish(self, action: Callable[[], Awaitable[object]]) -> None:
        """Do something on the loop, and wait for it."""

        async def act() -> None:
            await action()

        asyncio.run_coroutine_threadsafe(act(), self._loop).result()

    def abort(self) -> None:
        """Drop the calls in flight. What has finished can still be collected."""

        async def cancel() -> None:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        self.finish(cancel)

    def close(self, closers: Sequence[Callable[[], Awaitable[None]]]) -> None:
        self.abort()
        self.finish(lambda: asyncio.gather(*(close() for close in closers), return_exceptions=True))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _start(self, jobs: Sequence[tuple[Job, Work]]) -> None:
        for job, work in jobs:
            task = self._loop.create_task(self._work(job, work))
            self._tasks.add(task)
            task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        fault = None if task.cancelled() else task.exception()
        if isinstance(fault, Unavailable):
            self.halt = self.halt or str(fault)
        elif fault and not isinstance(fault, _Halted):
            self.crash = fault
        self._ended += 1
        if self.active in (self.low_water, 0) or fault:
            self.attention.set()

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
        with self._lock:
            self._results.done.append(job)

    async def _run(self, job: Job, work: Work) -> None:
        program = work.program
        assert program is not None, "a slot without a run belongs to an evaluation of a program"

        def keep(outcome: Outcome) -> None:
            job.outcome, job.started = outcome, time.time() - (outcome.latency_ms or 0) / 1000
            job.record.output, job.record.facts = outcome.output, outcome.facts
            job.record.status = "completed" if outcome.error is None else "failed"
            with self._lock:
                self._results.ran.append(job)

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
                log.exception("Gauge %s could not judge run %s", step.name, job.run_id)
                return judge_error(f"evalsite could not judge this run: {type(fault).__name__}: {fault}")

        def keep(judgment: Judgment) -> None:
            with self._lock:
                self._results.judged.append((job, step.version_id, attempt, judgment))

        return await self._metered(
            step.meter,
            lambda: step.scorer.score(judge, job.record, outcome, from_use=job.from_use, earlier=earlier),
            keep,
        )

    async def _metered(self, meter: Meter | None, call: Callable[[], Awaitable[T]], keep: Callable[[T], None]) -> T:
        if meter is None:
            keep(result := await call())
            return result
        async with meter.gate or UNLIMITED:
            if (meter.costly or meter.has_spent) and self.cap is not None and self.spent >= self.cap:
                self.halt = self.halt or f"The spend cap of ${self.cap:g} is reached. Resume with a higher one."
            if self.halt:
                raise _Halted
            try:
                keep(result := await call())
            except Unavailable as fault:
                self.halt = self.halt or str(fault)
                raise
            if self.cap is not None:
                self.halt = self.halt or _unknown_spend(meter, result)
                meter.has_spent = meter.has_spent or bool(result.spend)
                if meter.costly or meter.has_spent:
                    await self._stored()
            return result

    async def _stored(self) -> None:
        stored = self._loop.create_future()
        with self._lock:
            self._waiting.append(stored)
        self.attention.set()
        await stored


def _stands(last: Attempt, retrying: bool, inputs_made: Sequence[float]) -> bool:
    """A judgment is made again if an input was judged after it, or if it erred and a retry is asked for."""
    return max(inputs_made, default=0) < last.id and not (retrying and last.judgment.status == Status.JUDGE_ERROR)


def _unknown_spend(meter: Meter, result: Outcome | Judgment) -> str | None:
    """Why a cap cannot be kept after this call, if it cannot."""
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
