"""The form that corrects a pin."""

import json
from typing import Any

from django import forms

from evalsite.pages.fields import Lines
from gauges.core.jsontext import JSON, MAX_DEPTH, is_too_deep, loads, storable
from runs.actions.pins import LONGEST_NAME
from runs.results.pins import PinEntry


class TextOrJson(Lines):
    """JSON, or else the text itself. Nothing at all is null."""

    def clean(self, value: Any) -> JSON:
        text = super().clean(value)
        try:
            found = loads(text) if text else None
        except ValueError as fault:
            if text.startswith(("{", "[")):
                advice = "A text that starts with a bracket goes in double quotes."
                raise forms.ValidationError(f"This is not valid JSON: {fault}. {advice}") from None
            return text
        if is_too_deep(found, text):
            raise forms.ValidationError(f"This is nested more than {MAX_DEPTH} levels deep.")
        return found


class PinForm(forms.Form):
    """It sends back what it first showed, so that a stale tab changes only what was typed in it."""

    name = forms.CharField(max_length=LONGEST_NAME)
    input = TextOrJson(8, help_text="A JSON object with a key for each of the program's fields, or plain text.")
    reference = TextOrJson(
        5, required=False, help_text='The right answer, as your gauges read it, such as {"priority": "high"}.'
    )

    def __init__(self, data: Any, initial: dict[str, str]) -> None:
        super().__init__(data, initial=initial)
        for field in self.fields.values():
            field.show_hidden_initial = True


def values_of(pin: PinEntry) -> dict[str, str]:
    return {
        "name": pin.name,
        "input": _as_typed(pin.input),
        "reference": "" if pin.reference == {} else _as_typed(pin.reference),
    }


def _as_typed(value: JSON) -> str:
    """The plainest text that the field reads back as this value."""
    if isinstance(value, str) and storable(value) == value and _reads_back(value):
        return value
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return text if storable(text) == text else json.dumps(value, indent=2)


def _reads_back(text: str) -> bool:
    try:
        return TextOrJson(1).clean(text) == text
    except forms.ValidationError:
        return False
