"""The form that declares a metric version. Each check's fields are made from the registry."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from django import forms
from django.http import QueryDict
from pydantic.fields import FieldInfo

from evalsite.pages.fields import CodeField, NumberField, WordField, unquoted
from evalsite.pages.responses import RefusedInput
from gauges.core.config_file import check_name, to_toml
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.metrics.check import EDITION, ROLES
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.registry import CHECKS
from gauges.core.record import ROOTS
from runs.actions.metrics import check_metric

if TYPE_CHECKING:
    from gauges.models import MetricVersion


GATE, WEIGHTS = "gate", "weights"
MOST_CHECKS = 100


class LinesField(CodeField):
    """A list, an entry to a line. `lone` says when a single line is a value by itself."""

    def __init__(self, *, lone: Literal["never", "path", "always"], **options: Any) -> None:
        super().__init__(rows=2, **options)
        self.lone = lone

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | str | None:
        lines = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        if len(lines) == 1 and self.lone == "always":
            return lines[0]
        if len(lines) == 1 and self.lone == "path" and "." in (path := unquoted(lines[0])):
            return path if path.partition(".")[0] in ROOTS else lines
        return lines or None


class PatternField(CodeField):
    """A space at either end is part of a pattern. A line break there is a stray Enter, which nothing would show."""

    def to_python(self, value: Any) -> str:
        return super().to_python(value).strip("\n")


def _select(choices: dict[str, str]) -> forms.NullBooleanSelect:
    select = forms.NullBooleanSelect()
    select.choices = list(choices.items())
    return select


def _option_field(name: str, option: FieldInfo) -> forms.Field:
    words: dict[str, Any]
    kind, words = (
        option.annotation,
        {"label": name.replace("_", " ").capitalize(), "help_text": option.description or ""},
    )
    if kind is bool:
        return forms.BooleanField(required=False, initial=option.default, label=option.description)
    if kind == bool | None:
        choices = {"unknown": "As the edition has it", "true": "Yes", "false": "No"}
        return forms.NullBooleanField(widget=_select(choices), **words)
    if kind == int | None:
        return forms.IntegerField(required=False, min_value=1, **words)
    if kind is float:
        return NumberField(initial=option.default, **words)
    if get_origin(kind) is Literal:
        return forms.ChoiceField(choices={each: each for each in get_args(kind)}, required=False, **words)
    if name == "after":
        return forms.CharField(required=False, **words)
    if kind is str:
        return PatternField(rows=2, **words)
    if get_origin(kind) is dict:
        return CodeField(rows=4, label=name, help_text="As JSON.")
    words["help_text"] += " An entry a line."
    return LinesField(
        lone="never" if get_origin(kind) is list else "always" if str in get_args(kind) else "path", **words
    )


class CheckForm(forms.Form):
    """One check in the gate or among the weights."""

    def __init__(self, data: QueryDict | None, *, number: int, part: str, check: str, initial: JSON = None) -> None:
        given = {key: as_text(value) if isinstance(value, dict) else value for key, value in (initial or {}).items()}
        super().__init__(data, prefix=f"check{number}", initial=given)
        self.number, self.part, self.check, self.description = number, part, check, CHECKS[check].description
        if part == WEIGHTS:
            self.fields["weight"] = NumberField()
        options = CHECKS[check].model.model_fields
        self.fields |= {o.alias or n: _option_field(o.alias or n, o) for n, o in options.items() if n not in ROLES}
        self.main = list(self.fields)
        if part == WEIGHTS:
            self.fields["title"] = WordField(label="Component's name", placeholder=check)
        else:
            self.fields["at_least"] = NumberField(label="Passes at", help_text="1, unless you give a lower value.")
        self.fields |= {role: WordField(label=f"Its own {role}", offers="all-paths") for role in ROLES}

    @property
    def key(self) -> str:
        return f"{self.number} {self.part} {self.check}"

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.main]

    def further_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in self.main]

    def has_further_values(self) -> bool:
        return any(field.value() for field in self.further_fields())

    def clean(self) -> None:
        if self.part == WEIGHTS and "weight" not in self.errors and self.cleaned_data["weight"] is None:
            self.add_error("weight", "Give a weight from 0 to 1.")

    def entry(self) -> dict[str, JSON]:
        stated = {key: value for key, value in self.cleaned_data.items() if value is not None and value != ""}
        return {"check": self.check} | {key: value for key, value in stated.items() if key != "title"}


class MetricForm(forms.Form):
    """`extended` is the version that the fields start from. After validation, `definition` is the new one's."""

    name = WordField(label="Metric", placeholder="answer_quality")
    version = WordField(initial="v1")
    edition = forms.TypedChoiceField(
        choices={EDITION: f"{EDITION}: the current rules", 1: "1: the first rules"},
        coerce=int,
        required=False,
        help_text="How checks read numbers, words, lists and JSON.",
    )
    candidate = WordField(initial="output", offers="output-paths", help_text="What is judged.")
    unwrap = WordField(help_text="An output that has this key is judged by that field.")
    source = WordField(offers="case-paths", placeholder="input.text", help_text="For checks of an edit.")
    reference = WordField(offers="case-paths", placeholder="reference.answer", help_text="The expected answer.")
    pass_at = NumberField(label="Passes at", help_text="From this score on, a run is ok. Optional.")
    constraints = WordField(offers="case-paths", help_text="The path to each case's list of constraints.")
    model = WordField(placeholder="provider/model", offers="models")
    cap = NumberField(initial=0.3, help_text="The highest score if one is violated.")

    def __init__(self, data: QueryDict | None, *, extended: MetricVersion | None, initial: dict[str, JSON]) -> None:
        base = extended.definition if extended else {}
        super().__init__(data, initial=base | base.get("semantic", {}) | {"edition": EDITION} | initial)
        self.extended, self.definition = extended, dict[str, JSON]()
        self.fields["name"].disabled = extended is not None
        self.checks = _checks_of(base) if data is None else _posted_checks(data)

    def gate(self) -> list[CheckForm]:
        return [check for check in self.checks if check.part == GATE]

    def weights(self) -> list[CheckForm]:
        return [check for check in self.checks if check.part == WEIGHTS]

    def clean(self) -> None:
        for check in self.checks:
            for name, errors in check.errors.items():
                self.add_error(None, f"{check.check}, {name}: {errors[0]}")
        for part in (GATE, WEIGHTS):
            if "save" in self.data and (chosen := self.data.get(f"new_{part}")) in CHECKS:
                self.add_error(None, f"{chosen} was chosen for the {part}, but not added. Add it, or store without it.")
        if self.errors or not all(check.is_bound for check in self.checks):
            return
        values = self.cleaned_data
        try:
            check_name(values["name"], "metric")
            draft = check_metric(name=values["name"], version=values["version"], declaration=self._declaration())
            self.definition = draft.definition
        except Refused as refusal:
            self.refuse(refusal)

    def refuse(self, refusal: Refused) -> None:
        self.add_error(refusal.field if refusal.field in self.fields else None, RefusedInput(refusal))

    def hold_errors(self) -> None:
        """Adding or removing a check is no attempt to save, so nothing is wrong yet."""
        for form in (self, *self.checks):
            form.errors.clear()

    def toml(self) -> str:
        """With `extends`, only what differs. A part that was removed cannot be said that way."""
        stated = self.definition
        if self.extended and set(base := self.extended.definition) <= set(stated):
            stated = {"extends": self.extended.version} | {k: v for k, v in stated.items() if base.get(k) != v}
        return to_toml(("metrics", self.cleaned_data["name"], self.cleaned_data["version"]), stated)

    def _declaration(self) -> dict[str, JSON]:
        values = self.cleaned_data
        titles = [check.cleaned_data["title"] or check.check for check in self.weights()]
        if twice := [title for title, times in Counter(titles).items() if times > 1]:
            raise Refused(f"Two components are called {twice[0]}. Give one of them a name of its own.")
        declaration = {key: values[key] for key in (*ROLES, "unwrap", "pass_at") if values[key] not in (None, "")}
        declaration["edition"] = values["edition"] or EDITION
        if values["constraints"]:
            declaration["semantic"] = {
                k: values[k] for k in ("constraints", "model", "cap") if values[k] not in (None, "")
            }
        return declaration | {
            GATE: [check.entry() for check in self.gate()],
            WEIGHTS: {title: check.entry() for title, check in zip(titles, self.weights(), strict=True)},
        }


