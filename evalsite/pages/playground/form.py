"""The editor of a draft. It takes whatever is typed, so that an unfinished draft is kept too: running checks it."""

import json
from collections.abc import Callable
from contextlib import suppress

from django import forms

from evalsite.pages.fields import CodeField, WordField, returns_in, returns_text
from gauges.core.errors import Refused
from gauges.core.gauge import number_text
from gauges.core.jsontext import JSON, loads, storable
from gauges.core.typed import parse_number

NUMBERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens")


class DraftForm(forms.Form):
    model = WordField(placeholder="provider/model", offers="models")
    system = CodeField(rows=3, label="System message")
    prompt = CodeField(rows=8)
    returns = WordField(placeholder="Text, or fields such as team: string")
    messages = WordField(label="Conversation", placeholder="input.messages")
    tools = CodeField(rows=4, help_text="JSON, or a path such as input.tools. No tool is run.")
    temperature = WordField()
    max_tokens = WordField(label="Most tokens")
    top_p = WordField(label="Top p")
    max_completion_tokens = WordField(label="Most completion tokens")
    reasoning_effort = WordField()
    extra = CodeField(rows=2, help_text="JSON for the request's body.")

    @classmethod
    def showing(cls, declaration: dict[str, JSON]) -> "DraftForm":
        return cls(initial={name: storable(_text(name, declaration.get(name))) for name in cls.base_fields})

    def declaration(self, earlier: dict[str, JSON]) -> dict[str, JSON]:
        """What has no field, or was not edited, keeps its `earlier` value to the byte."""
        stated = dict(earlier)
        for name, field in self.fields.items():
            text = field.to_python(storable(self.data.get(name, ""))) or ""
            if text != field.to_python(storable(_text(name, earlier.get(name)))):
                stated[name] = _value(name, text) if text.strip() else None
        return {name: value for name, value in stated.items() if value is not None}


def _text(name: str, value: JSON) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if name == "returns":
        return returns_text(value)
    return number_text(value) if name in NUMBERS else json.dumps(value, ensure_ascii=False, indent=2)


READERS: dict[str, Callable[[str], JSON]] = {
    **dict.fromkeys(NUMBERS, parse_number),
    "returns": returns_in,
    "extra": loads,
    "tools": str.strip,
}


def _value(name: str, text: str) -> JSON:
    with suppress(Refused, ValueError):
        return READERS.get(name, str)(text)
    return text
