"""What libraries record of the function or the agent that they wrap, freed of their envelopes."""

from gauges.core.conversations import TOOL_FAILED
from gauges.core.jsontext import JSON, as_text, first_of, parsed
from gauges.core.traces.attributes import Attributes, decoded, first

VERCEL_FUNCTIONS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def is_program(attributes: Attributes) -> bool:
    """A whole workflow or agent, which may lie within a web request's span."""
    return (
        attributes.get("traceloop.span.kind") in ("workflow", "agent")
        or attributes.get("ai.operationId") in VERCEL_FUNCTIONS
        or "final_result" in attributes
    )


def given(attributes: Attributes) -> JSON:
    return opened(decoded(attributes.get("traceloop.entity.input")))


def returned(attributes: Attributes) -> JSON:
    traceloop = opened(decoded(attributes.get("traceloop.entity.output")))
    return first((traceloop, parsed(attributes.get("final_result")), decoded(attributes.get("ai.response.object"))))


def opened(value: JSON) -> JSON:
    """Traceloop's envelopes for a function's arguments, and for LangChain's inputs and outputs."""
    if not isinstance(value, dict) or "kwargs" not in value:
        return value
    keys = value.keys() - {"kwargs"}
    if keys == {"args"} and isinstance(args := value["args"], list):
        if args and not value["kwargs"]:
            return args[0] if len(args) == 1 else args
        return value if args else value["kwargs"]
    if keys in ({"outputs"}, {"output"}) or keys - {"input_str"} == {"inputs", "tags", "metadata"}:
        return first_of(value, "outputs", "output", "inputs", "input_str")
    return value


def tool_message(result: JSON) -> tuple[JSON, str | None]:
    """The result and the error. LangChain wraps both in a message, and a handled error does not fail the span."""
    message = first_of(whole, "data", "kwargs") if isinstance(whole := parsed(result), dict) else None
    if not (isinstance(message, dict) and message.get("type") == "tool" and "content" in message):
        return result, None
    content = message["content"]
    return parsed(content), as_text(content or TOOL_FAILED) if message.get("status") == "error" else None


def typed_reply(attributes: Attributes) -> bool:
    """Whether pydantic-ai read this model call's text as JSON."""
    return _request(attributes).get("output_mode") in ("native", "prompted")


def answer_tools(attributes: Attributes) -> list[JSON]:
    """The names under which pydantic-ai has a model give a typed answer. They are not the program's tools."""
    listed = _request(attributes).get("output_tools")
    return [each.get("name") for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _request(attributes: Attributes) -> Attributes:
    return request if isinstance(request := decoded(attributes.get("model_request_parameters")), dict) else {}
