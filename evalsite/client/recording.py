"""Wrap a function so that each call becomes a live run. No fault in here reaches the caller."""

import inspect
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import wraps
from typing import Any
from uuid import uuid4

from evalsite.client.outbox import Outbox, warn_once
from evalsite.client.snapshot import snapshot

ENVELOPE = {"output", "facts", "usage", "model", "eligible"}


def recorded(function: Any, *, program: str, scenario: Callable[..., object] | None, outbox: Outbox) -> Any:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator has no one output to record. Record a function that collects its items.")
    signature = inspect.signature(function)

    @contextmanager
    def recording(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Callable[[Any], Any]]:
        run = _Run(program, outbox)
        run.describe(signature, scenario, args, kwargs)
        try:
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

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return call_async if is_async else call


class _Run:
    def __init__(self, program: str, outbox: Outbox) -> None:
        self._outbox = outbox
        self._run = {"id": uuid4().hex, "program": program, "started_at": datetime.now(UTC).isoformat()}

    def describe(
        self,
        signature: inspect.Signature,
        scenario: Callable[..., object] | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        try:
            self._run["input"] = snapshot(_by_name(signature, args, kwargs))
            if scenario and (key := scenario(*args, **kwargs)) is not None:
                self._run["scenario"] = str(key)
        except Exception as fault:
            warn_once(f"A run of {self._run['program']} lacks its input or scenario: {type(fault).__name__}")
        self._started = time.perf_counter()

    def returned(self, result: Any) -> Any:
        self._send(lambda: {"status": "completed"} | _unwrapped(snapshot(result)))
        return result

    def raised(self, fault: Exception) -> None:
        self._send(lambda: {"status": "failed", "error": f"{type(fault).__name__}: {fault}"})

    def _send(self, outcome: Callable[[], dict[str, Any]]) -> None:
        latency = {"latency_ms": (time.perf_counter() - self._started) * 1000}
        try:
            self._outbox.put(json.dumps(self._run | latency | outcome()))
        except Exception as fault:
            self._outbox.drop(f"it could not be queued ({type(fault).__name__})")


def _by_name(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the keywords that would make the same call, which is how an evaluation passes an input."""
    named = signature.bind_partial(*args).arguments | kwargs
    if (first := next(iter(signature.parameters), None)) in ("self", "cls"):
        named.pop(first, None)
    return named


def _unwrapped(result: Any) -> dict[str, Any]:
    is_envelope = isinstance(result, dict) and "output" in result and result.keys() <= ENVELOPE
    return result if is_envelope else {"output": result}
