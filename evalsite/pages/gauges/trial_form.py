"""What Try it judges: a stored run, a dataset's case with an output, or a typed record."""

from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings

from evalsite.pages.fields import STRAIGHT, CodeField, WordField, typed_value
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import loads
from gauges.core.record import Record
from gauges.models import Blob
from runs.datasets.cases import active_datasets, find_version, select_cases
from runs.models import Program, Run
from runs.programs.launching import config_of
from runs.programs.recorded import Recording
from runs.programs.versions import runnable_version
from runs.results.runs import find_run

OFFERED_RUNS = 30
RECORD_KEYS = ("scenario", "input", "output", "reference", "meta")
EXAMPLE = '{\n  "input": {"question": "2 + 2?"},\n  "output": "4",\n  "reference": {"answer": "4"}\n}'


class SubjectForm(forms.Form):
    prefix = "try"

    on = forms.ChoiceField(widget=forms.RadioSelect, label="Try it on")
    run = WordField(offers="recent-runs", placeholder="The latest", help_text="A run's number or id.")
    dataset = forms.ChoiceField(required=False)
    case = WordField(placeholder="The first")
    program = forms.ChoiceField(required=False, label="Output")
    output = CodeField(rows=2, label="Typed output", help_text="Text, or a JSON object or list.")
    record = CodeField(rows=5, initial=EXAMPLE)

    def __init__(self, *data: Any, dataset: str = "", program: str = "") -> None:
        super().__init__(*data)
        stored = active_datasets().order_by("-id")
        datasets = list(stored.values_list("name", flat=True))
        played = Program.objects.filter(archived=False, current__kind="recorded").order_by("-id")
        recorded = list(played.values_list("name", flat=True))
        runs = Run.objects.filter(failed=False).order_by("-id")
        self.recent = list(runs.values("id", "scenario", "program_version__program__name")[:OFFERED_RUNS])
        ways = {"run": "A run"} if self.recent else {}
        ways |= ({"case": "A case"} if datasets else {}) | {"record": "A typed record"}
        outputs = {name: f"Recorded: {name}" for name in recorded} | {"": "Typed below"}
        for name, choices in (("on", ways), ("dataset", {name: name for name in datasets}), ("program", outputs)):
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        self.initial = {
            "on": "case" if dataset in datasets and (recorded or not self.recent) else next(iter(ways)),
            "dataset": dataset,
            "program": program if program in recorded else next(iter(outputs)),
        }

    def subject(self, programs: tuple[str, ...]) -> Run | Record:
        """`programs` are those that the gauge is for."""
        if not self.is_valid():
            raise Refused("Choose what to try the gauge on.")
        values = self.cleaned_data
        if values["on"] == "run":
            return find_run(values["run"].removeprefix("#") or _latest(programs))
        if values["on"] == "record":
            return _typed_record(values["record"])
        cases = select_cases(find_version(values["dataset"]), ids=[values["case"]] if values["case"] else ())
        case = cases[0]
        record = Record(case.key, input=case.input, reference=case.reference, meta=case.meta)
        if not values["program"]:
            return replace(record, output=typed_value(values["output"]))
        version = runnable_version(values["program"])
        outcome = Recording(config_of(version), Blob.fetch(version.files), load_config(settings.WORKSPACE)).play(record)
        if outcome.error is not None:
            raise Refused(outcome.error)
        return replace(record, output=outcome.output, facts=outcome.facts)


def _latest(programs: tuple[str, ...]) -> int:
    runs = Run.objects.filter(failed=False).order_by("-id")
    if programs:
        runs = runs.filter(program_version__program__name__in=programs)
    if (latest := runs.values_list("id", flat=True).first()) is None:
        raise Refused(f"{', '.join(programs)} has no completed run yet. Try the gauge on a case, or a typed record.")
    return latest


def _typed_record(text: str) -> Record:
    try:
        typed = loads(text if '"' in text else text.translate(STRAIGHT))
    except ValueError as fault:
        raise Refused(f"The record is not JSON: {fault}.") from None
    if not isinstance(typed, dict) or set(typed) - set(RECORD_KEYS):
        raise Refused(f"The record is a JSON object with some of {', '.join(RECORD_KEYS)}.")
    return replace(Record(**typed), scenario=None if typed.get("scenario") is None else str(typed["scenario"]))
