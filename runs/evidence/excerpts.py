"""One-line forms of JSON values, for tables."""

from itertools import dropwhile

from gauges.core.conversations import messages_in, turns_of
from gauges.core.jsontext import JSON, as_text, storable

LENGTH, DEPTH, MOST_KEYS = 240, 3, 20
LAST_MESSAGES = 8


def excerpt(value: JSON, length: int = LENGTH, role: str = "assistant") -> str:
    """Braces and quotes are left out, and so is the key of an object that has only one.

    A conversation gives the last message of `role`.
    """
    text = " ".join(_plain(value, length, DEPTH, role).split())
    return storable(text if len(text) <= length else text[: length - 1] + "…")


def input_excerpt(value: JSON, length: int = LENGTH) -> str:
    return excerpt(value, length, "user")


def led_by(line: str, key: str) -> str:
    """An object's excerpt from the value of `key` on, without that key. What stood before it follows."""
    before, found, rest = f" · {line}".partition(f" · {key}: ")
    return rest + before if key and found else line


def holds_conversation(value: JSON, depth: int = DEPTH) -> bool:
    """Whether it is one, or an object with one among its fields."""
    if messages_in(value):
        return True
    return isinstance(value, dict) and depth > 1 and any(holds_conversation(part, depth - 1) for part in value.values())


def last_said(messages: list[JSON], role: str) -> str:
    """The role's last text; or else its last calls; or else the last text of anyone."""
    for count in (LAST_MESSAGES, len(messages)):
        turns = turns_of(messages[-count:]) or []
        if count < len(messages):
            # Before the first reply, a result whose call was cut off would pass for the user's words.
            turns = list(dropwhile(lambda turn: turn.role != "assistant", turns))
        if said := [turn.text for turn in turns if turn.role == role and turn.text.strip()]:
            return said[-1]
    if calls := [turn.calls for turn in turns if turn.role == role and turn.calls]:
        return "Calls " + ", ".join(call.name for call in calls[-1])
    return next((turn.text for turn in reversed(turns) if turn.text), "")


def _plain(value: JSON, length: int, depth: int, role: str) -> str:
    if value is None:
        return ""
    if isinstance(value, dict | list) and (messages := messages_in(value)):
        return last_said(messages, role).lstrip()[: 2 * length]
    if not isinstance(value, dict) or not depth:
        return as_text(value)[: 2 * length]
    if len(value) == 1:
        return _plain(next(iter(value.values())), length, depth - 1, role)
    keys = list(value)[:MOST_KEYS]
    # What stands before a conversation is mostly the same on every row, as a system prompt is.
    keys.sort(key=lambda key: not (isinstance(value[key], list) and messages_in(value[key])))
    return " · ".join(f"{key}: {_plain(value[key], length, depth - 1, role)}" for key in keys)
