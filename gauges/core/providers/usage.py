"""Token counts, from each shape in which they are reported."""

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


def read_usage(raw: JSON) -> Usage | None:
    """Read OpenAI's (chat or responses), Anthropic's or our own usage. Raises ValueError, naming the field."""
    if raw is None:
        return None
    if not isinstance(raw, dict):
        raise ValueError(f"usage must be an object of token counts, but it was {raw!r:.80}")
    for details in ("prompt_tokens_details", "input_tokens_details"):
        if not isinstance(raw.get(details), dict | None):
            raise ValueError(f"usage.{details} must be an object, but it was {raw[details]!r:.80}")
    read = _count(raw, "prompt_tokens")
    if read is None and (read := _count(raw, "input_tokens")) is not None:
        # Anthropic's input_tokens leaves out what was read from, or written to, the cache.
        read += (_count(raw, "cache_read_input_tokens") or 0) + (_count(raw, "cache_creation_input_tokens") or 0)
        if read >= 2**53:
            raise ValueError("usage.input_tokens, with the cache's tokens, is too large to be a count")
    written = _count(raw, "completion_tokens", "output_tokens")
    cached = _count(raw, *_CACHED)
    if cached is not None and cached > (read or 0):
        name = next(path for path in _CACHED if _count(raw, path) is not None)
        raise ValueError(f"usage.{name} is {cached}, which is more than the {read or 0} input tokens that include it")
    if read is None and written is None:
        if unknown := [name for name, value in raw.items() if value and name != "total_tokens"]:
            raise ValueError(f"usage has {unknown[0]!r:.80}, but neither input_tokens nor output_tokens")
        return None
    return Usage(read, written, cached)


def _count(raw: dict[str, JSON], *paths: str) -> int | None:
    """The first of these counts that is reported."""
    for path in paths:
        try:
            value = descend(raw, path)
        except LookupError:
            continue
        if value is None:
            continue
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53 or value % 1:
            raise ValueError(f"usage.{path} must be a whole number of tokens, but it was {value!r:.80}")
        return int(value)
    return None
