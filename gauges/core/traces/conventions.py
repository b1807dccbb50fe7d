"""What one span says, in the GenAI conventions or in those of OpenInference, Traceloop, pydantic-ai and Vercel."""

import re

from gauges.core.jsontext import JSON, first_of, parsed
from gauges.core.traces import messages, wrappers
from gauges.core.traces.attributes import WITHHELD, Attributes, decoded, first, items
from gauges.core.usage import Usage

GENERATIONS = ("chat", "text_completion", "generate_content")
INPUT_TOKENS = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
)
OUTPUT_TOKENS = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
TOTAL_TOKENS = ("gen_ai.usage.total_tokens", "llm.token_count.total")
CACHE_READS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
)
CACHE_WRITES = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
OTHER_MODEL_NAMES = ("gen_ai.response.model", "llm.model_name", "embedding.model_name", "ai.model.id")
TOOL_NAMES = ("gen_ai.tool.name", "ai.toolCall.name", "tool.name", "traceloop.entity.name")


def is_generation(attributes: Attributes) -> bool:
    operation, kind = attributes.get("gen_ai.operation.name"), attributes.get("openinference.span.kind")
    if operation is None and kind is None:
        return "gen_ai.request.model" in attributes or "llm.model_name" in attributes
    return operation in GENERATIONS or kind == "LLM"


def model(attributes: Attributes) -> str | None:
    """The model that was asked for, which is the name that prices are listed under; else the one that answered."""
    parameters = decoded(attributes.get("llm.invocation_parameters"))
    names = [attributes.get("gen_ai.request.model"), parameters.get("model") if isinstance(parameters, dict) else None]
    names += [attributes.get(key) for key in OTHER_MODEL_NAMES]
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
    """A conversation is {"messages": [{"role", "content"}]} under every convention. None if nothing was captured."""
    if prompt := messages.prompt(attributes):
        return {"messages": list(map(messages.without_ids, prompt))}
    return value_of(attributes, "input")


def output_of(attributes: Attributes) -> JSON:
    """A reply is its text, or the whole message if it calls tools. None if nothing was captured."""
    if (reply := messages.reply(attributes)) is None or "ai.response.object" in attributes:
        return value_of(attributes, "output")
    if messages.is_withheld(reply):
        return None
    return messages.without_ids(reply) if "tool_calls" in reply else reply["content"]


def shows_output(attributes: Attributes) -> bool:
    """An empty reply was captured too."""
    reply = messages.reply(attributes)
    return not messages.is_withheld(reply) if reply else value_of(attributes, "output") is not None


def value_of(attributes: Attributes, side: str) -> JSON:
    """The input or output of a span that is not stated as messages."""
    cut = None if isinstance(decoded(listed := attributes.get(f"gen_ai.{side}.messages")), list) else listed
    if (value := attributes.get(f"{side}.value", cut)) in (None, WITHHELD):
        return wrappers.given(attributes) if side == "input" else wrappers.returned(attributes)
    return decoded(value) if attributes.get(f"{side}.mime_type") == "application/json" else value


def is_tool(attributes: Attributes) -> bool:
    if attributes.get("gen_ai.operation.name") == "execute_tool" or attributes.get("traceloop.span.kind") == "tool":
        return True
    if (kind := attributes.get("openinference.span.kind")) is not None:
        return kind == "TOOL"
    return "gen_ai.operation.name" not in attributes and first_of(attributes, *TOOL_NAMES[:2]) is not None


def tool_name(attributes: Attributes) -> JSON:
    return first_of(attributes, *TOOL_NAMES)


def tool_call_id(attributes: Attributes) -> JSON:
    return first_of(attributes, "gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id", "tool.id")


def tool_arguments(attributes: Attributes) -> JSON:
    arguments = first_of(attributes, "gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args")
    return parsed(first((wrappers.given(attributes), arguments, value_of(attributes, "input"))))


def tool_result(attributes: Attributes) -> tuple[JSON, str | None]:
    """And the error, if the result states one."""
    result = parsed(first_of(attributes, "gen_ai.tool.call.result", "tool_response"))
    others = decoded(attributes.get("ai.toolCall.result")), value_of(attributes, "output")
    return wrappers.tool_message(first((wrappers.returned(attributes), result, *others)))


def is_retrieval(attributes: Attributes) -> bool:
    kind = attributes.get("openinference.span.kind")
    return kind in ("RETRIEVER", "RERANKER") or attributes.get("gen_ai.operation.name") == "retrieval"


def query(attributes: Attributes) -> JSON:
    return first((first_of(attributes, "gen_ai.retrieval.query.text", "reranker.query"), value_of(attributes, "input")))


def passages(attributes: Attributes) -> list[dict[str, JSON]] | None:
    """In the order in which they were returned. None if they were not captured."""
    listed = items(attributes, "retrieval.documents") or items(attributes, "reranker.output_documents")
    found = listed or decoded(attributes.get("gen_ai.retrieval.documents"))
    if not isinstance(found, list) or any(each.get("content") == WITHHELD for each in listed):
        return None
    return [
        {
            "id": each.get("id"),
            "text": first_of(each, "content", "text", "page_content"),
            "score": each.get("score"),
            "meta": parsed(each.get("metadata")),
        }
        for each in (each if isinstance(each, dict) else {"text": each} for each in found)
    ]


def _count(attributes: Attributes, keys: tuple[str, ...]) -> int | None:
    counts = (re.fullmatch(r"([0-9]{1,12})(\.0)?", str(attributes[key])) for key in keys if key in attributes)
    return next((int(count[1]) for count in counts if count), None)
