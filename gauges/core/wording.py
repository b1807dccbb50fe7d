"""Pieces of messages."""

from collections.abc import Iterable


def quoted(text: str) -> str:
    """Someone's text, made short and printable."""
    shown = text[:60]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return f'"{shown}…"' if len(text) > 60 else f'"{shown}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the nearest choice; or nothing."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word[:100].lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[nearest[0]])}?" if nearest else ""
