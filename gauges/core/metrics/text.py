"""A record's values as metrics read them: as text and as tokens, each worked out once."""

import json
import re
from collections.abc import Callable

from gauges.core.jsontext import JSON, parsed
from gauges.core.metrics.words import words
from gauges.core.record import Record

_TOKEN = re.compile(r"\w+(?:'\w+)*")
_ASCII_WORDS = "".join(char.lower() if _TOKEN.match(char) else " " for char in map(chr, range(128)))

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
# A LaTeX command whose backslash was not doubled reads as a JSON escape.
_LATEX_ESCAPE = re.compile(r"[\b\f]|\t(?=imes|ext|frac)|\r(?=ight)")


def tokenize(text: str) -> list[str]:
    if text.isascii() and "'" not in text:
        # The same tokens, in a quarter of the time.
        return text.translate(_ASCII_WORDS).split()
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


def spelled(value: JSON, fold: Callable[[str], str] = str) -> str:
    """One text for equal values: in an object or a list too, 2.0 is 2. `fold` is applied to every text in it."""

    def settled(part: JSON) -> JSON:
        if isinstance(part, dict):
            return {fold(key): settled(each) for key, each in part.items()}
        if isinstance(part, list):
            return [settled(each) for each in part]
        if isinstance(part, float) and part.is_integer():
            return int(part)
        return fold(part) if isinstance(part, str) else part

    try:
        return text_of(settled(value))
    except RecursionError:
        return fold(text_of(value))


def _unescaped(string: re.Match[str]) -> str:
    return '"' + _LATEX_ESCAPE.sub(lambda escape: json.dumps(escape[0])[1:-1], json.loads(string[0])) + '"'


class Text:
    __slots__ = ("_tokens", "edition", "text", "value")

    def __init__(self, value: JSON, edition: int = 1) -> None:
        self.value, self.edition = value, edition
        self.text = text_of(value)
        self._tokens: list[str] | None = None

    @property
    def data(self) -> JSON:
        return parsed(self.value, any_depth=True)

    @property
    def prose(self) -> str:
        """With JSON's escapes undone. A text keeps the order of its keys."""
        if not isinstance(data := self.data, dict | list):
            return self.text
        written = json.dumps(data, ensure_ascii=False) if isinstance(self.value, str) else self.text
        return _JSON_STRING.sub(_unescaped, written)

    @property
    def tokens(self) -> list[str]:
        if self._tokens is None:
            self._tokens = tokenize(self.text) if self.edition == 1 else words(Text(self.data).prose)
        return self._tokens


class Texts(dict[str, Text]):
    """One record's values by path, as an edition reads them. Looking one up raises MissingPath."""

    __slots__ = ("edition", "record")

    def __init__(self, record: Record, edition: int = 1) -> None:
        self.record, self.edition = record, edition

    def __missing__(self, path: str) -> Text:
        text = self[path] = Text(self.record.at(path), self.edition)
        return text
