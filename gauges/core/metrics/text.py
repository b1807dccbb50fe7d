"""A record's values as metrics read them: as text and as tokens, each worked out once."""

import json
import re

from gauges.core.jsontext import JSON
from gauges.core.record import Record

_TOKEN = re.compile(r"\w+(?:'\w+)*")


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("’", "'"))


def text_of(value: JSON) -> str:
    """Null is empty, 2.0 is "2" as in a table's cell, and the order of an object's keys does not show."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def is_blank(value: JSON) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


class Text:
    __slots__ = ("_tokens", "text", "value")

    def __init__(self, value: JSON) -> None:
        self.value = value
        self.text = text_of(value)
        self._tokens: list[str] | None = None

    @property
    def tokens(self) -> list[str]:
        if self._tokens is None:
            self._tokens = tokenize(self.text)
        return self._tokens


class Texts(dict[str, Text]):
    """One record's values by path. Looking one up raises MissingPath."""

    __slots__ = ("record",)

    def __init__(self, record: Record) -> None:
        self.record = record

    def __missing__(self, path: str) -> Text:
        text = self[path] = Text(self.record.at(path))
        return text
