"""What one span says, in OpenTelemetry's GenAI conventions or in OpenInference's."""

import re
from typing import TypeAlias

from gauges.core.jsontext import JSON, loads
from gauges.core.usage import Usage

Attributes: TypeAlias = dict[str, JSON]

GENERATIONS = ("chat", "text_completion", "generate_content")
INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
TOTAL_TOKENS = ("gen_ai.usage.total_tokens", "llm.token_count.total")
CACHE_READS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
CACHE_WRITES = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)


def is_generation(attributes: Attributes) -> bool:
    operation, kind = attributes.get("gen_ai.operation.name"), attributes.get("openinference.span.kind")
    if operation is None and kind is None:
        return "gen_ai.request.model" in attributes or "llm.model_name" in attributes
    return operation in GENERATIONS or kind == "LLM"


def model(attributes: Attributes) -> str | None:
    """The model that was asked for, which is the name that prices are listed under; else the one that answered."""
    parameters = _parsed(attributes.get("llm.invocation_parameters"))
    names = [attributes.get("gen_ai.request.model"), parameters.get("model") if isinstance(parameters, dict) else None]
    names += [attributes.get(key) for key in ("gen_ai.response.model", "llm.model_name", "embedding.model_name")]
    return next((name for name in names if name and isinstance(name, str)), None)


def usage(attributes: Attributes) -> Usage | None:
    read, written, cached = (_count(attributes, keys) for keys in (INPUT_TOKENS, OUTPUT_TOKENS, CACHE_READS))
    if read is None and written is None:
        return None
    if read is None:
        return Usage(output_tokens=written)
    # Both conventions include the cache in the input. A smaller input is Anthropic's own count, which does not.
    if read < (through_cache := (cached or 0) + (_count(attributes, CACHE_WRITES) or 0)):
        read += through_cache
    # Gemini's thinking is in the total alone.
    if (total := _count(attributes, TOTAL_TOKENS)) and written is not None:
        written = max(written, total - read)
    return Usage(read, written, cached)


def input_of(attributes: Attributes) -> JSON:
    """A conversation is {"messages": [{"role", "content"}]} under either convention. None if nothing was captured."""
    messages = _messages(attributes, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
    if not messages:
        return _stated(attributes, "input")
    if instructions := _parsed(attributes.get("gen_ai.system_instructions")):
        messages.insert(0, {"role": "system", "content": _content(instructions)})
    return {"messages": messages}


def output_of(attributes: Attributes) -> JSON:
    """A reply is its text, or the whole message if it calls tools. None if nothing was captured."""
    messages = _messages(attributes, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
    if not messages:
        return _stated(attributes, "output")
    reply = messages[0]
    return reply if "tool_calls" in reply else reply["content"]


def _count(attributes: Attributes, keys: tuple[str, ...]) -> int | None:
    counts = (re.fullmatch(r"([0-9]{1,12})(\.0)?", str(attributes.get(key))) for key in keys)
    return next((int(count[1]) for count in counts if count), None)


def _parsed(value: JSON) -> JSON:
    """JSON that came as a string. An exporter's length limit may have cut it, and then it stays text."""
    try:
        return loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _stated(attributes: Attributes, side: str) -> JSON:
    value = attributes.get(f"{side}.value", attributes.get(f"gen_ai.{side}.messages"))
    return _parsed(value) if attributes.get(f"{side}.mime_type") == "application/json" else value


def _messages(attributes: Attributes, whole: str, *flattened: str) -> list[dict[str, JSON]]:
    listed = _parsed(attributes.get(whole))
    if isinstance(listed, list):
        return [_message(item, item.get("parts", item.get("content"))) for item in listed if isinstance(item, dict)]
    return [_flat_message(item) for prefix in flattened for item in _items(attributes, prefix)]


def _flat_message(item: Attributes) -> dict[str, JSON]:
    calls = [
        _tool_call({key.removeprefix("function."): value for key, value in call.items()})
        for call in _items(item, "tool_calls")
    ]
    return _message(item, _items(item, "contents") or item.get("content")) | ({"tool_calls": calls} if calls else {})


def _message(item: Attributes, parts: JSON) -> dict[str, JSON]:
    calls = [_tool_call(part) for part in parts if _kind(part) == "tool_call"] if isinstance(parts, list) else []
    return {"role": item.get("role"), "content": _content(parts)} | ({"tool_calls": calls} if calls else {})


def _tool_call(call: Attributes) -> dict[str, JSON]:
    return {"name": call.get("name"), "arguments": _parsed(call.get("arguments"))}


def _content(parts: JSON) -> JSON:
    """The text, if there is only text; else the parts. Reasoning is not part of what was said."""
    if not isinstance(parts, list):
        return parts
    said = [part for part in parts if _kind(part) not in ("tool_call", "reasoning")]
    texts = [part.get("content", part.get("text")) if _kind(part) == "text" else None for part in said]
    if any(not isinstance(text, str) for text in texts):
        return said
    return "".join(map(str, texts)) if texts else None


def _kind(part: JSON) -> JSON:
    return part.get("type") if isinstance(part, dict) else None


def _items(attributes: Attributes, prefix: str) -> list[Attributes]:
    """A list that was flattened into keys such as `prefix.0.message.role`."""
    pattern = re.compile(rf"{re.escape(prefix)}\.([0-9]{{1,9}})\.(?:(?:message|message_content|tool_call)\.)?(.+)")
    items: dict[int, Attributes] = {}
    for key, value in attributes.items():
        if match := pattern.fullmatch(key):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]
