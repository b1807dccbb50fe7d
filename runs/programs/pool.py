"""Runs a Python program's cases on its children."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from gauges.core import jsontext
from gauges.core.config import ProgramConfig
from gauges.core.errors import Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.secrets import Secrets
from runs.programs.child import Child, Children
from runs.programs.contract import Launch, Outcome
from runs.programs.processes import describe_exit, timed_out
from runs.programs.replies import Replies

# Cases that were sent cannot be called back, so a batch holds only a moment's work.
BATCH_SECONDS = 0.05
LARGEST_BATCH = 512


@dataclass(slots=True)
class _Call:
    line: bytes
    result: asyncio.Future[Outcome]


class Pool:
    """Each slot is a task that feeds one child. Slots are opened as calls wait, up to the concurrency."""

    def __init__(self, program: ProgramConfig, launch: Launch, interpreter: str) -> None:
        self._program = program
        self._launch = launch
        secrets = Secrets(launch.config)
        self._replies = Replies(program, launch.config, secrets)
        self._children = Children(program, launch, interpreter, secrets)
        self._waiting: deque[_Call] = deque()
        self._slots: set[asyncio.Task[None]] = set()
        self._idle: list[Child] = []

    async def run(self, input: JSON) -> Outcome:
        call = _Call(jsontext.dumps(input).encode() + b"\n", asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        if len(self._slots) < self._launch.concurrency:
            self._slots.add(asyncio.create_task(self._slot()))
        return await call.result

    async def close(self) -> None:
        _fail(self._waiting, Unavailable("The program was stopped."))
        slots = list(self._slots)
        for slot in slots:
            slot.cancel()
        await asyncio.gather(*slots, return_exceptions=True)
        idle, self._idle = self._idle, []
        await self._children.close(idle)

    async def _slot(self) -> None:
        sent: deque[_Call] = deque()
        try:
            while self._waiting:
                child = await self._take_child()
                if child and await self._feed(child, sent):
                    self._idle.append(child)
        except asyncio.CancelledError:
            _fail(sent, Unavailable("The program was stopped."))
            raise
        except Exception as fault:
            _fail(sent, fault)
            _fail(self._waiting, fault)
        finally:
            self._slots.discard(asyncio.current_task())

    async def _take_child(self) -> Child | None:
        while self._idle:
            if not (child := self._idle.pop()).gone:
                return child
            await self._children.end(child)
        return await self._children.start(wanted=lambda: bool(self._waiting))

    async def _feed(self, child: Child, sent: deque[_Call]) -> bool:
        """Run what waits. False if the child was lost on the way."""
        while self._waiting:
            while self._waiting and len(sent) < child.batch:
                if not (call := self._waiting.popleft()).result.done():
                    sent.append(call)
            count, started, paid = len(sent), time.monotonic(), False
            child.send(b"".join(call.line for call in sent))
            while sent:
                outcome, usable = await self._next_outcome(child)
                if not (result := sent.popleft().result).done():
                    result.set_result(outcome)
                if not usable:
                    # The child answers each case before it starts the next, so these have not been called.
                    self._waiting.extendleft(reversed(sent))
                    sent.clear()
                    return False
                paid = paid or outcome.usage is not None or bool(outcome.step_spend)
            # With several children, a batch would keep cases from those that are free.
            if paid or self._launch.concurrency > 1 or time.monotonic() - started > BATCH_SECONDS:
                child.batch = 1
            elif count == child.batch:
                child.batch = min(2 * count, LARGEST_BATCH)
        return True

    async def _next_outcome(self, child: Child) -> tuple[Outcome, bool]:
        """The running case's outcome, and whether the child can go on."""
        timeout, steps = self._program.timeout, ""
        try:
            if (line := await child.receive(timeout))[:1] == b'"':
                steps = jsontext.loads(line.decode())
                line = await child.receive(timeout)
            reply = self._replies.parse(line.decode())
        except TimeoutError:
            reply = {"overran": True, "ms": timeout * 1000}
        except EOFError:
            status, printed = await self._children.end(child)
            reply = {"error": f"The program's process {describe_exit(status)}.", "log": printed}
            return self._replies.outcome(reply, steps + child.last_steps, ended=False), False
        if "unavailable" in reply:
            await self._children.end(child)
            raise Unavailable(reply["unavailable"])
        if "overran" in reply:
            printed = (await self._children.end(child))[1]
            reply |= {"error": timed_out(timeout), "log": reply.get("log", "") + printed}
            return self._replies.outcome(reply, steps + child.last_steps, ended=False), False
        return self._replies.outcome(reply, steps, ended=True), True


def _fail(calls: deque[_Call], fault: Exception) -> None:
    while calls:
        if not (result := calls.popleft().result).done():
            result.set_exception(fault)
