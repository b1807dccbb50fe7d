"""A conversation and its tools, in any shape that is read, as a chat completion request takes them."""

import re
from collections.abc import Mapping
from itertools import count

from gauges.core.conversations import ToolCall, Turn, error_in, messages_in, turns_of
from gauges.core.jsontext import JSON, as_text, first_of, parsed

Message = Mapping[str, JSON]

_SAID = ("role", "content", "name")
_KEYS = {
    "system": _SAID,
    "developer": _SAID,
    "user": _SAID,
    "assistant": (*_SAID, "tool_calls"),
    "tool": ("role", "content", "tool_call_id"),
}
_PARTS = ("text", "image_url", "input_audio", "file")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def chat_messages(conversation: JSON) -> list[Message]:
    """Messages that have the request's shape go as they are. Raises ValueError, in words that follow the path."""
    if (conversation := parsed(conversation)) == []:
        return []
    if (turns := turns_of(conversation)) is None:
        raise ValueError(f'is no list of messages with a "role" and a "content": it is {as_text(conversation):.80}')
    if any(turn.role == "tool" for turn in turns):
        raise ValueError("has a tool's result that answers no call")
    if unanswered := [call.name for turn in turns for call in turn.calls if not call.answered]:
        raise ValueError(f"has a call of {unanswered[0]:.80} without its result, which a model's server refuses")
    given = messages_in(conversation) or []
    has_system = isinstance(conversation, dict) and conversation.get("system")
    has_marks = any(_is_only_marked(call) for turn in turns for call in turn.calls)
    if all(map(_is_as_requested, given)) and not (has_system or has_marks):
        return [{key: each[key] for key in _KEYS[each["role"]] if _is_sent(each, key)} for each in given]
    # Mistral takes only ids of nine letters and digits.
    ids = (f"call{number:05}" for number in count(1))
    return [message for turn in turns for message in _messages(turn, [call.id or next(ids) for call in turn.calls])]


def chat_tools(tools: JSON) -> list[dict[str, JSON]]:
    """From OpenAI's shapes, Anthropic's or MCP's. Raises ValueError, in words that follow the path."""
    if not isinstance(tools := parsed(tools), list):
        raise ValueError(f"must be a list of tools, but it is {as_text(tools):.80}")
    functions: dict[str, JSON] = {}
    for number, tool in enumerate(tools, 1):
        stated = tool.get("function", tool) if isinstance(tool, dict) else None
        if not (isinstance(stated, dict) and isinstance(name := stated.get("name"), str)):
            raise ValueError(f'has no "name" in tool {number}')
        if not _TOOL_NAME.fullmatch(name):
            raise ValueError(f"names a tool {name!r:.80}, but a name is 1 to 64 letters, digits, _ and -")
        if name in functions:
            raise ValueError(f"has two tools named {name}")
        if not isinstance(schema := first_of(stated, "parameters", "input_schema", "inputSchema"), dict | None):
            raise ValueError(f"must give the parameters of {name} as a JSON Schema object")
        function = {
            "name": name,
            "description": stated.get("description"),
            "parameters": schema,
            "strict": stated.get("strict"),
        }
        functions[name] = {key: value for key, value in function.items() if value is not None}
    return [{"type": "function", "function": function} for function in functions.values()]


def text_of(message: Message) -> str:
    """What it says, with its tool calls and without the bytes of its attachments."""
    content = message.get("content") or ""
    parts = [part.get("text", "") for part in content] if isinstance(content, list) else [content]
    return "\n".join(map(as_text, [*parts, *(call["function"] for call in message.get("tool_calls", ()))]))


def _is_sent(message: Message, key: str) -> bool:
    return key == "content" or bool(message.get(key))


def _is_as_requested(message: Message) -> bool:
    if message.get("role") not in tuple(_KEYS) or "content" not in message or message.get("function_call"):
        return False
    content, calls = message["content"], message.get("tool_calls") or []
    if isinstance(content, list):
        fits = all(isinstance(part, dict) and part.get("type") in _PARTS and part["type"] in part for part in content)
    else:
        fits = isinstance(content, str) or (content is None and bool(calls))
    if message["role"] == "tool":
        return fits and isinstance(message.get("tool_call_id"), str)
    return fits and isinstance(calls, list) and all(map(_is_call_as_requested, calls))


def _is_call_as_requested(call: JSON) -> bool:
    match call:
        case {"id": str(), "type": "function", "function": {"name": str(), "arguments": str()}}:
            return True
    return False


def _messages(turn: Turn, ids: list[str]) -> list[Message]:
    """Thinking is left out: only its own vendor's API could take it back."""
    content: JSON = turn.text
    if attached := [_attachment(part) for part in turn.attachments if part.get("type") != "redacted_thinking"]:
        content = [{"type": "text", "text": turn.text}] * bool(turn.text) + attached
    if not turn.calls:
        return [{"role": turn.role, "content": content}] if content or not turn.thinking else []
    calls = [
        {"id": id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.arguments)}}
        for id, call in zip(ids, turn.calls, strict=True)
    ]
    results = [
        {"role": "tool", "tool_call_id": id, "content": _result(call)} for id, call in zip(ids, turn.calls, strict=True)
    ]
    return [{"role": "assistant", "content": content or None, "tool_calls": calls}, *results]


def _is_only_marked(call: ToolCall) -> bool:
    return bool(call.error) and not error_in(call.result)


def _result(call: ToolCall) -> str:
    """A chat request has no mark for a failed tool, so the result must say it."""
    text = "" if call.result is None else as_text(call.result)
    if not _is_only_marked(call):
        return text
    said = "\n\n".join(filter(None, dict.fromkeys((call.error, text))))
    return said if error_in(said) else f"Error: {said}"


def _attachment(part: dict[str, JSON]) -> dict[str, JSON]:
    match part:
        case {"type": "image_url" | "input_image", "image_url": str(url)}:
            pass
        case {"type": "image_url" | "input_audio" | "file" as kind} if kind in part:
            return part
        case {"type": "image", "source": {"url": str(url)}} | {"type": "uri", "modality": "image", "uri": str(url)}:
            pass
        case {"type": "image", "source": {"media_type": str(media), "data": str(data)}} | {
            "type": "blob",
            "modality": "image",
            "mime_type": str(media),
            "content": str(data),
        }:
            url = f"data:{media};base64,{data}"
        case _:
            raise ValueError(f"has a part of type {as_text(part.get('type')):.80}, which a chat request cannot carry")
    return {"type": "image_url", "image_url": {"url": url}}
