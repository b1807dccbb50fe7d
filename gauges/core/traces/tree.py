"""A trace's spans as a tree, and the model calls in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gauges.core.errors import Refused
from gauges.core.traces import conventions
from gauges.core.traces.attributes import first
from gauges.core.traces.otlp import Span
from gauges.core.usage import Usage


@dataclass(frozen=True)
class Call:
    """One model call, which several nested spans may describe. The innermost comes first."""

    spans: tuple[Span, ...]

    @property
    def generates(self) -> bool:
        return any(conventions.is_generation(span.attributes) for span in self.spans)

    @property
    def model(self) -> str | None:
        return first(conventions.model(span.attributes) for span in self.spans)

    @property
    def usage(self) -> Usage | None:
        reports = [usage for span in self.spans if (usage := conventions.usage(span.attributes))]
        return next((usage for usage in reports if usage.cached_tokens is not None), first(reports))


def is_root(span: Span) -> bool:
    return span.parent_id is None


def parents_first(spans: Sequence[Span]) -> list[Span]:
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


def model_calls(ordered: list[Span]) -> list[Call]:
    """Each model call once, although a second instrumentation or an agent's total may report it again."""
    beneath: dict[str | None, list[Call]] = defaultdict(list)
    for span in reversed(ordered):
        beneath[span.parent_id] += _calls_within(span, beneath.pop(span.span_id, []))
    return sorted((call for calls in beneath.values() for call in calls), key=lambda call: call.spans[0].start_ns)


def _calls_within(span: Span, inner: list[Call]) -> list[Call]:
    usage, generates = conventions.usage(span.attributes), conventions.is_generation(span.attributes)
    if not (usage or generates):
        return inner
    if not inner or (generates and not any(call.generates for call in inner)):
        return [*inner, Call((span,))]
    if len(inner) == 1:
        return [Call((*inner[0].spans, span))]
    return [Call((span,))] if usage and not any(call.usage for call in inner) else inner
