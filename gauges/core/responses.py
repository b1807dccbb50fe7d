"""A whole response of OpenAI's, from chat completions or the Responses API, as the one message that it holds."""

from gauges.core.jsontext import JSON

# The tools that OpenAI runs itself, whose call and result are one item: the keys of its arguments and of its result.
HOSTED = {
    "mcp_call": ("arguments", "output"),
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
}


def reply_in(response: JSON) -> dict[str, JSON] | None:
    """Of several choices, the first. None for any other value."""
    match response:
        case {"choices": [{"message": {"role": "assistant"} as message}, *_]}:
            return {"content": None, **message}
        case {"object": "response", "output": [_, *_] as items}:
            return {"role": "assistant", "content": [part for item in items for part in _parts(item)]}
    return None


def _parts(item: JSON) -> list[JSON]:
    match item:
        case {"type": "message", "content": list(parts)}:
            return parts
        case {"type": "reasoning"}:
            return [{"type": "reasoning", "content": item.get("content") or item.get("summary")}]
        case {"type": str(kind)} if kind in HOSTED:
            asked, got = HOSTED[kind]
            call = {"id": item.get("id"), "name": item.get("name") or kind.removesuffix("_call")}
            arguments = item.get(asked) if asked in ("arguments", "action") else {asked: item.get(asked)}
            marks = {"error": item.get("error"), "is_error": item.get("status") == "failed" or None}
            return [
                call | {"type": "tool_call", "arguments": arguments},
                call | {"type": "tool_result", "output": item.get(got)} | marks,
            ]
    return [item]
