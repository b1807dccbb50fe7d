"""Reading a span's attributes, into which libraries put JSON as text and lists as numbered keys."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from gauges.core.jsontext import JSON, as_text, loads, storable
from gauges.core.stated_steps import LONGEST_NAME

Attributes: TypeAlias = dict[str, JSON]

# What OpenInference puts in place of content that it was told to hide.
WITHHELD = "__REDACTED__"
_WRAPPERS = "message|message_content|tool_call|document"


def first(values: Iterable[JSON]) -> JSON:
    return next((value for value in values if value is not None), None)


def decoded(value: JSON) -> JSON:
    """JSON that came as a string. An exporter's length limit may have cut it, and then it stays text."""
    try:
        return loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def items(attributes: Attributes, prefix: str) -> list[Attributes]:
    """A list that was flattened into keys such as `prefix.0.message.role`."""
    found: dict[int, Attributes] = {}
    for key, value in under(attributes, prefix).items():
        if match := re.fullmatch(rf"([0-9]{{1,9}})\.(?:(?:{_WRAPPERS})\.)?(.+)", key):
            found.setdefault(int(match[1]), {})[match[2]] = value
    return [found[index] for index in sorted(found)]


def step_name(stated: JSON, unnamed: str = "span") -> str:
    """One that a sender could have stated, so that a bundle takes it."""
    return storable(as_text(stated))[:LONGEST_NAME] or unnamed


def under(attributes: Attributes, prefix: str) -> Attributes:
    prefix += "."
    return {key.removeprefix(prefix): value for key, value in attributes.items() if key.startswith(prefix)}
