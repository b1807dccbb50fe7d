"""One trace's spans become one live run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime, timedelta

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.usage import Usage
from runs.live.traces import conventions
from runs.live.traces.otlp import Span

LONGEST_NAME = 100
EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class _Call:
    """One model call, which several nested spans may describe. The innermost comes first."""

    spans: tuple[Span, ...]

    @property
    def generates(self) -> bool:
        return any(conventions.is_generation(span.attributes) for span in self.spans)

    @property
    def model(self) -> str | None:
        return _first(conventions.model(span.attributes) for span in self.spans)

    @property
    def usage(self) -> Usage | None:
        reports = [usage for span in self.spans if (usage := conventions.usage(span.attributes))]
        return next((usage for usage in reports if usage.cached_tokens is not None), _first(reports))


def is_root(span: Span) -> bool:
    return span.parent_id is None


def assemble(spans: Sequence[Span]) -> dict[str, JSON]:
    """The live run, with `error` and `calls` added. If the root has not arrived, the earliest orphan stands in."""
    ordered = _parents_first(spans)
    root = ordered[0]
    calls = _calls(ordered)
    generations = [call for call in calls if call.generates]
    first = min(generations, key=lambda call: call.spans[0].start_ns, default=_Call(()))
    last = max(generations, key=lambda call: call.spans[0].end_ns, default=_Call(()))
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
        "input": _first(conventions.input_of(span.attributes) for span in (root, *first.spans)),
        "output": _first(conventions.output_of(span.attributes) for span in answering),
        "started_at": (EPOCH + timedelta(microseconds=root.start_ns // 1000)).isoformat() if root.start_ns else None,
        "latency_ms": (root.end_ns - root.start_ns) / 1e6 if 0 < root.start_ns <= root.end_ns else None,
        "model": last.model or _first(call.model for call in calls),
        "usage": _total([call.usage for call in billed]),
        "calls": [{"model": call.model, "usage": _total([call.usage])} for call in billed],
    }


def _parents_first(spans: Sequence[Span]) -> list[Span]:
    distinct = {span.span_id: span for span in spans}
    children = defaultdict(list)
    for span in sorted(distinct.values(), key=lambda span: (not is_root(span), span.start_ns, span.span_id)):
        children[span.parent_id if span.parent_id in distinct else None].append(span)
    ordered = children[None]
    if not ordered:
        raise Refused("The trace has no span to start from: each one's parent is another of its spans.")
    for span in ordered:
        ordered.extend(children[span.span_id])
    return ordered


def _calls(ordered: list[Span]) -> list[_Call]:
    """Each model call once, although a second instrumentation or an agent's total may report it again."""
    beneath: dict[str | None, list[_Call]] = defaultdict(list)
    for span in reversed(ordered):
        beneath[span.parent_id] += _calls_within(span, beneath.pop(span.span_id, []))
    return sorted((call for calls in beneath.values() for call in calls), key=lambda call: call.spans[0].start_ns)


def _calls_within(span: Span, inner: list[_Call]) -> list[_Call]:
    usage, generates = conventions.usage(span.attributes), conventions.is_generation(span.attributes)
    if not (usage or generates):
        return inner
    if not inner or (generates and not any(call.generates for call in inner)):
        return [*inner, _Call((span,))]
    if len(inner) == 1:
        return [_Call((*inner[0].spans, span))]
    return [_Call((span,))] if usage and not any(call.usage for call in inner) else inner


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
    value = _first([*(span.attributes.get(key) for span in ordered), *(span.resource.get(key) for span in ordered)])
    return None if value is None else as_text(value)


def _first(values: Iterable[JSON]) -> JSON:
    return next((value for value in values if value is not None), None)
