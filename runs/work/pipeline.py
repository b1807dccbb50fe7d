"""Running and judging jobs on an event loop in a thread of its own, so that no call ever waits for the database.

`Pipeline` belongs to the drain's thread and `Runner` to the loop's. The drain hands values to the loop, where they
take effect in the order sent. The loop answers only through `Outbox`.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from runs.work.accounts import Budget
from runs.work.jobs import Job, Results
from runs.work.runner import Outbox, PipelineState, Runner, Work


class Pipeline:
    """Starts the loop, gives it jobs and collects their results. Only the thread that made it may use it.

    The loop fills in a job before it hands it back. It sets `attention` when the drain should look at once.
    """

    def __init__(self) -> None:
        self.attention = threading.Event()
        self._budget: Budget | None = None
        self._low_water = 0
        self._outbox = Outbox()
        self._runner = Runner(self._outbox, self.attention)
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

    def probe(self, who: str, job: Job | None, work: Work) -> None:
        """Settle a meter's doubts by a job whose call succeeded, if there is one. It ends like a submitted job."""
        self.finish(partial(self._runner.probe, who, job, work))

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
