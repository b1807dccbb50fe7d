"""Token counts, from each shape in which they are reported."""

from contextlib import suppress

from gauges.core.jsontext import JSON
from gauges.core.record import descend
from gauges.core.usage import Usage

_CACHED = (
    "cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "cache_read_input_tokens",
    "prompt_cache_hit_tokens",
)
_BEDROCK_READS = ("cacheReadInputTokens", "cacheReadInputTokenCount")
_BEDROCK_WRITES = ("cacheWriteInputTokens", "cacheWriteInputTokenCount")
_TOTALS = ("total_tokens", "totalTokens")


def read_usage(raw: JSON) -> Usage | None:
    """Read the usage of OpenAI (chat or responses), Anthropic, Bedrock or LangChain, or our own.

    Raises ValueError, naming the field.
    """
    if raw is None:
        return None
    if not isinstance(raw, dict):
        raise ValueError(f"usage must be an object of token counts, but it was {raw!r:.80}")
    for details in ("prompt_tokens_details", "input_tokens_details"):
        if not isinstance(raw.get(details), dict | None):
            raise ValueError(f"usage.{details} must be an object, but it was {raw[details]!r:.80}")
    written = _count(raw, "completion_tokens", "output_tokens", "outputTokens")
    total = _hint(raw, *_TOTALS)
    read, cached = _input(raw, None if total is None or written is None else total - written)
    if read is not None and read >= 2**53:
        raise ValueError("usage.input_tokens, with the cache's tokens, is too large to be a count")
    if cached is not None and cached > (read or 0):
        name = next(path for path in _CACHED if _count(raw, path) is not None)
        raise ValueError(f"usage.{name} is {cached}, which is more than the {read or 0} input tokens that include it")
    if read is None and written is None:
        if unknown := [name for name, value in raw.items() if value and name not in _TOTALS]:
            raise ValueError(f"usage has {unknown[0]!r:.80}, but neither input_tokens nor output_tokens")
        return None
    # Gemini's thinking is billed as output, but only its total holds it.
    if total is not None and read is not None and total - read > (written or 0):
        written = total - read
    return Usage(read, written, cached)


def _input(raw: dict[str, JSON], total_less_output: int | None) -> tuple[int | None, int | None]:
    """The whole input, and the part of it that was read from the cache."""
    cached = _count(raw, *_CACHED)
    stored = _hint(raw, "cache_creation_input_tokens", "input_token_details.cache_creation") or 0
    if (read := _count(raw, "prompt_tokens")) is not None:
        # A gateway may leave the cache, or only its writes, out of the prompt. Its total then has just that to spare.
        if total_less_output in (read + stored, read + stored + (cached or 0)):
            return total_less_output, cached
        return read, cached
    # Anthropic's and Bedrock's input leaves out what was read from, or written to, the cache.
    if (read := _count(raw, "input_tokens")) is not None:
        apart = (_count(raw, "cache_read_input_tokens") or 0) + (_count(raw, "cache_creation_input_tokens") or 0)
        if apart or cached is not None:
            return read + apart, cached
        # LangChain's includes it, except where an integration passes the vendor's count on, as the other counts show.
        cached = _hint(raw, "input_token_details.cache_read")
        through_cache = stored + (cached or 0)
        if read < through_cache or read + through_cache == total_less_output:
            return read + through_cache, cached
        return read, cached
    if (read := _count(raw, "inputTokens")) is not None:
        reads = _count(raw, *_BEDROCK_READS)
        return read + (reads or 0) + (_count(raw, *_BEDROCK_WRITES) or 0), cached if reads is None else reads
    return None, cached


def _hint(raw: dict[str, JSON], *paths: str) -> int | None:
    """A count that only refines the others, which stand if it makes no sense."""
    try:
        return _count(raw, *paths)
    except ValueError:
        return None


def _count(raw: dict[str, JSON], *paths: str) -> int | None:
    """The first of these counts that is reported."""
    for path in paths:
        if (value := raw.get(path)) is None and "." in path and path.partition(".")[0] in raw:
            with suppress(LookupError):
                value = descend(raw, path)
        if value is None:
            continue
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53 or value % 1:
            raise ValueError(f"usage.{path} must be a whole number of tokens, but it was {value!r:.80}")
        return int(value)
    return None
