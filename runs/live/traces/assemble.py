"""One trace's spans become one live run."""

import re
from collections.abc import Sequence
from dataclasses import asdict, fields

from gauges.core.jsontext import JSON, as_text
from gauges.core.traces import conventions
from gauges.core.traces.attributes import first
from gauges.core.traces.otlp import Span
from gauges.core.traces.tree import Call, model_calls, parents_first
from gauges.core.usage import Usage

LONGEST_NAME = 100


def assemble(spans: Sequence[Span]) -> dict[str, JSON]:
    """The live run, with `error` and `calls` added. If the root has not arrived, the earliest orphan stands in."""
    ordered = parents_first(spans)
    root = ordered[0]
    calls = model_calls(ordered)
    generations = [call for call in calls if call.generates]
    opening = min(generations, key=lambda call: call.spans[0].start_ns, default=Call(()))
    last = max(generations, key=lambda call: call.spans[0].end_ns, default=Call(()))
    # A reply on the way to a failure is not the program's output.
    answering = (root,) if root.error else (root, *last.spans)
    # A call that failed and reported nothing was not billed.
    billed = [call for call in calls if call.usage or not call.spans[0].error]
    return {
        "id": root.trace_id,
        "program": _program(ordered),
        "scenario": _setting(ordered, "evalsite.scenario"),
        "status": "failed" if root.error else "completed",
        "error": root.error,
        "input": first(conventions.input_of(span.attributes) for span in (root, *opening.spans)),
        "output": first(conventions.output_of(span.attributes) for span in answering),
        "started_at": root.started_at,
        "latency_ms": root.latency_ms,
        "model": last.model or first(call.model for call in calls),
        "usage": _total([call.usage for call in billed]),
        "calls": [{"model": call.model, "usage": _total([call.usage])} for call in billed],
    }


def _total(usages: list[Usage | None]) -> dict[str, int | None] | None:
    """Unknown if any call reported nothing, since a part of the tokens would pass for the whole."""
    if not usages or None in usages:
        return None
    reported = [asdict(usage) for usage in usages if usage]
    counts = {part.name: [row[part.name] for row in reported if row[part.name] is not None] for part in fields(Usage)}
    return {name: sum(known) if known else None for name, known in counts.items()}


def _program(ordered: list[Span]) -> str:
    name = _setting(ordered, "evalsite.program") or as_text(ordered[0].resource.get("service.name") or "")
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:LONGEST_NAME] or "unknown_service"


def _setting(ordered: list[Span], key: str) -> str | None:
    value = first([*(span.attributes.get(key) for span in ordered), *(span.resource.get(key) for span in ordered)])
    return None if value is None else as_text(value)
