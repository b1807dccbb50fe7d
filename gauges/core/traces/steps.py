"""A trace's spans as steps."""

from collections.abc import Sequence
from dataclasses import asdict

from gauges.core.conversations import error_in
from gauges.core.jsontext import JSON
from gauges.core.stated_steps import LONGEST_MS
from gauges.core.steps import Step, new_step, with_calls_of
from gauges.core.traces import conventions, messages
from gauges.core.traces.attributes import WITHHELD, first, step_name
from gauges.core.traces.limit import within_limit
from gauges.core.traces.otlp import Span
from gauges.core.traces.requested import requested_steps
from gauges.core.traces.tree import Call, model_calls, parents_first


def steps_of(spans: Sequence[Span]) -> list[Step]:
    """One for each span, with its id, and one for each tool call that only messages show. In order of start.

    The spans may be of several traces. A span whose parent is not among them has none. There may be more steps than
    a run may have.
    """
    if not spans:
        return []
    ordered = parents_first(spans)
    steps: dict[str, Step] = {}
    for span in ordered:
        steps[span.span_id] = _step(span, steps.get(span.parent_id or ""))
    for call in model_calls(ordered):
        _enter(call, steps)
    started = [(span, steps[span.span_id]) for span in sorted(ordered, key=lambda span: span.start_ns)]
    timed = [(span.start_ns, step) for span, step in started] + requested_steps(started)
    _read_results(ordered, steps)
    return [step for _, step in sorted(timed, key=lambda each: each[0])]


def steps_for_run(steps: list[Step], output: JSON, input: JSON) -> list[Step]:
    """From `steps_of`. Where the models' replies were captured, the tool calls were read from those."""
    has_replies = any(step["kind"] == "model" and step["output"] is not None for step in steps)
    return within_limit(steps if has_replies else with_calls_of(steps, output, input))


def _step(span: Span, parent: Step | None) -> Step:
    said = span.attributes
    latency = None if (span.latency_ms or 0) > LONGEST_MS else span.latency_ms
    known = {"error": span.error, "started_at": span.started_at, "latency_ms": latency}
    step = new_step(span.span_id, "other", step_name(span.name), parent=parent and parent["id"], **known)
    if conventions.is_tool(said):
        step["name"] = step_name(conventions.tool_name(said) or span.name.removeprefix("execute_tool "))
        step["input"], (step["output"], error) = conventions.tool_arguments(said), conventions.tool_result(said)
        step["error"] = span.error or error
        if parent and _is_same_call(parent, step):
            _merge(step, parent)
        else:
            step["kind"] = "tool"
    elif conventions.is_retrieval(said):
        step["kind"], step["input"], step["output"] = "retrieval", conventions.query(said), conventions.passages(said)
    elif not conventions.is_generation(said):
        step["input"], step["output"] = conventions.input_of(said), conventions.output_of(said)
    return step


def _read_results(ordered: list[Span], steps: dict[str, Step]) -> None:
    """A span's status OK clears no result, since libraries set it whenever nothing was raised."""
    tools = [span for span in ordered if conventions.is_tool(span.attributes)]
    calls: dict[str, Step] = {}
    for span in tools:
        step = steps[span.span_id]
        call = calls[span.span_id] = step if step["kind"] == "tool" else calls[span.parent_id or ""]
        call["error"] = call["error"] or error_in(call["output"])
    for span in tools:
        if span.attributes.get("evalsite.error") is False:
            calls[span.span_id]["error"] = span.error


def _is_same_call(outer: Step, inner: Step) -> bool:
    """Two instrumentations each put a span around one call of a tool."""
    alike = outer["input"] == inner["input"] or None in (outer["input"], inner["input"])
    return outer["kind"] == "tool" and outer["name"] == inner["name"] and alike


def _merge(inner: Step, outer: Step) -> None:
    outer["input"], outer["output"] = first((outer["input"], inner["input"])), first((outer["output"], inner["output"]))
    outer["error"] = outer["error"] or inner["error"]


def _enter(call: Call, steps: dict[str, Step]) -> None:
    """The innermost span that describes a call is its step, and has all that the spans around it say of it."""
    generating = [span for span in call.spans if conventions.is_generation(span.attributes)]
    step = steps[(generating or call.spans)[0].span_id]
    step["model"], step["usage"] = (
        call.model and step_name(call.model),
        asdict(usage) if (usage := call.usage) else None,
    )
    if generating:
        step["kind"] = "model"
        step["input"], step["output"] = first(map(_asked, generating)), first(map(_answered, generating))


def _asked(span: Span) -> JSON:
    prompt = [message | {"role": message["role"] or "user"} for message in messages.prompt(span.attributes)]
    return {"messages": prompt} if prompt else conventions.value_of(span.attributes, "input")


def _answered(span: Span) -> JSON:
    if not (reply := messages.reply(span.attributes)):
        return conventions.value_of(span.attributes, "output")
    if reply["content"] == WITHHELD:
        return reply | {"role": "assistant", "content": None} if "tool_calls" in reply else None
    return reply | {"role": "assistant"}
