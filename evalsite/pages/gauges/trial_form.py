"""What Try it judges: a stored run, a dataset's case with an output, or a typed record."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django import forms

from evalsite.pages.fields import STRAIGHT, CodeField, WordField, typed_value
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import loads
from gauges.core.record import Record
from gauges.core.stated_steps import read_steps
from runs.actions.trials import case_record
from runs.results.datasets import list_datasets
from runs.results.paths import recorded_in
from runs.results.programs import recorded_programs
from runs.results.run_search import completed_runs
from runs.results.runs import find_run

if TYPE_CHECKING:
    from runs.models import Run


OFFERED_RUNS = 30
RECORD_KEYS = ("scenario", "input", "output", "reference", "meta", "steps")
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
        datasets = [each.name for each in sorted(list_datasets(), key=lambda each: -each.pk)]
        recorded, self.recent = list(recorded_programs()), completed_runs()[:OFFERED_RUNS]
        ways = {"run": "A run"} if self.recent else {}
        ways |= ({"case": "A case"} if datasets else {}) | {"record": "A typed record"}
        outputs = {name: f"Recorded: {name}" for name in recorded} | {"": "Typed below"}
        for name, choices in (("on", ways), ("dataset", {name: name for name in datasets}), ("program", outputs)):
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        dataset = dataset if dataset in datasets else ""
        self._dataset, self._program = dataset, program
        own = recorded_in(dataset or next(iter(datasets), ""))
        self.initial = {
            "on": "case" if dataset and (own or program in recorded or not self.recent) else next(iter(ways)),
            "dataset": dataset,
            "program": program if program in recorded else next(iter(own), ""),
        }

    def subject(self, gauge: GaugeSpec) -> Run | Record:
        if not self.is_valid():
            raise Refused("Choose what to try the gauge on.")
        values = self.cleaned_data
        if values["on"] == "run":
            return find_run(values["run"].removeprefix("#") or self._latest(gauge))
        if values["on"] == "record":
            return _typed_record(values["record"])
        record = case_record(values["dataset"], values["case"], values["program"])
        return record if values["program"] else replace(record, output=typed_value(values["output"]))

    def case_dataset(self) -> str:
        """The dataset whose case was tried, if one was."""
        return self.cleaned_data["dataset"] if self.cleaned_data["on"] == "case" else ""

    def _latest(self, gauge: GaugeSpec) -> int:
        """Of the program and the dataset that the form was opened for, as far as the gauge is for them too."""
        datasets = _narrowed(gauge.datasets, self._dataset)
        for programs in dict.fromkeys([_narrowed(gauge.programs, self._program), gauge.programs]):
            for runs in (completed_runs(programs, datasets), completed_runs(programs, only_live=True)):
                for id, *_ in runs[:1]:
                    return id
        who, where = ", ".join(gauge.programs), f" on {', '.join(datasets)}" * bool(datasets)
        lack = f"{who} has no completed run" if who else "There is no completed run"
        raise Refused(f"{lack}{where} yet. Try the gauge on a case, or a typed record.")


def _narrowed(allowed: tuple[str, ...], wanted: str) -> tuple[str, ...]:
    return (wanted,) if wanted and (not allowed or wanted in allowed) else allowed


def _typed_record(text: str) -> Record:
    try:
        typed = loads(text if '"' in text else text.translate(STRAIGHT))
    except ValueError as fault:
        raise Refused(f"The record is not JSON: {fault}.") from None
    if not isinstance(typed, dict) or set(typed) - set(RECORD_KEYS):
        raise Refused(f"The record is a JSON object with some of {', '.join(RECORD_KEYS)}.")
    try:
        steps = read_steps(typed.pop("steps", None))
    except ValueError as fault:
        raise Refused(f"In the record, {fault}.") from None
    scenario = None if typed.get("scenario") is None else str(typed["scenario"])
    return replace(Record(**typed), scenario=scenario, stated_steps=steps)
