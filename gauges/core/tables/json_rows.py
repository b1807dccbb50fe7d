"""JSON and JSON Lines: a list of objects or a run of them, under either ending."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from gauges.core.jsontext import JSON
from gauges.core.tables.rows import CHUNK, MAX_ROW_CHARACTERS, Row, Source, is_too_deep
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
            first = scanner.row()
            if not scanner.peek() and not re.search(r"\.(jsonl|ndjson)(\.gz)?$", source.name.lower()):
                yield from source.unwrap(first.place, first.values)
                return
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
        self.not_finite = False
        self.decoder = json.JSONDecoder(object_pairs_hook=self.build, parse_float=self.real, parse_constant=self.real)

    def real(self, text: str) -> float:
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

    def row(self) -> Row:
        place = f"line {self.line}"
        value, end = self.decode(place)
        row = self.source.row(place, value)
        if end - self.position > MAX_ROW_CHARACTERS:
            raise self.source.too_long(place)
        if is_too_deep(value, self.window[self.position : end]):
            raise self.source.too_deep(place)
        if self.not_finite:
            field = next(_not_finite(value, ""))
            problem = f"the field {quoted(field)} is NaN or infinite, which JSON cannot hold. Write null or text."
            raise self.source.refuse(place, problem, field)
        self.move_to(end)
        return row

    def decode(self, place: str) -> tuple[JSON, int]:
        while True:
            self.not_finite = False
            try:
                return self.decoder.raw_decode(self.window, self.position)
            except RecursionError:
                raise self.source.too_deep(place) from None
            except json.JSONDecodeError as fault:
                may_be_cut = fault.msg.startswith("Unterminated") or fault.pos > len(self.window) - 20
                if may_be_cut and len(self.window) - self.position > MAX_ROW_CHARACTERS:
                    raise self.source.too_long(place) from None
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
