"""What a traced program was asked, and what it answered."""

from dataclasses import dataclass

from gauges.core.jsontext import JSON
from gauges.core.traces import conventions, wrappers
from gauges.core.traces.attributes import decoded, first
from gauges.core.traces.otlp import Span
from gauges.core.traces.tree import Call


@dataclass(frozen=True)
class Exchange:
    """`model` is the one that answered. Unless it `is_captured`, an output of None says nothing about the program."""

    input: JSON
    output: JSON
    model: str | None
    is_captured: bool


def exchange_of(ordered: list[Span], calls: list[Call]) -> Exchange:
    """The root's word comes first, then that of a workflow or agent around the model calls, then theirs."""
    root, within = ordered[0], _within_root(ordered)
    programs = [Call((span,)) for span in ordered if wrappers.is_program(span.attributes)]
    speakers = programs + [call for call in calls if call.generates]
    # What begins after the root has ended, such as a summary made in the background, answers only if nothing else does.
    late = {id for id, span in within.items() if root.latency_ms is not None and span.start_ns > root.end_ns}
    speakers = [call for call in speakers if call.spans[0].span_id not in late] or speakers
    generations = [call for call in speakers if call.generates]
    asking = (root, *_earliest(speakers).spans, *_earliest(generations).spans)
    input = first(conventions.input_of(span.attributes) for span in asking)
    closing, last = _latest(speakers), _latest(generations)
    answering = (*closing.spans, *last.spans)
    if root.error:
        # A reply on the way to a failure is not the program's output.
        answering = (root,)
    elif not answering or answering[0].span_id in within:
        answering = (root, *answering)
    output = first(_output(span, last.spans) for span in answering)
    return Exchange(input, output, last.model, output is not None or _would_show(input, root, generations))


def _earliest(calls: list[Call]) -> Call:
    return min(calls, key=lambda call: call.spans[0].start_ns, default=Call(()))


def _latest(calls: list[Call]) -> Call:
    return max(calls, key=lambda call: call.spans[0].end_ns, default=Call(()))


def _within_root(ordered: list[Span]) -> dict[str, Span]:
    """By id. An orphan that stands in for the root says nothing about the other orphans."""
    root = ordered[0]
    within = {root.span_id: root}
    for span in ordered:
        if root.parent_id is None or span.parent_id in within:
            within[span.span_id] = span
    return within


def _output(span: Span, replying: tuple[Span, ...]) -> JSON:
    """pydantic-ai's `final_result` is a text as it is, and any other type as JSON. Only the reply tells which."""
    if (result := span.attributes.get("final_result")) is None:
        return conventions.output_of(span.attributes)
    is_reply = any(conventions.output_of(each.attributes) == result for each in replying)
    is_typed = not is_reply or any(wrappers.typed_reply(each.attributes) for each in replying)
    return decoded(result) if is_typed else result


def _would_show(input: JSON, root: Span, generations: list[Call]) -> bool:
    """Whether the trace would have had the output, had there been one."""
    if answered := [call for call in generations if not call.spans[0].error]:
        return any(conventions.shows_output(span.attributes) for call in answered for span in call.spans)
    return input is not None and bool(root.error or generations)
