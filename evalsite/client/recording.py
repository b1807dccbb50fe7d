"""Wrap a function so that each call becomes a live run. No fault in here reaches the caller."""

import inspect
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any
from uuid import uuid4

from evalsite.client.outbox import MOST_WAITING_BYTES, Outbox, warn_once
from evalsite.client.snapshot import by_name, snapshot
from evalsite.client.steps import Trail, following, is_async, is_run_by_evalsite, left_out

STEPS = "evalsite.steps"
ENVELOPE = {"output", "facts", "usage", "model", "eligible", STEPS}
LARGEST_WITH_STEPS = MOST_WAITING_BYTES // 2


@dataclass(frozen=True)
class About:
    """What a run is known by. Each is a function of the call's arguments, or the value for every call."""

    scenario: object
    session: object
    user: object
    meta: object


def recorded(function: Any, *, program: str, about: About, outbox: Outbox) -> Any:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator has no one output to record. Record a function that collects its items.")
    signature = inspect.signature(function)

    @contextmanager
    def recording(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Callable[[Any], Any]]:
        if is_run_by_evalsite():
            yield lambda result: result
            return
        run = _Run(program, outbox)
        run.describe(signature, about, args, kwargs)
        try:
            with following(run.trail):
                yield run.returned
        except Exception as fault:
            run.raised(fault)
            raise

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with recording(args, kwargs) as returned:
            return returned(function(*args, **kwargs))

    @wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with recording(args, kwargs) as returned:
            return returned(await function(*args, **kwargs))

    return call_async if is_async(function) else call


class _Run:
    def __init__(self, program: str, outbox: Outbox) -> None:
        self._outbox = outbox
        self.trail = Trail()
        started_at = datetime.now(UTC).isoformat()
        self._run: dict[str, Any] = {"id": uuid4().hex, "program": program, "started_at": started_at}

    def describe(
        self, signature: inspect.Signature, about: About, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        def put(into: dict[str, Any], key: str, stated: object, form: Callable[[Any], object]) -> None:
            try:
                if (value := stated(*args, **kwargs) if callable(stated) else stated) is not None:
                    into[key] = form(value)
            except Exception as fault:
                warn_once(f"A run of {self._run['program']} lacks its {key}: {type(fault).__name__}")

        ids: dict[str, Any] = {}
        put(self._run, "input", args, lambda _: snapshot(by_name(signature, args, kwargs)))
        put(self._run, "scenario", about.scenario, str)
        put(self._run, "meta", about.meta, lambda meta: {**snapshot(meta)})
        put(ids, "session", about.session, snapshot)
        put(ids, "user", about.user, snapshot)
        if ids:
            self._run["meta"] = self._run.get("meta", {}) | ids
        self._started = time.perf_counter()

    def returned(self, result: Any) -> Any:
        self._send(lambda: {"status": "completed"} | _unwrapped(snapshot(result)))
        return result

    def raised(self, fault: Exception) -> None:
        self._send(lambda: {"status": "failed", "error": f"{type(fault).__name__}: {fault}"})

    def _send(self, outcome: Callable[[], dict[str, Any]]) -> None:
        latency = {"latency_ms": (time.perf_counter() - self._started) * 1000}
        try:
            run = self._run | latency | outcome()
            returned = run.pop(STEPS, None) or []
            if steps := [*(returned if isinstance(returned, list) else [returned]), *self.trail.steps()]:
                run["steps"] = steps
            if len(text := json.dumps(run)) > LARGEST_WITH_STEPS and steps:
                reason = f"with them the run is larger than {LARGEST_WITH_STEPS >> 20} MiB"
                text = json.dumps(run | {"steps": [left_out(len(steps), reason)]})
            self._outbox.put(text)
        except Exception as fault:
            self._outbox.drop(f"it could not be queued ({type(fault).__name__})")


def _unwrapped(result: Any) -> dict[str, Any]:
    is_envelope = isinstance(result, dict) and "output" in result and result.keys() <= ENVELOPE
    return result if is_envelope else {"output": result}
