"""How many variants may be run or ranked together."""

from gauges.core.errors import Refused

# Every pair is tested, so the work grows with the square, and each pair needs more evidence to be told apart.
MOST_VARIANTS = 24


def require_few_variants(count: int, field: str) -> None:
    if count > MOST_VARIANTS:
        raise Refused(
            f"That is {count:,} variants, and at most {MOST_VARIANTS} can be ranked together. Leave some out.",
            field=field,
        )
