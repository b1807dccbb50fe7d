"""Chat messages as turns, each tool call with its result.

The shapes are OpenAI's (chat and responses), Anthropic's and the GenAI conventions', and the variations on them that
Inspect, LangChain and Vercel's AI SDK write.
"""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from gauges.core.jsontext import JSON, as_text, first_of, parsed
from gauges.core.responses import reply_in

ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
ROLES |= {role: role for role in ("system", "user", "assistant", "tool")}
TEXTS = ("text", "input_text", "output_text", "refusal")
THOUGHTS = ("thinking", "reasoning")
CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call")
RESULTS = ("tool_result", "tool_call_response", "tool-result", "function_call_output", "custom_tool_call_output")
CALL_IDS = ("tool_call_id", "tool_use_id", "toolCallId", "call_id", "id")
TOOL_FAILED = "The tool failed."
BAD_ARGUMENTS = "Its arguments are not a JSON object."
# OpenAI's shape has no mark for a failed tool, so its result says so in words.
_SAYS_ERROR = re.compile(r"\s*(?:(?i:error)(?:[:!]| (?:executing|invoking|calling|code)\b)|\w+(?:Error|Exception):)")


@dataclass(slots=True)
class ToolCall:
    """`arguments` stay a text if they are not JSON. A call that nothing has `answered` has no result.

    Such a call has an `error` only if no tool could take its arguments.
    `number` is its place among a run's calls, where that is known.
    """

    id: str | None
    name: str
    arguments: JSON
    result: JSON = None
    error: str | None = None
    answered: bool = False
    number: int | None = None


@dataclass(slots=True)
class Turn:
    """`attachments` are the parts that are not text, such as images. A "tool" turn is a result of no known call."""

    role: str
    text: str = ""
    thinking: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    attachments: list[JSON] = field(default_factory=list)


def messages_in(value: JSON) -> list[dict[str, JSON]] | None:
    """Of a list of chat messages, an object with `messages`, one reply or a whole response. Otherwise None."""
    if isinstance(value, dict):
        value = value if value.get("messages") else reply_in(value) or value
        value = [value] if value.get("role") == "assistant" else value.get("messages")
    if isinstance(value, list) and value and all(map(_is_wrapped, value)):
        value = [item["data"] | {"type": item["type"]} for item in value]
    if not (isinstance(value, list) and value and all(map(_is_message, value))):
        return None
    return value


def turns_of(value: JSON) -> list[Turn] | None:
    """None unless the value is a conversation."""
    if (messages := messages_in(value)) is None:
        return None
    reader = _Reader()
    if isinstance(value, dict) and isinstance(system := value.get("system"), str | list) and system:
        reader.read({"role": "system", "content": system})
    for message in messages:
        reader.read(message)
    return reader.turns


def _role(message: dict[str, JSON]) -> str | None:
    role = message.get("role", message.get("type"))
    return ROLES.get(role.lower()) if isinstance(role, str) else None


def _is_wrapped(item: JSON) -> bool:
    """As LangChain's `messages_to_dict` writes a message."""
    return isinstance(item, dict) and item.keys() == {"type", "data"} and isinstance(item["data"], dict)


def _is_message(item: JSON) -> bool:
    if not isinstance(item, dict):
        return False
    if _role(item):
        return not item.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    return item.get("type") in (*CALLS, *RESULTS, "reasoning")


class _Waiting:
    """The calls without a result. Each is in several queues, which drop it once they come to it answered."""

    def __init__(self) -> None:
        self._by_id: dict[str | None, deque[ToolCall]] = defaultdict(deque)
        self._in_order: dict[tuple[str | None, bool], deque[ToolCall]] = defaultdict(deque)

    def add(self, call: ToolCall) -> None:
        if call.id:
            self._by_id[call.id].appendleft(call)
        for name in (None, call.name):
            for result_has_id in (False,) if call.id else (False, True):
                self._in_order[name, result_has_id].append(call)

    def find(self, id: str | None, name: JSON) -> ToolCall | None:
        """By id, the latest first, since ids recur. Where a side has none: by name, or else in order."""
        for queue in (self._by_id[id], self._in_order[None if name is None else as_text(name), bool(id)]):
            while queue and queue[0].answered:
                queue.popleft()
            if queue:
                return queue[0]
        return None


