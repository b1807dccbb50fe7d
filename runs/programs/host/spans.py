"""Adds a program's OpenTelemetry spans to its file of steps, and keeps them from becoming live runs."""

from __future__ import annotations

import functools
import json
import math
import os
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

# Set by `serving`: what marks a span as part of a run, and the addresses of evalsite's own server.
settings: dict[str, Any] = {}

# The traces whose root has ended in the running case, and in each of the cases before it.
_ended: deque[set[int]] = deque([set()], maxlen=100)


def next_case() -> None:
    if _ended[-1]:
        _ended.append(set())


def watch_sdk(sdk: Any) -> None:
    """A span is read as it starts and ends, so no batch is waited for, whatever processors the program has."""
    start, end, provide = sdk.Span.start, sdk.Span.end, sdk.TracerProvider.__init__

    @functools.wraps(start)
    def started(span: Any, *args: Any, **options: Any) -> None:
        start(span, *args, **options)
        _write("opened", span)

    @functools.wraps(end)
    def ended(span: Any, *args: Any, **options: Any) -> None:
        end(span, *args, **options)
        _write("closed", span)

    @functools.wraps(provide)
    def provided(provider: Any, *args: Any, **options: Any) -> None:
        provide(provider, *args, **options)
        with suppress(Exception):
            provider._resource = provider.resource.merge(sdk.Resource({settings["mark"]: "true"}))

    sdk.Span.start, sdk.Span.end, sdk.TracerProvider.__init__ = started, ended, provided


def watch_exporter(module: Any) -> None:
    """The server would drop these spans, and while it is down the exporter's retries would count as latency."""
    export = module.OTLPSpanExporter.export

    @functools.wraps(export)
    def exported(exporter: Any, *args: Any, **options: Any) -> Any:
        if origin(str(getattr(exporter, "_endpoint", ""))) in settings["servers"]:
            return module.SpanExportResult.SUCCESS
        return export(exporter, *args, **options)

    module.OTLPSpanExporter.export = exported


def origin(url: str) -> str:
    """The host and port, with one name for this machine."""
    try:
        address = urlsplit(url.strip())
        is_local = address.hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")
        port = address.port or (443 if address.scheme == "https" else 80)
    except ValueError:
        return ""
    return f"{'localhost' if is_local else address.hostname}:{port}"


def _is_left_over(event: str, span: Any) -> bool:
    """Whether an earlier case's work began it. A program that seeds `random` has the same ids in each case."""
    trace, cases = span.context.trace_id, list(_ended)
    if span.parent:
        return any(trace in ended for ended in cases[:-1])
    for ended in cases:
        ended.discard(trace)
    if event == "closed":
        cases[-1].add(trace)
    return False


def _write(event: str, span: Any) -> None:
    with suppress(Exception):
        if _is_left_over(event, span):
            return
        stated = {
            "trace_id": f"{span.context.trace_id:032x}",
            "span_id": f"{span.context.span_id:016x}",
            "parent_id": f"{span.parent.span_id:016x}" if span.parent else None,
            "name": str(span.name),
            "start_ns": span.start_time or 0,
            "end_ns": span.end_time or 0,
            "error": _error(span) if span.status.status_code.name == "ERROR" else None,
            "attributes": _plain(span.attributes),
        }
        descriptor = os.open(os.environ["EVALSITE_STEPS"], os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, json.dumps({event: stated}).encode() + b"\n")
        finally:
            os.close(descriptor)


def _error(span: Any) -> str:
    raised: Any = next((event.attributes for event in span.events if event.name == "exception"), {})
    described = ": ".join(str(raised[key]) for key in ("exception.type", "exception.message") if key in raised)
    return span.status.description or described or f'The span "{span.name}" failed.'


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        return [_plain(item) for item in value]
    is_json = value is None or type(value) in (str, int, bool) or (isinstance(value, float) and math.isfinite(value))
    return value if is_json or isinstance(value, str) else str(value)
