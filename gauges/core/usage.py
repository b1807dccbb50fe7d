"""Tokens and spend. None means not reported, which is never the same as zero."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """`input_tokens` is the whole input; `cached_tokens` is the part of it that was read from a cache."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
