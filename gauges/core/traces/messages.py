"""The messages that a model was sent and that it answered, in one shape under every convention.

A message is {"role", "content"}, with `tool_calls` if it calls tools and `tool_call_id` if it answers one.
"""

from typing import TypeAlias

from gauges.core.jsontext import JSON, first_of
from gauges.core.traces.attributes import WITHHELD, Attributes, decoded, items

Message: TypeAlias = dict[str, JSON]

CALLS = ("tool_call", "tool-call")


def prompt(attributes: Attributes) -> list[Message]:
    """Empty if only the roles were captured."""
    whole = first_of(attributes, "gen_ai.input.messages", "ai.prompt.messages")
    messages = _messages(attributes, whole, "llm.input_messages", "gen_ai.prompt") or _vercel_prompt(attributes)
    contents = [message["content"] for message in messages]
    if WITHHELD in contents or all(content is None for content in contents):
        return []
    if instructions := decoded(attributes.get("gen_ai.system_instructions")):
        messages.insert(0, {"role": "system", "content": _content(instructions)})
    return messages


def reply(attributes: Attributes) -> Message | None:
    """The first of the model's choices."""
    messages = _messages(
        attributes, attributes.get("gen_ai.output.messages"), "llm.output_messages", "gen_ai.completion"
    )
    return messages[0] if messages else _vercel_reply(attributes)


def is_withheld(reply: Message) -> bool:
    """Whether only its outline was captured."""
    calls = reply.get("tool_calls", ())
    is_bare = bool(calls) and not reply["content"] and all(call["arguments"] in (None, WITHHELD) for call in calls)
    return is_bare or reply["content"] == WITHHELD


def without_ids(message: Message) -> Message:
    """Ids differ from run to run, and would make equal answers unequal."""
    calls = [{"name": call["name"], "arguments": call["arguments"]} for call in message.get("tool_calls", ())]
    return {"role": message["role"], "content": message["content"]} | ({"tool_calls": calls} if calls else {})


def _messages(attributes: Attributes, whole: JSON, *flattened: str) -> list[Message]:
    if isinstance(listed := decoded(whole), list):
        return [_message(item, item.get("parts", item.get("content"))) for item in listed if isinstance(item, dict)]
    return [_flat_message(item) for prefix in flattened for item in items(attributes, prefix)]


def _vercel_prompt(attributes: Attributes) -> list[Message]:
    if not isinstance(asked := decoded(attributes.get("ai.prompt")), dict):
        return []
    said = first_of(asked, "messages", "prompt")
    messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
    system = asked.get("system") or []
    system = [{"role": "system", "content": system}] if isinstance(system, str) else system
    listed = [item for part in (system, messages) for item in (part if isinstance(part, list) else [part])]
    return _messages({}, listed)


def _vercel_reply(attributes: Attributes) -> Message | None:
    text, listed = (
        first_of(attributes, "ai.response.text", "ai.response.object"),
        attributes.get("ai.response.toolCalls"),
    )
    calls = _tool_calls(decoded(listed))
    if text is None and not calls:
        return None
    return {"role": "assistant", "content": text or None, "tool_calls": calls} if calls else _said(text)


def _said(text: JSON) -> Message:
    return {"role": "assistant", "content": text}


def _flat_message(item: Attributes) -> Message:
    listed = items(item, "tool_calls")
    calls = _tool_calls([{key.removeprefix("function."): value for key, value in call.items()} for call in listed])
    return _message(item, items(item, "contents") or item.get("content")) | ({"tool_calls": calls} if calls else {})


def _message(item: Attributes, parts: JSON) -> Message:
    calls = _tool_calls([part for part in parts if _kind(part) in CALLS] if isinstance(parts, list) else [])
    more = {"tool_calls": calls, "tool_call_id": item.get("tool_call_id")}
    return {"role": item.get("role"), "content": _content(parts)} | {key: more[key] for key in more if more[key]}


def _tool_calls(listed: JSON) -> list[dict[str, JSON]]:
    return [
        {
            "id": first_of(call, "id", "toolCallId"),
            "name": first_of(call, "name", "toolName"),
            "arguments": decoded(first_of(call, "arguments", "input", "args")),
        }
        for call in (listed if isinstance(listed, list) else ())
        if isinstance(call, dict)
    ]


def _content(parts: JSON) -> JSON:
    """The text, if there is only text; else the parts. Reasoning is not part of what was said."""
    if not isinstance(parts, list):
        return parts
    said = [part for part in parts if _kind(part) not in (*CALLS, "reasoning")]
    if any(part in ({"type": "text"}, {"type": "text", "text": WITHHELD}) for part in said):
        return WITHHELD
    texts = [part.get("content", part.get("text")) if _kind(part) == "text" else None for part in said]
    if any(not isinstance(text, str) for text in texts):
        return said
    return "".join(map(str, texts)) if texts else None


def _kind(part: JSON) -> JSON:
    return part.get("type") if isinstance(part, dict) else None
