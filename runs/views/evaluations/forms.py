"""The forms that start, rescore and resume evaluations."""

from typing import Any

from django import forms

from gauges.core.errors import Refused
from gauges.forms.typed_fields import NumberField
from runs.evaluations.proposing import Offer
from runs.evaluations.starting import MOST_REPEATS, Request


class Dollars(NumberField):
    def to_python(self, value: Any) -> Any:
        return super().to_python(value.replace("$", "") if isinstance(value, str) else value)


class WholeNumber(NumberField):
    def clean(self, value: Any) -> int | None:
        number = super().clean(value)
        if number is not None and not number.is_integer():
            raise forms.ValidationError("Write a whole number.")
        return None if number is None else int(number)


class CapForm(forms.Form):
    spend_cap = Dollars(label="Spend cap, in USD", help_text="Work pauses there, and can be resumed.")

    def cap(self) -> float | None:
        """For an action that has no page of its own to show an error on."""
        if not self.is_valid():
            raise Refused(first_error(self))
        return self.cleaned_data["spend_cap"]


class PinnedRunForm(CapForm):
    """For suppose and settle."""

    program = forms.CharField()
    repeats = forms.IntegerField(min_value=1, max_value=MOST_REPEATS)


class JudgingForm(CapForm):
    gauges = forms.MultipleChoiceField(
        error_messages={"required": "Tick at least one.", "invalid_choice": "%(value)s is not for this program."}
    )

    def __init__(self, data: dict[str, Any], offers: list[Offer]) -> None:
        super().__init__(data)
        self.offers = offers
        self.choose("gauges", [(offer.name, offer.name) for offer in offers])
        self.fields["gauges"].required = any(not offer.lacking for offer in offers)

    def choose(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


class EvaluationForm(JudgingForm):
    program = forms.ChoiceField()
    dataset = forms.ChoiceField()
    version = forms.TypedChoiceField(label="Dataset version", coerce=int)
    split = forms.ChoiceField(required=False)
    repeats = WholeNumber(help_text="Each is a pass of its own over the cases.")
    limit = WholeNumber(label="Only the first N cases")
    seed = WholeNumber(help_text="Sets the order of the cases.")
    concurrency = WholeNumber(help_text="Runs at once. Empty leaves it to the program.")
    optimization_allowed = forms.BooleanField(label="An optimizer is reading these scores", required=False)

    def request(self) -> Request:
        return Request(**{name: value for name, value in self.cleaned_data.items() if value not in (None, "")})


def first_error(form: forms.Form) -> str:
    name, errors = next(iter(form.errors.items()))
    return f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0])