class _Reader:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._waiting = _Waiting()

    def read(self, message: dict[str, JSON]) -> None:
        role, content = _role(message), message.get("parts", message.get("content"))
        parts = content if isinstance(content, list) else [] if content is None else [content]
        if role is None:
            role, parts = "tool" if message["type"] in RESULTS else "assistant", [message]
        elif role == "tool" and not any(map(_is_result, parts)):
            parts = [message | {"type": "tool_result", "id": None, "content": content}]
        turn = Turn(role, thinking=_text(first_of(message, "reasoning_content", "reasoning")))
        for part in parts:
            self._add(turn, part)
        turn.text = turn.text or _text(message.get("refusal"))
        listed = message.get("tool_calls") or [message.get("function_call")]
        # LangChain lists a call beside the vendor's own block for it.
        known = {call.id for call in turn.calls if call.id}
        for stated in listed if isinstance(listed, list) else ():
            if isinstance(stated, dict) and (call := _call(stated)).id not in known:
                self._make(turn, call)
        if turn != Turn(role) or not any(map(_is_result, parts)):
            self.turns.append(turn)

    def _add(self, turn: Turn, part: JSON) -> None:
        kind = part.get("type") if isinstance(part, dict) else None
        if not isinstance(part, dict):
            turn.text = _joined(turn.text, as_text(part))
        elif kind in TEXTS:
            turn.text = _joined(turn.text, _text(first_of(part, "text", "content", "refusal")))
        elif kind in THOUGHTS:
            turn.thinking = _joined(turn.thinking, _text(first_of(part, *THOUGHTS, "text", "content", "summary")))
        elif kind in CALLS:
            self._make(turn, _call(part))
        elif _is_result(part):
            self._answer(turn, part)
        else:
            turn.attachments.append(part)

    def _make(self, turn: Turn, call: ToolCall) -> None:
        turn.calls.append(call)
        self._waiting.add(call)

    def _answer(self, turn: Turn, part: dict[str, JSON]) -> None:
        result = _result(first_of(part, "content", "response", "result", "output"))
        if (call := self._waiting.find(_call_id(part), first_of(part, "name", "toolName"))) is None:
            turn.text = _joined(turn.text, as_text(result))
            return
        call.result, call.error, call.answered = result, _error(part, result), True


def _is_result(part: JSON) -> bool:
    kind = part.get("type") if isinstance(part, dict) else None
    return isinstance(kind, str) and (kind in RESULTS or kind.endswith("_tool_result"))


def _call(stated: dict[str, JSON]) -> ToolCall:
    function = first_of(stated, "function", "custom")
    inner = function if isinstance(function, dict) else stated
    name = function if isinstance(function, str) else first_of(inner, "name", "toolName")
    arguments = first_of(inner, "arguments", "input", "args")
    call = ToolCall(_call_id(stated), as_text(name or ""), {} if arguments in (None, "") else parsed(arguments))
    # Other tools may take free text.
    is_function = isinstance(stated.get("function"), dict) or stated.get("type") == "function_call"
    call.error = BAD_ARGUMENTS if is_function and not isinstance(call.arguments, dict) else None
    return call


def _call_id(stated: dict[str, JSON]) -> str | None:
    return None if (id := first_of(stated, *CALL_IDS)) is None else as_text(id)


def _result(content: JSON) -> JSON:
    is_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return _text(content) if is_parts and content and all(part.get("type") in TEXTS for part in content) else content


def _error(part: dict[str, JSON], result: JSON) -> str | None:
    """A mark beside the result decides. Without one, the result's own words do."""
    if part.get("error"):
        return _message_of(part["error"])
    if part.get("is_error") or part.get("isError") or part.get("status") == "error":
        return as_text(result) if result else TOOL_FAILED
    return None if any(part.get(mark) is False for mark in ("error", "is_error", "isError")) else error_in(result)


def error_in(result: JSON) -> str | None:
    """The failure that a tool's result tells of in its own words, wherever its step comes from."""
    if isinstance(stated := parsed(result := _result(result)), dict):
        if stated.get("type") in ("error-text", "error-json"):
            return as_text(stated.get("value") or TOOL_FAILED)
        return _message_of(stated["error"]) if stated.get("error") else None
    return result if isinstance(result, str) and _SAYS_ERROR.match(result) else None


def _message_of(error: JSON) -> str:
    return as_text(error.get("message") or error) if isinstance(error, dict) else as_text(error)


def _text(value: JSON) -> str:
    if isinstance(value, list):
        return "\n\n".join(
            _text(first_of(part, "text", "content") if isinstance(part, dict) else part) for part in value
        )
    return "" if value is None else as_text(value)


def _joined(before: str, after: str) -> str:
    return f"{before}\n\n{after}" if before and after else before or after
