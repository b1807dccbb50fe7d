"""Reading a chat completion."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from gauges.core.jsontext import JSON, as_text
from gauges.core.providers.messages import Message, text_of
from gauges.core.providers.structured import ONLY_THINKING
from gauges.core.providers.usage import read_usage
from gauges.core.usage import Usage

# Servers coin their own reasons. One that is none of these is taken for the server's failure.
_FINISHED = re.compile(r"(stop|eos|end|complete|finish|success|normal|none|null|tool|function_call|$)", re.I)
_AT_LIMIT = re.compile(r"length|max_?(new_|output_)?tokens|token_limit|context", re.I)
_FILTERED = re.compile(r"filter|safety|refus|recitation|block|prohibited|spii|guardrail|sensitive|malformed", re.I)
# No tokenizer makes fewer tokens than there are words, or packs this many letters into each.
LETTERS_IN_A_TOKEN, FEWEST_CHECKED, FAR_BELOW = 8, 500, 0.75
EMPTY = "The model's reply was empty."


@dataclass(slots=True)
class Reply:
    """With `error` set, `text` is whatever arrived, and the tokens still count. `broke_off` says how the server failed.

    `thinking` is what came in a field of its own, and `served_model` the model that the server says answered.
    `tool_calls` are as the server sent them, and are read only if tools were offered.
    """

    text: str = ""
    error: str | None = None
    usage: Usage | None = None
    spend: float | None = None
    latency_ms: float | None = None
    thinking: str = ""
    served_model: str | None = None
    broke_off: str | None = None
    warning: str = ""
    tool_calls: list[dict[str, JSON]] = field(default_factory=list)

    @property
    def is_void(self) -> bool:
        """Whether nothing shows that a model ran."""
        return self.error == EMPTY and not (self.usage and self.usage.output_tokens)


def read_reply(completion: JSON, *, with_tools: bool = False) -> Reply | None:
    """None if this is not a chat completion at all."""
    match completion:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            reply = Reply(_content(message.get("content")), thinking=_thinking(message))
        case {"choices": []} if not completion.get("error"):
            message, choice, reply = {}, {}, Reply()
        case _:
            return None
    with suppress(ValueError):  # Counts that make no sense are unknown; the reply is still good.
        reply.usage = read_usage(completion.get("usage"))
    if reply.usage and (reply.usage.input_tokens, reply.usage.output_tokens) == (0, 0):
        reply.usage = None  # Some gateways fill in zeros for what they do not count.
    if isinstance(model := completion.get("model"), str):
        reply.served_model = model[:200] or None
    if with_tools and isinstance(calls := message.get("tool_calls"), list):
        reply.tool_calls = [call for call in calls if isinstance(call, dict)]
    reason = as_text(choice.get("finish_reason") or "")
    if message.get("refusal"):
        reply.text = reply.text or as_text(message["refusal"])
        reply.error = f"The model refused: {as_text(message['refusal'])[:500]}"
    elif _FILTERED.search(reason):
        reply.error = "The provider's content filter refused the reply."
    elif _AT_LIMIT.search(reason):
        reply.error = "The model's reply was cut off at its token limit. Raise max_tokens, or shorten the prompt."
    elif (said := choice.get("error") or completion.get("error")) or not _FINISHED.match(reason):
        said = said.get("message", said) if isinstance(said, dict) else said
        reply.broke_off = f'finish_reason "{reason:.40}"' + (f": {as_text(said):.300}" if said else "")
    elif not (reply.text.strip() or reply.tool_calls):
        reply.error = ONLY_THINKING if reply.thinking else EMPTY
    return reply


def cut_prompt_warning(messages: Sequence[Message], usage: Usage | None) -> str:
    """Empty unless the server counted far fewer tokens than the prompt must have."""
    words = [word for message in messages for word in text_of(message).split()]
    # A rule of dashes is one word, and may be very few tokens.
    fewest = max(len(words), sum(len(word) for word in words if len(set(word)) > 3) // LETTERS_IN_A_TOKEN)
    if usage is None or not usage.input_tokens or fewest < FEWEST_CHECKED or usage.input_tokens >= FAR_BELOW * fewest:
        return ""
    return (
        f"The server counted {usage.input_tokens:,} tokens in a prompt that has at least {fewest:,}, so the model may "
        "not have seen all of it. Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )


def _content(content: JSON) -> str:
    if isinstance(content, list):
        return "".join(as_text(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))
    return "" if content is None else as_text(content)


def _thinking(message: dict[str, JSON]) -> str:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    chunks = (_content(part.get("thinking")) for part in parts if isinstance(part, dict))
    return _content(message.get("reasoning") or message.get("reasoning_content")) or "".join(chunks)
