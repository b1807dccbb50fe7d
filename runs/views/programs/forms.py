"""Declaring a prompt or a recorded program, and running a program once."""

from typing import Any

from django import forms

from gauges.core.config import ProgramConfig
from gauges.core.config_file import validate
from gauges.core.jsontext import JSON, loads
from gauges.core.typed import unix_lines
from gauges.forms.typed_fields import NumberField


class Lines(forms.CharField):
    """Browsers send CRLF, which would make a different version of the same prompt."""

    def __init__(self, rows: int, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "spellcheck": "false"}), **options)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")


class ProgramForm(forms.Form):
    name = forms.CharField()

    def config(self, earlier: dict[str, JSON]) -> ProgramConfig:
        """Settings that the form has no field for keep their `earlier` values."""
        stated = {key: value for key, value in (earlier | self.cleaned_data).items() if value not in (None, "")}
        del stated["name"]
        return validate(ProgramConfig, stated, "The program")


class PromptForm(ProgramForm):
    model = forms.CharField(help_text="provider/model", widget=forms.TextInput({"list": "models"}))
    prompt = Lines(7, help_text="{{ input.text }} stands for the input's field named text.")
    system = Lines(2, label="System message", required=False)
    returns = forms.CharField(
        required=False,
        help_text="Optional. The fields of a structured output, such as priority: string, urgent: bool.",
    )
    temperature = NumberField()
    max_tokens = forms.IntegerField(label="Most tokens", required=False, min_value=1)
    reasoning_effort = forms.CharField(required=False)

    def clean_returns(self) -> dict[str, str] | None:
        parts = [part.partition(":") for part in self.cleaned_data["returns"].split(",") if part.strip()]
        return {name.strip(): kind.strip() or "string" for name, _, kind in parts} or None


class RecordedForm(ProgramForm):
    recorded = forms.CharField(
        label="Field with the outputs",
        help_text="A path into each case, such as meta.answer.",
        widget=forms.TextInput({"list": "paths"}),
    )


class RunForm(forms.Form):
    input = Lines(9, help_text="A JSON object with a key for each field.")
    reference = Lines(
        2, required=False, help_text="Optional JSON. Gauges that need a reference skip a run without one."
    )
    scenario = forms.CharField(required=False, help_text="Optional. Labels are looked up by it.")

    def clean_input(self) -> JSON:
        return self._parsed("input")

    def clean_reference(self) -> JSON:
        return self._parsed("reference")

    def _parsed(self, name: str) -> JSON:
        try:
            return loads(text) if (text := self.cleaned_data[name]) else None
        except ValueError as fault:
            advice = ' Replace the curly quotes with straight ones (").' if "“" in text else ""
            raise forms.ValidationError(f"This is not JSON: {fault}.{advice}") from None
