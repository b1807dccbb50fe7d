"""The tool calls that models asked for: each is a tool's span, or else a step of its own."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from gauges.core.conversations import ToolCall, messages_in, turns_of
from gauges.core.jsontext import JSON
from gauges.core.steps import Step, new_step
from gauges.core.traces import conventions, messages, wrappers
from gauges.core.traces.attributes import step_name
from gauges.core.traces.otlp import Span

MOST_WAITING = 50


@dataclass
class _Request:
    id: str
    asker: Span
    call: ToolCall
    answered_ns: int | None = None


def requested_steps(started: Sequence[tuple[Span, Step]]) -> list[tuple[int, Step]]:
    """The steps that no span has, each with its time. A tool's span that lacks its arguments is given them."""
    tools = [(span, step) for span, step in started if step["kind"] == "tool"]
    unseen = _without_span(_requests([(span, step) for span, step in started if step["kind"] == "model"]), tools)
    unseen = [each for each in unseen if each.call.name not in wrappers.answer_tools(each.asker.attributes)]
    # Where tools have spans, a call with neither a span nor a result was never made.
    return [(each.asker.end_ns, _step(each)) for each in unseen if each.call.answered or not tools]


def _step(request: _Request) -> Step:
    call = request.call
    made = {"parent": request.asker.span_id, "input": call.arguments, "output": call.result}
    return new_step(request.id, "tool", step_name(call.name, "tool"), error=call.error or None, **made)


def _requests(models: Sequence[tuple[Span, Step]]) -> list[_Request]:
    requests: list[_Request] = []
    waiting: deque[tuple[JSON, list[_Request]]] = deque(maxlen=MOST_WAITING)
    for span, step in models:
        news = [
            *takewhile(lambda message: message.get("role") != "assistant", (messages_in(step["input"]) or [])[::-1])
        ]
        for at in reversed(range(len(waiting) if news else 0)):
            reply, asked = waiting[at]
            if asked[0].asker.end_ns <= span.end_ns and _answer(asked, _calls([reply, *news[::-1]]), span):
                del waiting[at]
                break
        if calls := _calls([step["output"]]):
            if (said := messages.reply(span.attributes)) and messages.is_withheld(said):
                calls = [replace(call, arguments=None) for call in calls]
            asked = [_Request(f"{span.span_id}.{place}", span, call) for place, call in enumerate(calls, 1)]
            requests += asked
            waiting.append((step["output"], asked))
    return requests


def _calls(messages: list[JSON]) -> list[ToolCall]:
    return turns[0].calls if (turns := turns_of(messages)) else []


def _answer(asked: list[_Request], paired: list[ToolCall], by: Span) -> bool:
    if not any(call.answered for call in paired):
        return False
    for request, call in zip(asked, paired, strict=True):
        request.call, request.answered_ns = call, by.start_ns
    return True


def _without_span(requests: list[_Request], tools: Sequence[tuple[Span, Step]]) -> list[_Request]:
    """The last match is by time alone, since a span may call its tool by another name."""
    for likeness in ("id", "arguments", "name", "time"):
        free: dict[str, deque[tuple[Span, Step]]] = defaultdict(deque)
        for span, step in tools:
            spanned = ToolCall(conventions.tool_call_id(span.attributes), step["name"], step["input"])
            free[_key(spanned, likeness)].append((span, step))
        left, taken = [], set()
        for request in requests:
            if found := _take(free[_key(request.call, likeness)], request):
                taken.add(found["id"])
                _complete(found, request.call)
            else:
                left.append(request)
        requests, tools = left, [(span, step) for span, step in tools if span.span_id not in taken]
    return requests


def _key(call: ToolCall, likeness: str) -> str:
    if likeness == "time":
        return ""
    return repr((call.name, getattr(call, likeness)))


def _take(tools: deque[tuple[Span, Step]], request: _Request) -> Step | None:
    """The first span that began after the model was asked, and before it was told the result."""
    while tools and tools[0][0].start_ns < request.asker.start_ns:
        tools.popleft()
    if tools and (request.answered_ns is None or tools[0][0].start_ns <= request.answered_ns):
        return tools.popleft()[1]
    return None


def _complete(step: Step, call: ToolCall) -> None:
    if step["name"] != call.name:
        return
    is_named = isinstance(step["input"], dict) and step["input"].keys() != {"args", "kwargs"}
    if not is_named and call.arguments is not None:
        step["input"] = call.arguments
    if step["output"] is None and not step["error"]:
        step["output"], step["error"] = call.result, call.error or None
