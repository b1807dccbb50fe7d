"""JSON and JSON Lines: a list of objects or a run of them, under either ending."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, dumps, is_too_deep
from gauges.core.tables.documents import is_frame, open_document
from gauges.core.tables.rows import CHUNK, MAX_DOCUMENT_CHARACTERS, MAX_ROW_CHARACTERS, Row, Source
from gauges.core.wording import quoted

_SPACE = re.compile(r"[\s\ufeff]*")
_HINTS = (
    (r"```", "Remove the code fence."),
    (r"//|/\*|#", "JSON has no comments."),
    (r"[“”„'‘]", 'JSON needs straight double quotes (").'),
    (r"True|False|None", "JSON spells these true, false and null."),
    (r",?\s*[]}]", "Look for a comma too many."),
    (r"[0-9]", "A number with a leading zero or a decimal comma needs quotes."),
)


def read(source: Source) -> Iterator[Row]:
    with source.text() as text:
        scanner = _Scanner(source, text)
        if scanner.peek() == "[":
            yield from scanner.items()
        elif scanner.peek():
            is_lines = re.search(r"\.(jsonl|ndjson)(\.gz)?$", source.name.lower())
            first = scanner.row(MAX_ROW_CHARACTERS if is_lines else MAX_DOCUMENT_CHARACTERS)
            is_large = scanner.size > MAX_ROW_CHARACTERS
            if not scanner.peek() and (not is_lines or is_frame(first.values)):
                for row in open_document(source, first):
                    if is_large and not source.layout.rows and len(dumps(row.values)) > MAX_ROW_CHARACTERS:
                        raise source.too_long(row.place)
                    yield row
                return
            if is_large:
                raise source.too_long(first.place)
            yield first
            while scanner.peek():
                yield scanner.row()


class _Scanner:
    """Decodes one value at a time from a window on the file, and knows its line."""

    def __init__(self, source: Source, text: TextIO) -> None:
        self.source = source
        self.text = text
        self.window = ""
        self.position = 0
        self.line = 1
        self.size = 0
        self.not_finite = False
        self.decoder = json.JSONDecoder(object_pairs_hook=self.build, parse_float=self.real, parse_constant=self.real)

    def real(self, text: str) -> float | None:
        if text == "NaN":
            return None
        if not math.isfinite(number := float(text)):
            self.not_finite = True
        return number

    def build(self, pairs: list[tuple[str, JSON]]) -> dict[str, JSON]:
        value = dict(pairs)
        if len(value) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise self.source.refuse(f"line {self.line}", f"the key {quoted(key)} appears twice in one object.", key)
        return value

    def extend(self) -> bool:
        """Reads on, doubling the window. Says whether there was more."""
        more = self.text.read(max(CHUNK, len(self.window) - self.position))
        if more:
            self.window, self.position = self.window[self.position :] + more, 0
        return bool(more)

    def move_to(self, position: int) -> None:
        self.line += self.window.count("\n", self.position, position)
        self.position = position

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            if space := _SPACE.match(self.window, self.position):
                self.move_to(space.end())
            if self.position < len(self.window) or not self.extend():
                return self.window[self.position : self.position + 1]

    def items(self) -> Iterator[Row]:
        self.position += 1
        while self.peek() != "]":
            yield self.row()
            if self.peek() == ",":
                self.position += 1
            elif self.peek() != "]":
                raise self.source.refuse(f"line {self.line}", "expected a comma or the ] that closes the list.")
        self.position += 1
        if self.peek():
            raise self.source.refuse(f"line {self.line}", "there is more text after the end of the list.")

    def too_long(self, place: str, limit: int) -> Refused:
        if limit == MAX_ROW_CHARACTERS:
            return self.source.too_long(place)
        problem = f"a file that is one object may have {limit:,} characters at most. Save it as JSON Lines."
        return self.source.refuse(place, problem)

    def row(self, limit: int = MAX_ROW_CHARACTERS) -> Row:
        place = f"line {self.line}"
        value, end = self.decode(place, limit)
        row = self.source.record(place, value)
        self.size = end - self.position
        if self.size > limit:
            raise self.too_long(place, limit)
        if is_too_deep(value, self.window[self.position : end]):
            raise self.source.too_deep(place)
        if self.not_finite:
            raise self.source.infinite(place, next(_not_finite(row.values, "")))
        self.move_to(end)
        return row

    def decode(self, place: str, limit: int) -> tuple[JSON, int]:
        while True:
            self.not_finite = False
            try:
                return self.decoder.raw_decode(self.window, self.position)
            except RecursionError:
                raise self.source.too_deep(place) from None
            except json.JSONDecodeError as fault:
                may_be_cut = fault.msg.startswith("Unterminated") or fault.pos > len(self.window) - 20
                if may_be_cut and len(self.window) - self.position > limit:
                    raise self.too_long(place, limit) from None
                if not (may_be_cut and self.extend()):
                    raise self.source.refuse(place, self.explain(fault)) from None
            except ValueError:
                raise self.source.refuse(place, "a number has too many digits. Put it in quotes.") from None

    def explain(self, fault: json.JSONDecodeError) -> str:
        line = self.line + self.window.count("\n", self.position, fault.pos)
        rest = self.window[fault.pos : fault.pos + 30]
        near = quoted(rest.partition("\n")[0]) if rest.strip() else "the end"
        hint = next((hint for pattern, hint in _HINTS if re.match(pattern, rest)), "")
        where = near if line == self.line else f"{near} on line {line}"
        return f"this is not valid JSON. {fault.msg.removesuffix(' at')} at {where}. {hint}".strip()


def _not_finite(value: JSON, path: str) -> Iterator[str]:
    if isinstance(value, float) and not math.isfinite(value):
        yield path[1:]
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_finite(item, f"{path}.{key}")
