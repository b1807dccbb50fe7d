"""Pieces of messages."""

import math
from collections.abc import Collection, Iterable, Sequence

from gauges.core.jsontext import JSON, as_text


def quoted(text: str) -> str:
    """Someone's text, made short and printable."""
    shown = text[:60]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return f'"{shown}…"' if len(text) > 60 else f'"{shown}"'


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def listing(names: Collection[str]) -> str:
    """In quotes, and nearly always all of them."""
    shown = [quoted(name) for name in list(names)[:40]]
    return ", ".join(shown) + (", …" if len(names) > len(shown) else "")


def some(names: Collection[str], most: int = 5) -> str:
    """The first few in quotes, and a count of the rest."""
    return listing(list(names)[:most]) + and_more(len(names) - most)


def and_more(count: int) -> str:
    """The end of a list that leaves out so many, or nothing."""
    return f" and {count:,} more" if count > 0 else ""


def series(parts: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else parts[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float | None) -> str:
    """Cents, or two digits of an amount under ten cents. None is an unknown amount, which is not 0."""
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.{1 - math.floor(math.log10(amount))}f}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the nearest choice; or nothing."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word[:100].lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[nearest[0]])}?" if nearest else ""


def value_text(value: JSON) -> str:
    return "(none)" if value is None else as_text(value)


def runs_per_figure(gauge: str, *means: float | None) -> int:
    """Costs that are shown together are per 1,000 runs if any is under a cent. All else is per run."""
    return 1000 if gauge == "std.spend" and any(mean and mean < 0.01 for mean in means) else 1


def spent_text(known: float, unknown_calls: int) -> str:
    """A total is only a lower bound if some calls' costs are not known."""
    if not unknown_calls:
        return dollars(known)
    return f"at least {dollars(known)}; {counted(unknown_calls, 'call')} of unknown cost"
