"""The steps of a recorded function, or of a program that evalsite runs. No fault in here reaches the caller."""

import inspect
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, Token
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Literal, Self, TypeVar, cast, get_args

from evalsite.client.outbox import warn_once
from evalsite.client.snapshot import by_name, snapshot

Kind = Literal["model", "tool", "retrieval", "other"]
Function = TypeVar("Function", bound=Callable[..., Any])

KINDS = get_args(Kind)
MOST_STEPS, LONGEST_NAME = 10_000, 500
STEPS_FILE = "EVALSITE_STEPS"
UNFINISHED = "The run ended before this step did."


class Trail:
    """The steps of one live run, in the order in which they began."""

    def __init__(self) -> None:
        self._steps: list[dict[str, Any]] = []
        self._beyond = 0

    def add(self, step: dict[str, Any]) -> None:
        if len(self._steps) < MOST_STEPS:
            self._steps.append(step)
        else:
            self._beyond += 1

    def steps(self) -> list[dict[str, Any]]:
        kept = [step.copy() for step in self._steps[:]]
        if (count := len(kept) + self._beyond) > MOST_STEPS:
            kept[MOST_STEPS - 1 :] = [left_out(count - MOST_STEPS + 1, f"a run has at most {MOST_STEPS:,} steps")]
        ids = {step["id"] for step in kept}
        return [step if step.get("parent") in ids else step | {"parent": None} for step in kept]


def left_out(count: int, reason: str) -> dict[str, Any]:
    """A step that stands for those that a run cannot hold. It never ends, so the others' tokens make no total."""
    warn_once(f"A run was recorded without some of its steps: {reason}.")
    error = f"{count:,} steps were not recorded: {reason}."
    return {"id": "left-out", "name": "Steps left out", "error": error, "started_at": datetime.now(UTC).isoformat()}


@dataclass(eq=False, slots=True)
class _Place:
    """Where the running code is: within these runs, and within this step."""

    outer: "_Place | None"
    trails: tuple[Trail, ...]
    step: "Step | None"


_place: ContextVar[_Place | None] = ContextVar("evalsite_step", default=None)
_is_case = ContextVar("evalsite_case", default=False)


def _leave(place: _Place, token: Token[_Place | None]) -> None:
    """A generator may end its step late, or in another context, where it must not move anyone else."""
    here = _place.get()
    while here and here is not place:
        here = here.outer
    if here:
        with suppress(ValueError):
            _place.reset(token)


@contextmanager
def following(trail: Trail) -> Iterator[None]:
    """A recorded function within another gives its steps to both runs."""
    outer = _place.get()
    place = _Place(outer, (*outer.trails, trail), outer.step) if outer else _Place(None, (trail,), None)
    token = _place.set(place)
    try:
        yield
    finally:
        _leave(place, token)


@contextmanager
def as_case(trail: Trail) -> Iterator[None]:
    """For `evaluate`: the code within is the run of one case, whatever run or step its caller is in."""
    place, case = _place.set(_Place(None, (trail,), None)), _is_case.set(True)
    try:
        yield
    finally:
        _is_case.reset(case)
        _place.reset(place)


def is_run_by_evalsite() -> bool:
    return STEPS_FILE in os.environ or _is_case.get()


def current_step() -> "Step":
    return (place.step if (place := _place.get()) else None) or Step()


class Step:
    """Set `output`, `model`, `usage` or `error` before it ends. It is a context manager and a decorator.

    `error = False` says that a tool has not failed, although its result reads so.
    """

    def __init__(
        self, name: str | None = None, kind: Kind = "other", input: Any = None, model: str | None = None
    ) -> None:
        self.name, self.kind, self.input, self.model = name, kind, input, model
        self.output: Any = None
        self.usage: Any = None
        self.error: str | Literal[False] | None = None
        self._id: str | None = None
        self._open: list[tuple[dict[str, Any], float, _Place, Token[_Place | None]] | None] = []

    def __enter__(self) -> Self:
        self._open.append(None)
        outer, path = _place.get(), os.environ.get(STEPS_FILE)
        if outer or path:
            try:
                stated = self._begin(outer)
                if path:
                    _write(path, {"begun": stated})
                place = _Place(outer, outer.trails if outer else (), self)
                for trail in place.trails:
                    trail.add(stated)
                self._open[-1] = stated, time.perf_counter(), place, _place.set(place)
            except Exception as fault:
                warn_once(f"A step was not recorded: {type(fault).__name__}")
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        if (opened := self._open.pop()) is None:
            return
        stated, started, place, token = opened
        latency_ms = (time.perf_counter() - started) * 1000
        _leave(place, token)
        try:
            ended = self._end(raised) | {"id": stated["id"], "latency_ms": latency_ms}
            stated.update(ended)
            if path := os.environ.get(STEPS_FILE):
                _write(path, {"ended": ended})
        except Exception as fault:
            warn_once(f"The end of a step was not recorded: {type(fault).__name__}")

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, raised, traceback)

    def __call__(self, function: Function) -> Function:
        """Each call is a step, whose input is the arguments and whose output is the result."""
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator has no one output. Put `with client.step(...)` around the loop that reads it.")
        name, signature = self.name or getattr(function, "__name__", type(function).__name__), None
        with suppress(ValueError):
            signature = inspect.signature(function)

        def step(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step:
            given = self.input
            if given is None and signature and (_place.get() or is_run_by_evalsite()):
                with suppress(TypeError):
                    given = by_name(signature, args, kwargs)
            return Step(name, self.kind, given, self.model)

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with step(args, kwargs) as running:
                return running._returned(function(*args, **kwargs))

        @wraps(function)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with step(args, kwargs) as running:
                return running._returned(await function(*args, **kwargs))

        return cast(Function, call_async if is_async(function) else call)

    def _returned(self, result: Any) -> Any:
        if self.output is None:
            self.output = result
        return result

    def _begin(self, outer: _Place | None) -> dict[str, Any]:
        if not (is_known := self.kind in KINDS):
            warn_once(f"A step's kind is one of {', '.join(KINDS)}, so {self.kind!r:.80} is recorded as other.")
        self._id = os.urandom(8).hex()
        return {
            "id": self._id,
            "parent": outer.step._id if outer and outer.step else None,
            "kind": self.kind if is_known else "other",
            "name": _short(self.name) or "step",
            "input": snapshot(self.input),
            "model": _short(self.model),
            "error": UNFINISHED,
            "started_at": datetime.now(UTC).isoformat(),
        }

    def _end(self, raised: BaseException | None) -> dict[str, Any]:
        error = self.error if raised is None or isinstance(raised, GeneratorExit) else raised
        if isinstance(error, BaseException):
            error = f"{type(error).__name__}: {error}".removesuffix(": ")
        return {
            "output": snapshot(self.output),
            "error": str(error) if error else False if error is False else None,
            "model": _short(self.model),
            "usage": snapshot(self.usage),
        }


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _short(name: object) -> str | None:
    return None if name is None else str(snapshot(name))[:LONGEST_NAME]


def _write(path: str, entry: dict[str, Any]) -> None:
    """One write to the file's end, so that the lines of threads and processes never mix."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, json.dumps(entry).encode() + b"\n")
    finally:
        os.close(descriptor)
