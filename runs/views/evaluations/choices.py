"""The New evaluation form's choices, each following the ones before it."""

from dataclasses import asdict
from typing import Any

from django.http import QueryDict

from gauges.core.errors import Refused
from gauges.core.wording import counted
from runs.evaluations import proposing
from runs.evaluations.showing import find_evaluation
from runs.models import Dataset, Program
from runs.views.evaluations.forms import EvaluationForm

LEADING = ("program", "dataset", "version")


def changed_choices(data: QueryDict) -> set[str]:
    """The leading choices that differ from those for which the rest of the form was drawn."""
    return {name for name in LEADING if data.get(f"was_{name}", data.get(name)) != data.get(name)}


def build_form(data: QueryDict, programs: list[Program], datasets: list[Dataset]) -> EvaluationForm:
    values, changed = _given(data), changed_choices(data)
    by_name = {program.name: program for program in programs}
    dataset = next((each for each in datasets if each.name == values.get("dataset")), None)
    program = by_name.get(values.get("program", "")) or proposing.proposed_program(programs, dataset)
    # What was merely proposed for the previous program gives way. What somebody chose stays, if it can.
    if "program" in changed and (was := by_name.get(str(data["was_program"]))):
        if values.get("repeats") == str(proposing.proposed_repeats(was)):
            del values["repeats"]
        if dataset and dataset.current and "dataset" not in changed:
            before, after = (proposing.proposed_cases(each, datasets)[0] for each in (was, program))
            if dataset != after and (dataset == before or not proposing.fits(program, dataset.current)):
                del values["dataset"]
                dataset, changed = None, changed | {"dataset"}
    for name in ["gauges"] * bool(changed) + ["version", "split"] * ("dataset" in changed):
        values.pop(name, None)
    split = None
    if dataset is None:
        dataset, split = proposing.proposed_cases(program, datasets)
    versions = list(dataset.versions.exclude(number=None).order_by("-number"))
    version = next((each for each in versions if str(each.number) == values.get("version")), dataset.current)
    assert version is not None
    if "version" in changed and values.get("split") not in version.splits:
        values.pop("split", None)

    offers = proposing.offers(program.name, version, also=values.get("gauges", ()))
    proposed = {
        "program": program.name,
        "dataset": dataset.name,
        "version": str(version.number),
        "split": split if split in version.splits else "",
        "gauges": [offer.name for offer in offers if offer.proposed],
        "repeats": str(proposing.proposed_repeats(program)),
    }
    form = EvaluationForm(proposed | values, offers)
    form.choose("program", [(each.name, each.name) for each in programs])
    form.choose("dataset", [(each.name, each.name) for each in datasets])
    current = {dataset.current_id: " (current)"}
    form.choose("version", [(str(each.number), f"v{each.number}{current.get(each.pk, '')}") for each in versions])
    splits = [(name, f"{name} ({counted(size, 'case')})") for name, size in version.splits.items()]
    form.choose("split", [("", f"All ({counted(version.size, 'case')})"), *splits])
    if proposing.proposed_repeats(program) > 1:
        form.fields["repeats"].help_text = "It may call a model, which drifts: one repeat cannot show an improvement."
    return form


def _given(data: QueryDict) -> dict[str, Any]:
    """A link leaves out what it has no opinion on. The form, known by `was_program`, leaves out only empty boxes."""
    values: dict[str, Any] = {}
    if data.get("from"):
        earlier = find_evaluation(str(data["from"]))
        if earlier.is_scoring:
            raise Refused(f"{earlier.pk} is a scoring of past runs. Start another from the gauge's page.")
        for name, value in asdict(proposing.request_like(earlier)).items():
            values[name] = value if isinstance(value, list | bool) else "" if value is None else str(value)
    from_form = "was_program" in data
    values |= {name: data[name] for name in EvaluationForm.base_fields if name in data and (from_form or data[name])}
    if from_form or "gauges" in data:
        values["gauges"] = data.getlist("gauges")
    return values