def _checks_of(definition: dict[str, JSON]) -> list[CheckForm]:
    if not definition:
        return []
    metric = MetricDefinition.model_validate(definition)
    uses = [(GATE, use, "") for use in metric.gate] + [(WEIGHTS, use, title) for title, use in metric.weights.items()]
    return [
        CheckForm(
            None,
            number=number,
            part=part,
            check=use.check,
            initial=use.to_json() | {"title": "" if title == use.check else title},
        )
        for number, (part, use, title) in enumerate(uses)
    ]


def _posted_checks(data: QueryDict) -> list[CheckForm]:
    """The checks that the page listed, less one to `remove`, and with one to `add` to a part."""
    keys = [key for key in data.getlist("checks") if key != data.get("remove")]
    if len(keys) + ("add" in data) > MOST_CHECKS:
        raise Refused(f"The form takes {MOST_CHECKS} checks at most. Declare a larger metric in evalsite.toml.")
    checks = []
    for key in keys:
        match key.split():
            case [number, "gate" | "weights" as part, check] if number.isdecimal() and len(number) < 6:
                if check in CHECKS:
                    checks.append(CheckForm(data, number=int(number), part=part, check=check))
    if (target := data.get("add", "")) in (GATE, WEIGHTS) and (check := data.get(f"new_{target}", "")) in CHECKS:
        free = max((each.number for each in checks), default=-1) + 1
        alone = not any(each.part == WEIGHTS for each in checks)
        checks.append(CheckForm(None, number=free, part=target, check=check, initial={"weight": 1} if alone else {}))
    return checks
