"""Form fields that take values as people type and paste them."""

from contextlib import suppress
from typing import Any

from django import forms

from gauges.core.errors import Refused
from gauges.core.gauge import number_text
from gauges.core.jsontext import JSON, loads
from gauges.core.typed import parse_number, unix_lines

STRAIGHT = str.maketrans("“”„‘’\u00a0", '"""\'\' ')


class NumberField(forms.Field):
    """Takes 0,9 as well as 0.9, which a browser's own number input does not in every language."""

    def __init__(self, *, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, widget=forms.TextInput({"inputmode": "decimal"}), **options)

    def prepare_value(self, value: Any) -> Any:
        return number_text(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> float | None:
        text = "" if value is None else str(value).strip()
        try:
            return parse_number(text) if text else None
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class WordField(forms.CharField):
    """A name, path or file, without the quotes that it may have been pasted in."""

    def __init__(self, *, placeholder: str = "", offers: str = "", **options: Any) -> None:
        attributes = {"placeholder": placeholder, "list": offers, "autocomplete": "off", "spellcheck": "false"}
        widget = forms.TextInput({key: value for key, value in attributes.items() if value})
        super().__init__(required=False, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return unquoted(super().to_python(value) or "")


class CodeField(forms.CharField):
    """Several lines, kept as typed but for the line ends that a browser adds."""

    def __init__(self, *, rows: int, placeholder: str = "", **options: Any) -> None:
        attributes = {"rows": rows, "placeholder": placeholder, "class": "mono", "spellcheck": "false"}
        super().__init__(required=False, strip=False, widget=forms.Textarea(attributes), **options)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")


def unquoted(text: str) -> str:
    text = text.strip()
    ends = (text[:1] + text[-1:]).translate(STRAIGHT)
    return text[1:-1].strip() if len(text) > 1 and ends in ('""', "''") else text


class Dollars(NumberField):
    def to_python(self, value: Any) -> Any:
        amount = super().to_python(value.replace("$", "") if isinstance(value, str) else value)
        if amount is not None and amount < 0:
            raise forms.ValidationError("Write an amount of 0 or more.")
        return amount


class WholeNumber(NumberField):
    def clean(self, value: Any) -> int | None:
        number = super().clean(value)
        if number is not None and not number.is_integer():
            raise forms.ValidationError("Write a whole number.")
        return None if number is None else int(number)


class CapForm(forms.Form):
    spend_cap = Dollars(label="Spend cap, in USD", help_text="Work pauses there, and can be resumed.")

    def cap(self) -> float | None:
        return checked(self)["spend_cap"]


def checked(form: forms.Form) -> dict[str, Any]:
    """Its values, or Refused: for an action that has no page of its own to show an error on."""
    if not form.is_valid():
        raise Refused(first_error(form))
    return form.cleaned_data


def first_error(form: forms.Form) -> str:
    name, errors = next(iter(form.errors.items()))
    return f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0])


def returns_in(text: str) -> dict[str, str]:
    """A prompt's `returns` as it is typed: `priority: string, urgent: bool`. A field without a type is a string."""
    parts = [part.partition(":") for part in text.split(",") if part.strip()]
    return {name.strip(): kind.strip() or "string" for name, _, kind in parts}


def returns_text(returns: dict[str, str]) -> str:
    return ", ".join(f"{name}: {kind}" for name, kind in returns.items())


def typed_value(text: str) -> JSON:
    """As in a table's cell, only a JSON list or object is more than text."""
    with suppress(ValueError):
        if isinstance(value := loads(text), list | dict):
            return value
    return text


class Lines(forms.CharField):
    """Browsers send CRLF, which would make a different version of the same prompt."""

    def __init__(self, rows: int, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "spellcheck": "false"}), **options)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")
