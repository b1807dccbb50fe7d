"""How many tokens a call will use, as a range: from its prompt, and from earlier calls."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gauges.core.jsontext import JSON

TOKENS_PER_MESSAGE = 4
# What a server's chat template may add, and the shortest prompt that vendors cache.
TEMPLATE_TOKENS, SHORTEST_CACHED = 40, 1024
# Fewer calls than this say little about their own spread.
ENOUGH_CALLS = 5
_THINKS = re.compile(
    r"(^|/)(o\d|gpt-([5-9]|oss))|gemini-(2\.5|[3-9])|grok-(3-mini|[4-9])|deepseek-(r|v[4-9]|flash)|qwen-?[3-9]|qwq"
    r"|glm-|magistral|think|reason",
    re.IGNORECASE,
)
# Each kind of ASCII character, with about how many of them make a token.
_KINDS = (
    (b"abcdefghijklmnopqrstuvwxyz ", 5.0),
    (b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", 2.0),
    (b"0123456789", 1.2),
    (bytes(range(128)), 1.5),
)
_OTHER_BYTES_PER_TOKEN = 4.0


@dataclass(frozen=True)
class Range:
    low: float
    likely: float
    high: float

    @classmethod
    def around(cls, likely: float, factor: float = 1) -> "Range":
        return cls(likely / factor, likely, likely * factor)

    def __add__(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.likely + other.likely, self.high + other.high)

    def __mul__(self, other: "Range") -> "Range":
        return Range(self.low * other.low, self.likely * other.likely, self.high * other.high)

    def holding(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), self.likely, max(self.high, other.high))

    def at_most(self, limit: float) -> "Range":
        return Range(min(self.low, limit), min(self.likely, limit), min(self.high, limit))


NOTHING = Range(0, 0, 0)
ANY_TOKENIZER = Range(0.55, 1, 1.8)


@dataclass(frozen=True)
class Earlier:
    """Earlier calls: the `sizes` of what they were given, and whether they were on the `same_data` as those to come."""

    sizes: Sequence[float]
    same_data: bool

    def is_like(self, size: float) -> bool:
        return self.same_data and len(self.sizes) >= ENOUGH_CALLS and self.has_size(size)

    def has_size(self, size: float) -> bool:
        return 0.8 <= self._growth(size) <= 1.25

    def carry_over(self, amounts: Sequence[float], size: float) -> Range:
        """The mean amount for calls of this size. Nobody knows whether it grows with them, so the range holds both."""
        mean = statistics.fmean(amounts)
        error = statistics.stdev(amounts) / math.sqrt(len(amounts)) / mean if len(amounts) > 1 and mean else 0
        factor = (1.15 if self.is_like(size) else 2.5) + 3 * error
        return Range.around(mean, factor).holding(Range.around(mean * self._growth(size), factor))

    def tokens_in(self, counted: Sequence[float], size: Range) -> Range:
        """The tokens of a prompt, given what the server `counted` for the earlier ones."""
        rate = sum(counted) / sum(self.sizes)
        scaled = size * Range.around(rate, 1.1 if self.same_data else 1.4)
        # In prompts of another size, the template's share of the count is another too.
        return scaled if self.has_size(size.likely) else scaled.holding(guess_tokens_in(size))

    def _growth(self, size: float) -> float:
        return max(size, 1) / max(statistics.fmean(self.sizes), 1)


def size_of(text: str) -> float:
    """About how many tokens it is. Tokenizers differ, and none is at hand for most models."""
    rest, size = text.encode(errors="replace"), 0.0
    for characters, per_token in _KINDS:
        before, rest = len(rest), rest.translate(None, characters)
        size += (before - len(rest)) / per_token
    return size + len(rest) / _OTHER_BYTES_PER_TOKEN


def guess_tokens_in(size: Range) -> Range:
    return size * ANY_TOKENIZER + Range(0, 0, TEMPLATE_TOKENS)


def reply_limit(settings: Mapping[str, JSON]) -> float:
    limits = (settings.get(key) for key in ("max_tokens", "max_completion_tokens"))
    return min((limit for limit in limits if isinstance(limit, int) and limit > 0), default=math.inf)


def thinks(model: str, settings: Mapping[str, JSON]) -> bool:
    """Whether it probably bills for thinking before it answers."""
    if "reasoning_effort" in settings:
        return settings["reasoning_effort"] != "none"
    return bool(settings.keys() & {"reasoning", "thinking"} or _THINKS.search(model.partition("/")[2]))


def guess_reply(model: str, settings: Mapping[str, JSON], usual: Range) -> Range:
    """With no earlier call to go by. `usual` is for a model that does not think."""
    guess = usual + Range(0, 700, 6000) if thinks(model, settings) else usual
    limit = reply_limit(settings)
    return guess if math.isinf(limit) else Range(guess.low, guess.likely, limit).at_most(limit)


def guess_output(size: float) -> Range:
    """Anything from a label to an essay, or to a translation of an input of this size."""
    return Range(1, 200, min(max(1000, 1.5 * size), 16_000))
