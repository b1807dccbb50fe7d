"""The forms that start and rescore evaluations. Each choice follows the ones before it."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from django import forms
from django.http import QueryDict

from evalsite.pages.fields import CapForm, WholeNumber, WordField, unquoted
from gauges.core.jsontext import storable
from gauges.core.wording import counted
from runs.actions import proposals
from runs.actions.plans import EvaluationRequest
from runs.actions.proposals import Offer
from runs.actions.sets import SetRequest
from runs.results.datasets import list_dataset_versions
from runs.results.evaluations import find_evaluation
from runs.results.providers import models_to_try

if TYPE_CHECKING:
    from runs.models import Dataset, Program


LEADING = ("program", "dataset", "version")
VARIANT_LISTS = ("also", "models")


class JudgingForm(CapForm):
    gauges = forms.MultipleChoiceField(
        error_messages={"required": "Tick at least one.", "invalid_choice": "%(value)s is not for this program."}
    )

    def __init__(self, data: dict[str, Any], offers: list[Offer]) -> None:
        super().__init__(data)
        self.offers = offers
        self.choose("gauges", [(offer.name, offer.name) for offer in offers])
        self.fields["gauges"].required = any(not offer.misfit for offer in offers)

    def choose(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


class EvaluationForm(JudgingForm):
    program = forms.ChoiceField()
    also = forms.MultipleChoiceField(label="More programs", required=False, widget=forms.CheckboxSelectMultiple)
    models = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each prompt program runs on each of these, in place of its own.",
    )
    model = WordField(label="Other models", placeholder="provider/model", help_text="With commas between them.")
    dataset = forms.ChoiceField()
    version = forms.TypedChoiceField(label="Dataset version", coerce=int)
    split = forms.ChoiceField(required=False)
    repeats = WholeNumber(help_text="Each is a pass of its own over the cases.")
    sample = WholeNumber(label="A random sample of N cases", help_text="The same for every program.")
    limit = WholeNumber(label="Only the first N cases", help_text="In the file's order.")
    seed = WholeNumber(help_text="Draws the sample, and orders the cases.")
    concurrency = WholeNumber(help_text="Runs at once. Empty leaves it to the program.")
    optimization_allowed = forms.BooleanField(label="An optimizer is reading these scores", required=False)

    def request(self) -> SetRequest:
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        typed = [unquoted(text) for text in given.pop("model", "").replace(",", " ").split()]
        programs, models = [given["program"], *given.pop("also")], [*given.pop("models"), *typed]
        return SetRequest(EvaluationRequest(**given), programs, models)


def changed_choices(data: QueryDict) -> set[str]:
    """The leading choices that differ from those for which the rest of the form was drawn."""
    return {name for name in LEADING if data.get(f"was_{name}", data.get(name)) != data.get(name)}


def build_form(data: QueryDict, programs: list[Program], datasets: list[Dataset]) -> EvaluationForm:
    values, changed = _given(data), changed_choices(data)
    by_name = {program.name: program for program in programs}
    dataset = next((each for each in datasets if each.name == values.get("dataset")), None)
    program = by_name.get(values.get("program", "")) or proposals.proposed_program(programs, dataset)
    # What was merely proposed for the previous program gives way. What somebody chose stays, if it can.
    if was := by_name.get(str(data["was_program"])) if "program" in changed else None:
        if values.get("repeats") == str(proposals.proposed_repeats(was)):
            del values["repeats"]
        if dataset and dataset.current and "dataset" not in changed:
            before, after = (proposals.proposed_cases(each, datasets)[0] for each in (was, program))
            fit = partial(proposals.fit, program)
            if dataset != after and (dataset == before or fit(dataset) < fit(after)):
                del values["dataset"]
                dataset, changed = None, changed | {"dataset"}
    ticked = values.get("gauges", [])
    for name in ["gauges"] * bool(changed) + ["version", "split"] * ("dataset" in changed):
        values.pop(name, None)
    split = None
    if dataset is None:
        dataset, split = proposals.proposed_cases(program, datasets)
    versions = list(list_dataset_versions(dataset))
    version = next((each for each in versions if str(each.number) == values.get("version")), dataset.current)
    assert version is not None
    if "version" in changed and values.get("split") not in version.splits:
        values.pop("split", None)

    offers = proposals.offers(program.name, version, also=values.get("gauges", ()))
    if was and changed == {"program"}:
        values["gauges"] = _carried_over(ticked, proposals.offers(was.name, version), offers)
    proposed = {
        "program": program.name,
        "dataset": dataset.name,
        "version": str(version.number),
        "split": split if split in version.splits else "",
        "gauges": [offer.name for offer in offers if offer.proposed],
        "repeats": str(proposals.proposed_repeats(program)),
    }
    values["also"] = [name for name in values.get("also", ()) if name != program.name]
    form = EvaluationForm(proposed | values, offers)
    form.choose("also", [(each.name, each.name) for each in programs if each != program])
    has_prompts = any(each.current and each.current.kind == "prompt" for each in programs)
    models = dict.fromkeys([*(models_to_try() if has_prompts else ()), *values.get("models", ())])
    form.choose("models", [(name, name) for name in models])
    form.choose("program", [(each.name, each.name) for each in programs])
    form.choose("dataset", [(each.name, each.name) for each in datasets])
    current = {dataset.current_id: " (current)"}
    form.choose("version", [(str(each.number), f"v{each.number}{current.get(each.pk, '')}") for each in versions])
    splits = [(name, f"{name} ({counted(size, 'case')})") for name, size in version.splits.items()]
    form.choose("split", [("", f"All ({counted(version.size, 'case')})"), *splits])
    if (held := proposals.default_repeats(program.name)) > 1:
        form.fields["repeats"].help_text = f"It holds {held} recorded repeats."
    elif proposals.proposed_repeats(program) > 1:
        form.fields["repeats"].help_text = "It may call a model, which drifts: a small gain needs more than one repeat."
    return form


def _carried_over(ticked: list[str], before: list[Offer], after: list[Offer]) -> list[str]:
    """What is proposed for the new program, with the boxes that somebody ticked or cleared for the last."""
    chosen = {offer.name: offer.name in ticked for offer in before if offer.proposed != (offer.name in ticked)}
    return [offer.name for offer in after if chosen.get(offer.name, offer.proposed) and not offer.misfit]


def _given(data: QueryDict) -> dict[str, Any]:
    """A link leaves out what it has no opinion on. The form, known by `was_program`, leaves out only empty boxes."""
    values: dict[str, Any] = {}
    if data.get("from"):
        earlier = find_evaluation(str(data["from"]))
        for name, value in asdict(proposals.request_like(earlier)).items():
            values[name] = value if isinstance(value, list | bool) else "" if value is None else str(value)
        if data.get("program"):
            del values["model"]
    from_form = "was_program" in data
    values |= {name: data[name] for name in EvaluationForm.base_fields if name in data and (from_form or data[name])}
    if from_form or "gauges" in data:
        values["gauges"] = data.getlist("gauges")
    return values | {name: [*map(storable, data.getlist(name))] for name in VARIANT_LISTS}
