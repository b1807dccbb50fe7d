"""Replacing what `[redact]` names by masks such as [email:kqzmbtrwpdhs].

A mask is a keyed hash of the text that it replaces. So equal values stay equal and different ones different, be they
ids, users, the keys of an object, or an output and its reference.
"""

import hmac
import json
import re
import time
from collections.abc import Callable
from typing import Any

from gauges.core.config import RedactConfig
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, parsed
from gauges.core.metrics.matching import compile_pattern
from gauges.core.redaction.kinds import FINDERS, is_named_phone
from gauges.core.wording import quoted

# 52 bits. Without digits or vowels, a mask looks like no number and spells no word.
LETTERS, LENGTH = "bcdfghjklmnpqrstvwxz", 12
OF_PATTERN = "redacted"
_MASK = re.compile(rf"(\[(?:{'|'.join([*FINDERS, OF_PATTERN])}):[{LETTERS}]{{{LENGTH}}}\])")
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?[0-9][0-9.eE+-]*')
# The user's patterns start with a second of CPU, and earn more with all that they read.
FIRST_SECONDS, SECONDS_AFTER_REFUSAL, SECONDS_A_TEXT, SECONDS_A_CHARACTER = 1.0, 0.05, 1e-4, 2e-6
SHORT = 40


class Redactor:
    """For one request or one batch. Masking twice changes nothing more. Raises Refused if a pattern is too slow.

    `hide` takes the secrets out of a text. It goes first, since a key with a mask inside it would not be known again.
    """

    def __init__(self, rules: RedactConfig, key: bytes, hide: Callable[[str], str] = str) -> None:
        self._finders = [(str(kind), find) for kind, find in FINDERS.items() if kind in rules.kinds]
        self._reads_phones = "phone" in rules.kinds
        self._patterns = [compile_pattern(pattern) for pattern in rules.patterns]
        self._key, self._hide = key, hide
        self._seconds = FIRST_SECONDS
        self._short: dict[str, str] = {}

    def within(self, value: JSON, name: str = "") -> JSON:
        """`name` is the key that holds the value. A number that is masked becomes a text."""
        if isinstance(value, str):
            return self.text(value, name)
        if isinstance(value, dict):
            return {self.text(key): self.within(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.within(item, name) for item in value]
        if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 1e19):
            digits = str(int(value))
            return value if (masked := self.text(digits, name)) == digits else masked
        return value

    def text(self, text: str, name: str = "") -> str:
        if len(text) > SHORT:
            return self._masked(text)
        if (masked := self._short.get(text)) is None:
            masked = self._short[text] = self._masked(text)
        if name and self._reads_phones and masked == text and is_named_phone(name, text):
            return self._mask("phone", text)
        return masked

    def _masked(self, text: str) -> str:
        masked = self._in_either(text)
        return masked if masked == text or (hidden := self._hide(text)) == text else self._in_either(hidden)

    def _in_either(self, text: str) -> str:
        return self._in_json(text) if _is_json(text) else self._in_prose(text)

    def _in_json(self, text: str) -> str:
        """Value by value, so that escapes hide nothing, and the text stays JSON and keeps its layout."""
        name = ""

        def replace(token: re.Match[str]) -> str:
            nonlocal name
            written, colon = token[1] or token[0], token[2] or ""
            value = written[1:-1] if token[1] and "\\" not in written else json.loads(written)
            masked = self.within(value, "" if colon else name)
            name = value if colon else name
            return token[0] if masked == value else json.dumps(masked, ensure_ascii=written.isascii()) + colon

        return _TOKEN.sub(replace, text)

    def _in_prose(self, text: str) -> str:
        if "[" not in text:
            return self._replaced(text)
        return "".join(part if index % 2 else self._replaced(part) for index, part in enumerate(_MASK.split(text)))

    def _replaced(self, text: str) -> str:
        """All rules read the text as it came, and what overlaps becomes one mask, so no part of a match is left."""
        found = [(start, end, kind) for kind, find in self._finders for start, end in find(text)]
        for pattern in self._patterns:
            found += self._matches(pattern, text)
        if not found:
            return text
        merged: list[tuple[int, int, str]] = []
        for start, end, kind in sorted(found, key=lambda each: (each[0], -each[1])):
            if merged and start < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]), merged[-1][2])
            else:
                merged.append((start, end, kind))
        parts, done = [], 0
        for start, end, kind in merged:
            parts += [text[done:start], self._mask(kind, text[start:end])]
            done = end
        return "".join([*parts, text[done:]])

    def _matches(self, pattern: Any, text: str) -> list[tuple[int, int, str]]:
        self._seconds += SECONDS_A_TEXT + SECONDS_A_CHARACTER * len(text)
        began = time.thread_time()
        try:
            matches = pattern.finditer(text, timeout=max(self._seconds, SECONDS_A_TEXT))
            found = [(match.start(), match.end(), OF_PATTERN) for match in matches if match[0]]
        except (TimeoutError, MemoryError):
            self._seconds = SECONDS_AFTER_REFUSAL
            raise Refused(
                f"The pattern {quoted(pattern.pattern)} of [redact] is too slow on a text of {len(text):,} characters, "
                "so the run was not stored. Simplify it in evalsite.toml: a repeat within a repeat is the usual cause.",
                field="redact.patterns",
            ) from None
        self._seconds -= time.thread_time() - began
        return found

    def _mask(self, kind: str, text: str) -> str:
        number = int.from_bytes(hmac.digest(self._key, text.encode(errors="surrogatepass"), "sha256")[:10])
        letters = (LETTERS[number // len(LETTERS) ** place % len(LETTERS)] for place in range(LENGTH))
        return f"[{kind}:{''.join(letters)}]"


def _is_json(text: str) -> bool:
    """An object, a list or a text in quotes."""
    if text.startswith('"'):
        return isinstance(parsed(f"[{text}]"), list)
    return parsed(text) is not text
