"""Loads the program, then answers one input after another."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from . import forking, libraries, loading, outages, spans, values


def main(requests: int, replies: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    for descriptor in (requests, replies):
        os.set_inheritable(descriptor, False)
    with open(requests, "rb", closefd=False) as first:
        order = json.loads(first.readline())
    opened = forking.open_descriptors()
    spans.settings.update(order["spans"])
    steps_path = os.environ["EVALSITE_STEPS"]
    libraries.watch()
    try:
        program = loading.load(order["python"], order["args"])
    except BaseException as fault:
        _send(replies, json.dumps({"error": _report(fault)}))
        return
    forks = order["may_fork"] and not loading.naming_steps and forking.is_safe(opened)
    _send(replies, json.dumps({"forks": forks}))
    channel = forking.fork_on_request(requests, replies) if forks else (requests, replies)
    if channel:
        _serve(program, order, os.environ["EVALSITE_STEPS"] if forks else steps_path, *channel)


def _serve(program: Callable[..., Any], order: dict[str, Any], steps_path: str, requests: int, replies: int) -> None:
    forking.withhold_from_forks(requests, replies)
    log = os.dup(1)
    os.ftruncate(log, 0)
    steps = os.open(steps_path, os.O_RDWR | os.O_TRUNC)
    with open(requests, "rb", closefd=False) as lines:
        for line in lines:
            spans.next_case()
            reply = _call(program, line)
            libraries.describe(reply)
            if size := os.lseek(log, 0, os.SEEK_END):
                tail = os.pread(log, order["log_bytes"], max(0, size - order["log_bytes"]))
                reply["log"] = tail.decode(errors="replace")
                os.ftruncate(log, 0)
            if size := os.lseek(steps, 0, os.SEEK_END):
                added = os.pread(steps, min(size, order["steps_bytes"]), 0)
                os.ftruncate(steps, 0)
                _send(replies, json.dumps(added.decode(errors="surrogateescape")))
            if reply["ms"] > order["timeout"] * 1000:
                reply["overran"] = True
            _send(replies, values.encode(reply, order["output_bytes"]))
            # This process is about to be ended, which must not catch another case half done.
            while "overran" in reply or "unavailable" in reply:
                time.sleep(60)


def _call(program: Callable[..., Any], line: bytes) -> dict[str, Any]:
    given = json.loads(line)
    started = time.perf_counter()
    try:
        value = program(**given) if isinstance(given, dict) else program(given)
        if hasattr(type(value), "__await__"):
            loop = loading.event_loop()
            started = time.perf_counter()
            value = loop.run_until_complete(value)
    except BaseException as fault:
        reply: dict[str, Any] = {"ms": (time.perf_counter() - started) * 1000, "error": _report(fault)}
        reply.update(outages.find(fault))
        return reply
    return {"ms": (time.perf_counter() - started) * 1000, "value": value}


def _report(fault: BaseException) -> str:
    """Print the traceback, from the user's first frame, and give the error in short."""
    import traceback

    frame = fault.__traceback__
    while frame and frame.tb_frame.f_globals.get("__name__", "").startswith(("_evalsite_host", "importlib", "asyncio")):
        frame = frame.tb_next
    traceback.print_exception(type(fault), fault, frame, file=sys.__stderr__)
    return values.summarize(fault)


def _send(replies: int, line: str) -> None:
    unsent = f"{line}\n".encode()
    while unsent:
        unsent = unsent[os.write(replies, unsent) :]
