"""A model's reply, read from a chat completion."""

from contextlib import suppress
from dataclasses import dataclass

from gauges.core.jsontext import JSON, as_text
from gauges.core.providers.usage import read_usage
from gauges.core.usage import Usage


@dataclass(slots=True)
class Reply:
    """With `error` set, `text` is whatever arrived, and the tokens still count."""

    text: str = ""
    error: str | None = None
    usage: Usage | None = None
    spend: float | None = None
    latency_ms: float | None = None


def read_reply(completion: JSON) -> Reply | None:
    """None if this is not a chat completion at all."""
    match completion:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            reply = Reply(_content(message.get("content")))
        case {"choices": []}:
            message, choice, reply = {}, {}, Reply()
        case _:
            return None
    with suppress(ValueError):  # Counts that make no sense are unknown; the reply is still good.
        reply.usage = read_usage(completion.get("usage"))
    if message.get("refusal"):
        reply.text = reply.text or as_text(message["refusal"])
        reply.error = f"The model refused: {as_text(message['refusal'])[:500]}"
    elif choice.get("finish_reason") == "content_filter":
        reply.error = "The provider's content filter refused the reply."
    elif choice.get("finish_reason") == "length":
        reply.error = "The model's reply was cut off at its token limit. Raise max_tokens, or shorten the prompt."
    elif not reply.text.strip():
        reply.error = "The model's reply was empty."
    return reply


def _content(content: JSON) -> str:
    if isinstance(content, list):
        return "".join(as_text(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))
    return "" if content is None else as_text(content)
