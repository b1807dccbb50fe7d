"""What the built-in gauges read from the ledger. They have no observation rows."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from gauges.core.stats.sample import Floats
from gauges.core.usage import Usage
from runs.programs.contract import Outcome

Ledger = Callable[[str], Floats]


def _cache_hit(column: Ledger) -> Floats:
    whole = column("input_tokens")
    return column("cached_tokens") / np.where(whole > 0, whole, np.nan)


# NaN stands for "not reported", and spreads through the arithmetic.
SCORES: Mapping[str, Callable[[Ledger], Floats]] = {
    "std.spend": lambda column: column("spend"),
    "std.latency": lambda column: column("latency_ms"),
    "std.tokens": lambda column: column("input_tokens") + column("output_tokens"),
    "std.cache_hit": _cache_hit,
}


def built_in_score(name: str, outcome: Outcome) -> float | None:
    """A built-in gauge's score of one run."""
    usage = outcome.usage or Usage()
    score = SCORES[name](lambda key: np.array(getattr(usage if key.endswith("tokens") else outcome, key), dtype=float))
    return None if math.isnan(score) else float(score)
