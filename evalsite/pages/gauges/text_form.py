"""A gauge pasted as text, in place of the form's fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django import forms

from evalsite.pages.fields import CodeField
from evalsite.pages.gauges.judge_fields import UNNAMED
from evalsite.pages.responses import RefusedInput
from gauges.core import language
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaExec, ViaLabels
from gauges.drafts import GaugeDraft
from runs.actions.common_checks import Proposal
from runs.actions.gauges import require_new_name
from runs.results.gauge_history import uploads_of

if TYPE_CHECKING:
    from gauges.models import Gauge


EXAMPLE = 'gauge priority_correct {\n  judge via exec "python3 ./judge.py"\n  expect P(ok) at least 0.9\n}'


class GaugeTextForm(forms.Form):
    """Gives `proposal` and `draft` as GaugeForm does. `is_read` says that the text is one gauge, fit to save or not.

    The text may name the files of the gauge that it edits or copies, `source`, and what the fields `beside` it hold.
    """

    text = CodeField(rows=14, label="Gauge text", placeholder=EXAMPLE)

    def __init__(
        self, *data: Any, edited: Gauge | None, source: Gauge | None, beside: Proposal, **options: Any
    ) -> None:
        super().__init__(*data, **options)
        self.edited, self.source, self.beside, self.is_read = edited, source, beside, False
        self.proposal = Proposal(edited.spec if edited else GaugeSpec(UNNAMED, None))
        self.draft: GaugeDraft | None = None

    def clean(self) -> None:
        if self.errors:
            return
        try:
            if not (declared := language.parse(self.cleaned_data["text"], "text")):
                self.add_error("text", forms.ValidationError("Paste a gauge's text.", code="missing"))
                return
            if len(declared) > 1:
                raise Refused(f"This text holds {len(declared)} gauges. Paste one, or save them in a .gauges file.")
            spec = declared[0].spec
            if self.edited and spec.name != self.edited.name:
                raise Refused(f"A gauge keeps its name, {self.edited.name}. For another name, declare a new gauge.")
            self.proposal, self.is_read = self._proposal(spec), True
            if self.edited is None:
                require_new_name(spec.name)
            self.draft = self.proposal.draft()
        except language.LanguageError as fault:
            self.add_error("text", f"Line {fault.line}, column {fault.column}: {fault.problem}")
        except Refused as refusal:
            self.refuse(refusal)

    def refuse(self, refusal: Refused) -> None:
        self.add_error("text", RefusedInput(refusal))

    def _proposal(self, spec: GaugeSpec) -> Proposal:
        if (check := self.beside.check) and check.judge == spec.judge:
            check = check if spec.name == self.beside.spec.name else check.renamed(spec.name)
            return Proposal(replace(spec, judge=check.judge), {}, check)
        return Proposal(spec, self._uploads(spec))

    def _uploads(self, spec: GaugeSpec) -> Mapping[str, bytes]:
        kept, typed = uploads_of(self.source) if self.source else {}, self.beside.uploads
        match spec.judge:
            case ViaLabels(file):
                return {path: content for path, content in {**kept, **typed}.items() if path == file}
            case ViaExec(command):
                return typed if any(path in command for path in typed) else kept
        return {}
