"""One trace's spans become one live run."""

import re
from collections.abc import Sequence
from dataclasses import asdict, fields

from gauges.core.jsontext import JSON, as_text
from gauges.core.record import NO_CONTENT
from gauges.core.traces.attributes import first
from gauges.core.traces.exchange import exchange_of
from gauges.core.traces.meta import meta_of, setting
from gauges.core.traces.otlp import Span
from gauges.core.traces.steps import steps_for_run, steps_of
from gauges.core.traces.tree import model_calls, parents_first
from gauges.core.usage import Usage

LONGEST_NAME = 100


def assemble(spans: Sequence[Span]) -> dict[str, JSON] | None:
    """The live run, with `calls` added. If the root has not arrived, the earliest orphan stands in.

    None for a trace that is no run, such as a health check.
    """
    ordered = parents_first(spans)
    root = ordered[0]
    calls, steps = model_calls(ordered), steps_of(ordered)
    has_content = any(step["input"] is not None or step["output"] is not None for step in steps)
    if not (calls or has_content or any("evalsite.program" in span.attributes for span in ordered)):
        return None
    exchange = exchange_of(ordered, calls)
    # A call that failed and reported nothing was not billed.
    billed = [call for call in calls if call.usage or not call.spans[0].error]
    return {
        "id": root.trace_id,
        "program": _program(ordered),
        "scenario": _setting(ordered, "evalsite.scenario"),
        "status": "failed" if root.error else "completed",
        "error": root.error,
        "input": exchange.input,
        "output": exchange.output,
        "facts": [] if exchange.is_captured else [NO_CONTENT],
        "meta": meta_of(ordered),
        "started_at": root.started_at,
        "latency_ms": root.latency_ms,
        "model": exchange.model or first(call.model for call in calls),
        "usage": _total([call.usage for call in billed]),
        "calls": [{"model": call.model, "usage": _total([call.usage])} for call in billed],
        "steps": steps_for_run(steps, exchange.output, exchange.input),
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
    return None if (value := setting(ordered, key)) is None else as_text(value)
