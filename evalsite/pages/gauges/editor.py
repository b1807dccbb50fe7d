"""The two faces of the gauge form, fields and text. The page holds both, so that a change of face loses nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest

from evalsite.pages.gauges.form import GaugeForm
from evalsite.pages.gauges.form_values import clause_values, judge_values, values_of
from evalsite.pages.gauges.goals import ID_LIST, goal_named, likely_fields
from evalsite.pages.gauges.ready_made import first_templates
from evalsite.pages.gauges.text_form import GaugeTextForm
from evalsite.pages.query import query_text
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.language import render
from runs.actions.field_names import name_from
from runs.results.call_fields import calls_field
from runs.results.datasets import find_dataset
from runs.results.gauges import find_gauge
from runs.results.label_fields import holds_numbers, looks_like_label
from runs.results.metrics import find_metric
from runs.results.paths import known_paths
from runs.results.programs import find_program

if TYPE_CHECKING:
    from gauges.models import Gauge


Form = GaugeForm | GaugeTextForm
Values = dict[str, Any]


class Editor:
    """`form` is the face in view, validated: on a fresh page, with its first values. `source` is edited or copied.

    `fields` is there under the text too. It holds what a text only names: a script, labels or a common check.
    """

    def __init__(self, request: HttpRequest, edited: Gauge | None) -> None:
        self.request, self.edited, self.config = request, edited, load_config(settings.WORKSPACE)
        self.dataset, self.program = query_text(request, "dataset"), query_text(request, "program")
        self.near = "" if not self.dataset or find_dataset(self.dataset).is_pinned else self.dataset
        if self.program:
            find_program(self.program)
        copied = query_text(request, "from")
        self.source = edited or (find_gauge(copied) if copied else None)
        self.paths = known_paths(self.dataset, self.program)
        self.initial = first_templates(self.paths) | self._initial()

        posted, as_text = request.POST, request.POST.get("as", request.GET.get("as")) == "text"
        has_fields = posted and (not as_text or "as" in posted)
        self.fields = self._fields(posted if has_fields else _values(self._fields(None)))
        # A gauge can be tried before it has a name, so its preview must say by then whether that is paid.
        self.fields.needs_name = bool(posted) and not as_text and posted.get("action", "save") == "save"
        self.fields.full_clean()
        self.form: Form = self.fields
        if as_text:
            self.form = self._text(posted or {"text": self._first_text()})
            _hold_errors(self.fields)

    def hold_errors(self) -> None:
        """Opening the page or changing its face is no attempt to save, so nothing is wrong yet."""
        _hold_errors(self.form)

    def show_text(self) -> None:
        if self.form is self.fields:
            self.form = self._text({"text": self.fields.proposal.text})
            _hold_errors(self.fields)
        self.hold_errors()

    def show_fields(self) -> None:
        """A text that the fields cannot hold stays in view, with the reason."""
        text, before = self.form, self.fields.proposal
        if isinstance(text, GaugeTextForm) and (text["text"].value() or "").split() not in ([], before.text.split()):
            if not text.is_read:
                return
            spec, values = text.proposal.spec, _values(self.fields) | clause_values(text.proposal.spec)
            if spec.datasets != before.spec.datasets:
                values["follows"] = ""
            same_judge = spec.judge == before.spec.judge or text.proposal.check is not None
            if not same_judge:
                values |= judge_values(spec.judge, text.proposal.uploads, self.config)
            fields = self._fields(values, keeps_upload=same_judge)
            fields.needs_name = False
            fields.full_clean()
            if replace(fields.proposal.spec, judge=spec.judge, datasets=spec.datasets, name=spec.name) != spec:
                text.refuse(Refused("The fields have no place for all of these clauses. Save the gauge as text."))
                return
            self.fields = fields
        self.form = self.fields
        self.hold_errors()

    def _initial(self) -> Values:
        near = [self.near] if self.near else []
        if self.source:
            values = values_of(self.source, self.config)
            if not self.edited:
                return values | {"name": f"{self.source.name}_copy", "datasets": near or values["datasets"]}
            # A gauge for all datasets is for this one already.
            return values | {"datasets": values["datasets"] and list(dict.fromkeys(values["datasets"] + near))}
        values = {"datasets": near, "near": self.near, "follows": "yes"}
        if self.program and not self.dataset:
            # Someone else's dataset would shut this program's live runs out.
            values |= {"programs": [self.program], "follows": ""}
        if metric := query_text(self.request, "metric"):
            return values | {"kind": "metric", "metric": find_metric(metric).key}
        calls = calls_field(self.dataset)
        only_reference = self.paths.references[0] if len(self.paths.references) == 1 else ""
        values |= {"calls": calls or only_reference, "verdict": next(iter(self.paths.verdicts), "")}
        if verdict := query_text(self.request, "verdict"):
            name = name_from(verdict.removesuffix(".value").rpartition(".")[2], "passed")
            values |= {"verdict": verdict, "name": name}
        goal = goal_named("verdict" if verdict else query_text(self.request, "goal") or self._likely_goal(calls))
        return values | likely_fields(goal, self.paths) | {"kind": goal.kind, "check": (*goal.checks, "equals")[0]}

    def _likely_goal(self, calls: str) -> str:
        if not self.dataset:
            return "match"
        reference = likely_fields(goal_named("match"), self.paths)["reference"]
        if looks_like_label(self.dataset, reference):
            return "class"
        if calls and reference in ("", calls):
            return "tools"
        if ID_LIST.search(reference):
            return "retrieval"
        return "number" if holds_numbers(self.dataset, reference) else "match"

    def _first_text(self) -> str:
        if self.edited:
            return render(replace(self.edited.spec, datasets=tuple(self.initial["datasets"])))
        return self.fields.proposal.text if self.source or self.dataset or "metric" in self.initial else ""

    def _fields(self, data: Any, keeps_upload: bool = True) -> GaugeForm:
        files = self.request.FILES if data and keeps_upload else None
        form = GaugeForm(
            data, files or None, config=self.config, edited=self.edited, source=self.source, initial=self.initial
        )
        if not keeps_upload:
            del form.fields["labels_upload"].widget.attrs["hx-preserve"]
        return form

    def _text(self, data: Any) -> GaugeTextForm:
        form = GaugeTextForm(data, edited=self.edited, source=self.source, beside=self.fields.proposal)
        form.full_clean()
        return form


def _values(form: GaugeForm) -> Values:
    return {field.name: field.value() for field in form}


def _hold_errors(form: Form) -> None:
    form.errors.clear()
