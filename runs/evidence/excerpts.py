"""One-line forms of JSON values, for tables."""

from gauges.core.jsontext import JSON, as_text, storable

LENGTH = 240


def excerpt(value: JSON, length: int = LENGTH) -> str:
    """Braces and quotes are left out, and so is the key of an object that has only one."""
    text = " ".join(_plain(value, length, depth=3).split())
    return storable(text if len(text) <= length else text[: length - 1] + "…")


def led_by(line: str, key: str) -> str:
    """An object's excerpt from the value of `key` on, without that key. What stood before it follows."""
    before, found, rest = f" · {line}".partition(f" · {key}: ")
    return rest + before if key and found else line


def _plain(value: JSON, length: int, depth: int) -> str:
    if value is None:
        return ""
    if not isinstance(value, dict) or not depth:
        return as_text(value)[: 2 * length]
    if len(value) == 1:
        return _plain(next(iter(value.values())), length, depth - 1)
    return " · ".join(f"{key}: {_plain(value[key], length, depth - 1)}" for key in list(value)[:20])
