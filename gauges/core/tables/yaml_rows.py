"""YAML, built from the parser's events so that a list streams and an alias cannot multiply without bound."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import yaml

from gauges.core.jsontext import JSON, MAX_DEPTH
from gauges.core.tables.documents import open_document
from gauges.core.tables.rows import MAX_ROW_CHARACTERS, Row, Source, unpacked_limit
from gauges.core.wording import quoted

# Only what JSON would read alike gets a type, so that 007, no, 12:30 and 2024-01-31 stay text.
_WORDS = {"": None, "~": None, "null": None, ".nan": None, "true": True, "false": False}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,999})")
_REAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+([eE][-+]?[0-9]+)?|-?[1-9][eE][-+][0-9]+")
_NOT_FINITE = re.compile(r"[-+]?\.inf|[-+]\.nan", re.IGNORECASE)
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool", "null", "map", "seq"))}


def read(source: Source) -> Iterator[Row]:
    with source.text() as text:
        try:
            builder = _Builder(source, text)
            rows = builder.rows()
            first = list(islice(rows, 2))
            if len(first) == 1 and not builder.has_list:
                yield from open_document(source, first[0])
            else:
                yield from chain(first, rows)
        except yaml.YAMLError as fault:
            mark = getattr(fault, "problem_mark", None)
            problem = getattr(fault, "problem", None) or "it holds a control character"
            place = f"line {mark.line + 1}" if mark else "in its text"
            raise source.refuse(place, f"this is not valid YAML: {problem}.") from None


def _place(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"


class _Builder:
    def __init__(self, source: Source, text: TextIO) -> None:
        self.source = source
        self.events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.has_list = False
        self.anchors: dict[str, tuple[JSON, int, int]] = {}
        # Sizes count an alias as the characters that it stands for.
        self.size = self.row_start = self.deepest = 0
        self.max_size = unpacked_limit(source.path.stat().st_size)

    def rows(self) -> Iterator[Row]:
        for event in self.events:
            if isinstance(event, yaml.SequenceStartEvent):
                self.has_list = True
                yield from map(self.row, self.children())
            elif isinstance(event, yaml.MappingStartEvent) or (isinstance(event, yaml.ScalarEvent) and event.value):
                yield self.row(event)

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def row(self, event: Any) -> Row:
        self.row_start = self.size
        return self.source.record(_place(event), self.value(event, 1))

    def value(self, event: Any, depth: int) -> JSON:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.source.refuse(_place(event), f"the alias *{event.anchor} names no finished value above.")
            value, size, height = self.anchors[event.anchor]
            self.count(event, size, depth + height)
            return value
        if event.tag not in _TAGS:
            raise self.source.refuse(_place(event), f"the tag {quoted(event.tag)} has no JSON form. Remove it.")
        start, deepest, self.deepest = self.size, self.deepest, 0
        if isinstance(event, yaml.ScalarEvent):
            self.count(event, len(event.value) + 3, depth - 1)
            value = self.scalar(event)
        else:
            self.count(event, 3, depth)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = [self.value(child, depth + 1) for child in self.children()] if is_list else self.mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - start, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def count(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.source.too_deep(_place(event))
        if self.size - self.row_start > MAX_ROW_CHARACTERS:
            raise self.source.too_long(_place(event))
        if self.size > self.max_size:
            raise self.source.refuse(_place(event), f"the aliases expand to more than {self.max_size >> 20} MiB.")

    def mapping(self, depth: int) -> dict[str, JSON]:
        own: dict[str, JSON] = {}
        merged: dict[str, JSON] = {}
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.source.refuse(_place(key), "a key must be text. Put a value that starts with {{ in quotes.")
            if key.value in own:
                raise self.source.refuse(_place(key), f"the key {quoted(key.value)} appears twice.", key.value)
            self.count(key, len(key.value), depth)
            value = self.value(next(self.events), depth + 1)
            if key.value == "<<" and not key.style:
                for defaults in value if isinstance(value, list) else [value]:
                    merged = self.source.row(_place(key), defaults).values | merged
            else:
                own[key.value] = value
        return merged | own

    def scalar(self, event: Any) -> JSON:
        text = event.value
        if event.tag.endswith(("str", "!")) if event.tag else event.style:
            return text
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if _INTEGER.fullmatch(text):
            return int(text)
        is_real = _REAL.fullmatch(text)
        if _NOT_FINITE.fullmatch(text) or (is_real and not math.isfinite(float(text))):
            raise self.source.refuse(_place(event), f"{quoted(text)} is not a finite number. Write null or text.")
        return float(text) if is_real else text
