"""Calling the caller's callable. It is answered for as a declared Python program is, by the same code."""

import asyncio
import contextvars
import importlib
import inspect
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from evalsite.child_process import ROOT
from evalsite.client import ClientError
from evalsite.client.steps import Trail, as_case, is_async

HOST = "_evalsite_host"
MOST_OUTPUT_BYTES, MOST_LOG = 64 * 2**20, 8000


def to_json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, default=_host("values").plain)


class Calls:
    """`answer` gets a call's id and its reply. `stop` gets what is no fault of one case, such as Ctrl-C."""

    answer: Callable[[int, str, list[dict[str, Any]]], None]
    stop: Callable[[BaseException], None]

    def __init__(self, program: Any, loop: asyncio.AbstractEventLoop | None) -> None:
        if not callable(program):
            if inspect.iscoroutine(program):
                program.close()
            problem = f"The program is a callable or a declared name, not a {type(program).__name__}."
            raise ClientError(f"{problem} Pass the function itself, without calling it.", field="program")
        if inspect.isgeneratorfunction(program) or inspect.isasyncgenfunction(program):
            raise ClientError("A generator has no one output. Pass a function that collects it.", field="program")
        # A DSPy module may define only its asynchronous half.
        is_half = hasattr(type(program), "aforward") and not hasattr(type(program), "forward")
        self._program, self._loop = program.acall if is_half else program, loop
        self._awaited: set[Future[None]] = set()
        self._signature: inspect.Signature | None = None
        with suppress(ValueError, TypeError):
            self._signature = inspect.signature(self._program, follow_wrapped=False)

    def misfit(self, inputs: list[Any]) -> str | None:
        """Why the callable can take none of these inputs. Each would be a program error."""
        faults = []
        for given in inputs if self._signature else ():
            assert self._signature
            args, kwargs = self._arguments(given)
            try:
                self._signature.bind(*args, **kwargs)
                return None
            except TypeError as fault:
                faults.append(
                    f"It takes ({', '.join(self._signature.parameters)}), and got ({', '.join(kwargs)}): {fault}"
                )
        return faults[0] if faults else None

    def begin(self, id: int, given: Any, *, alone: bool) -> None:
        """A sync callable that runs `alone` stays on the caller's thread, with its connections and its debugger.

        Beside the caller's loop this is another thread, which Ctrl-C does not reach and which must stay free to stop.
        """
        context = contextvars.copy_context()
        if (alone and self._loop is None) or is_async(self._program):
            context.run(self._call, id, given)
        else:
            # A daemon, so that a call that hangs does not keep the process alive after Ctrl-C.
            threading.Thread(target=context.run, args=(self._call, id, given), daemon=True).start()

    def cancel(self) -> None:
        for awaited in list(self._awaited):
            awaited.cancel()

    def _arguments(self, given: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """An input that is no object is stored as {"input": …}, and goes to the first parameter whatever its name."""
        if not isinstance(given, dict):
            return (given,), {}
        parameters = self._signature.parameters if self._signature else {}
        first = next(iter(parameters.values()), None)
        is_nameless = first is None or first.kind == first.POSITIONAL_ONLY
        is_plain = "input" in given and "input" not in parameters and first and first.kind != first.VAR_KEYWORD
        return ((*given.values(),), {}) if len(given) == 1 and (is_nameless or is_plain) else ((), given)

    def _call(self, id: int, given: Any) -> None:
        args, kwargs = self._arguments(given)
        trail, started = Trail(), time.perf_counter()
        with as_case(trail):
            try:
                value = self._program(*args, **kwargs)
            except BaseException as fault:
                return self._failed(id, fault, started, trail)
            if inspect.isawaitable(value):
                work = self._await(id, value, time.perf_counter() - started, trail)
                awaited = asyncio.run_coroutine_threadsafe(work, self._loop or _own_loop(os.getpid()))
                self._awaited.add(awaited)
                return awaited.add_done_callback(self._awaited.discard)
        return self._reply(id, {"value": value}, started, trail)

    async def _await(self, id: int, awaitable: Awaitable[Any], seconds_so_far: float, trail: Trail) -> None:
        started = time.perf_counter() - seconds_so_far
        try:
            value = await awaitable
        except BaseException as fault:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return self._failed(id, fault, started, trail)
        return self._reply(id, {"value": value}, started, trail)

    def _failed(self, id: int, fault: BaseException, started: float, trail: Trail) -> None:
        if not isinstance(fault, Exception | SystemExit | asyncio.CancelledError):
            return self.stop(fault)
        frames = fault.__traceback__ and fault.__traceback__.tb_next
        log = "".join(traceback.format_exception(type(fault), fault, frames))[-MOST_LOG:]
        reply = {"error": _host("values").summarize(fault), "log": log} | _host("outages").find(fault)
        return self._reply(id, reply, started, trail)

    def _reply(self, id: int, reply: dict[str, Any], started: float, trail: Trail) -> None:
        reply["ms"] = (time.perf_counter() - started) * 1000
        try:
            _host("libraries").describe(reply)
            self.answer(id, _host("values").encode(reply, MOST_OUTPUT_BYTES), trail.steps())
        except Exception as fault:
            # Left unanswered, the call would be waited for without end.
            self.stop(fault)


@cache
def _own_loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for every evaluation of a process, since a program's clients stay bound to the first."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="evalsite-loop", daemon=True).start()
    return loop


@cache
def _host(module: str) -> ModuleType:
    """A module of runs/programs/host, under a name that shadows none of the caller's."""
    if HOST not in sys.modules:
        package = ModuleType(HOST)
        package.__path__ = [str(ROOT / "runs" / "programs" / "host")]
        sys.modules[HOST] = package
    return importlib.import_module(f"{HOST}.{module}")
