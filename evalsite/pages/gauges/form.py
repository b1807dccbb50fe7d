"""The gauge form. Its fields are printed as gauge text and parsed again, so the language alone holds the rules."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from evalsite.pages.fields import NumberField, WordField, unquoted
from evalsite.pages.gauges.goals import COMMON
from evalsite.pages.gauges.judge_fields import TEMPLATE_KINDS, UNNAMED, JudgeFields
from evalsite.pages.responses import RefusedInput
from gauges.core import language
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import (
    BUILT_IN,
    DEFAULT_TIMEOUT,
    MOST_REPEATS,
    PASS_ALL,
    PASS_ANY,
    Bar,
    GaugeSpec,
    ViaLabels,
    number_text,
)
from gauges.core.judges import REVIEW
from gauges.drafts import GaugeDraft
from runs.actions.common_checks import Proposal, widened
from runs.actions.gauges import require_new_name
from runs.results.datasets import list_datasets
from runs.results.fitting import proposed_datasets
from runs.results.gauges import declared_gauges
from runs.results.programs import list_programs

STATISTICS = {
    "": "No bar",
    "P": "Pass rate",
    PASS_ALL: "All of k repeats pass (pass^k)",
    PASS_ANY: "Any of k repeats passes (pass@k)",
    "mean": "Mean score",
    "p": "Percentile of the scores",
    "macro_f1": "Macro-F1 over the classes",
}
CLAUSE_FIELDS = {
    "gauge": "name",
    "model": "model",
    "criterion": "criteria",
    "expect": "threshold",
    "inputs": "inputs",
    "for": "programs",
    "datasets": "datasets",
    "files": "reads",
    "timeout": "timeout",
    "range": "lowest",
    "lower": "lower",
}
REFUSED_FIELDS = {"bar": "threshold", "metrics": "metric", "range": "lowest"}


class GaugeForm(JudgeFields):
    """After validation, `proposal` is the gauge as far as it has been typed, and `draft` is set if it is whole.

    While `follows` is set, nobody has touched the datasets, and they follow the judge and `near`.
    """

    name = WordField(placeholder="priority_correct", help_text="Letters, digits, _ and -.")
    statistic = forms.ChoiceField(choices=STATISTICS, required=False, label="Bar")
    chance_field = WordField(label="Field", initial="ok", help_text="The rate is of the runs where it is true.")
    percentile = forms.IntegerField(required=False, min_value=0, max_value=100, initial=90)
    repeats = forms.IntegerField(required=False, min_value=1, max_value=MOST_REPEATS, initial=3, label="Repeats (k)")
    side = forms.ChoiceField(choices={"at least": "at least", "at most": "at most"}, required=False, label="Must be")
    threshold = NumberField(initial=0.9)

    datasets = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="It judges these, and the live runs of programs evaluated on them. With none ticked, everything.",
    )
    follows = forms.CharField(required=False, widget=forms.HiddenInput)
    near = forms.CharField(required=False, widget=forms.HiddenInput)
    programs = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, label="For", help_text="With none ticked, all programs."
    )
    inputs = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, help_text="Their scores reach the judge as inputs."
    )
    timeout = NumberField(label="Timeout in seconds", initial=DEFAULT_TIMEOUT)
    lowest = NumberField(label="Lowest valid score")
    highest = NumberField(label="Highest valid score")
    lower = forms.BooleanField(required=False, label="Lower is better")

    def __init__(self, *data: Any, **options: Any) -> None:
        super().__init__(*data, **options)
        edited = self.edited
        self.proposal = Proposal(edited.spec if edited else GaugeSpec(UNNAMED, None))
        self.draft: GaugeDraft | None = None
        self.needs_name = True
        others = [g.name for g in declared_gauges() if g != edited and g.version.kind != REVIEW and "@" not in g.name]
        self._offer("inputs", others)
        self._offer("programs", [program.name for program in list_programs()])
        self._datasets = [dataset.name for dataset in list_datasets() if not dataset.is_pinned]
        self._offer("datasets", self._datasets)
        if edited:
            self.fields["name"].disabled = True
            self.fields["kind"].disabled = edited.built_in

    def has_limits(self) -> bool:
        """Whether the fields that are folded away at first hold anything to see."""
        folded = [self[name] for name in ("programs", "inputs", "lowest", "highest", "lower")]
        usual_timeout = self["timeout"].value() == number_text(DEFAULT_TIMEOUT)
        return any(each.value() or each.errors for each in folded) or not usual_timeout

    def clean(self) -> None:
        values = self.cleaned_data
        self._name = values.get("name") or UNNAMED
        self._forget_hidden_errors()
        programs, datasets = (tuple(values.get(name, ())) for name in ("programs", "datasets"))
        spec = GaugeSpec(self._name, None, self._bar(), programs=programs, datasets=datasets)
        if not (self.edited and self.edited.built_in):
            self._check_name()
            spec = self._judged(spec)
        self.proposal = Proposal(spec, self._uploads, self._check)
        if self.errors:
            return
        try:
            (declared,) = language.parse(self.proposal.text, "form")
            self.proposal = Proposal(declared.spec, self._uploads, self._check)
            self._take(self.proposal.draft())
        except language.LanguageError as fault:
            clause = self.proposal.text.split("\n")[fault.line - 1].split()[:1]
            self.add_error(CLAUSE_FIELDS.get("".join(clause), self._judge_field()), fault.problem)
        except Refused as refusal:
            self.refuse(refusal)

    def _take(self, draft: GaugeDraft) -> None:
        spec, near = draft.spec, self.cleaned_data["near"]
        if self.cleaned_data["follows"]:
            spec = replace(spec, datasets=self._followed(draft, near if near in self._datasets else ""))
        if not self.edited and self.cleaned_data["name"]:
            if reused := self._check and widened(spec):
                spec = reused
            else:
                require_new_name(spec.name)
        self.proposal, self.draft = replace(self.proposal, spec=spec), replace(draft, spec=spec)

    def _followed(self, draft: GaugeDraft, near: str) -> tuple[str, ...]:
        datasets = proposed_datasets(draft, near)
        if isinstance(draft.spec.judge, ViaLabels) and len(datasets) > 1:
            if self.needs_name:
                names = ", ".join(sorted(datasets))
                self.add_error("datasets", f"These labels fit the ids of {names} alike. Tick those that they are for.")
            datasets = []
        self.data = self.data.copy()  # type: ignore[attr-defined]
        if isinstance(self.data, QueryDict):
            self.data.setlist("datasets", datasets)
        else:
            self.data["datasets"] = datasets
        return tuple(datasets)

    def refuse(self, refusal: Refused) -> None:
        named = REFUSED_FIELDS.get(refusal.field or "", refusal.field)
        shown = named in ("name", "threshold", "inputs", "criteria", "lowest")
        shown |= named == "model" and self["kind"].value() in TEMPLATE_KINDS
        self.add_error(named if shown else self._judge_field(), RefusedInput(refusal))

    def _forget_hidden_errors(self) -> None:
        """A field that the page hides must not block it."""
        statistic, kind = self.cleaned_data.get("statistic"), self.cleaned_data.get("kind")
        hidden = {"threshold": not statistic, "percentile": statistic != "p", "labels_upload": kind != "labels"}
        hidden["repeats"] = statistic not in (PASS_ALL, PASS_ANY)
        hidden |= {"timeout": kind in (COMMON, REVIEW), "lowest": kind == COMMON, "highest": kind == COMMON}
        for name in filter(hidden.__getitem__, hidden):
            self.errors.pop(name, None)

    def _check_name(self) -> None:
        if self.edited or not (self.needs_name or self.cleaned_data.get("name")):
            return
        if not (name := self._needed("name", "Give the gauge a name.")):
            return
        try:
            if name in BUILT_IN:
                raise Refused(f"{name} is built in. Put a bar on it from its own page.")
            check_name(name, "gauge")
            # A common check may be one that is declared already, asked for on another dataset.
            if self.cleaned_data.get("kind") != COMMON:
                require_new_name(name)
        except Refused as refusal:
            self.add_error("name", str(refusal))

    def _bar(self) -> Bar | None:
        values = self.cleaned_data
        if not (statistic := values.get("statistic")):
            return None
        threshold = self._needed("threshold", "Give the number that the bar asks for.")
        if statistic == "p":
            statistic = f"p{self._needed('percentile', 'Give a percentile, such as 90.') or 0}"
        chance_field = values.get("chance_field") or "ok" if statistic == "P" else None
        if statistic in (PASS_ALL, PASS_ANY):
            statistic += str(self._needed("repeats", "Give a number of repeats, such as 3.") or 1)
            chance_field = "ok"
        if chance_field and not chance_field.replace("-", "_").replace(".", "_").isidentifier():
            self.add_error("chance_field", "Name one boolean field of the decision, such as ok.")
        return None if threshold is None else Bar(statistic, values.get("side") or "at least", threshold, chance_field)

    def _judged(self, spec: GaugeSpec) -> GaugeSpec:
        values, kind = self.cleaned_data, self.cleaned_data.get("kind")
        judge = getattr(self, f"_via_{kind}")() if kind else None
        if kind == COMMON:
            return replace(spec, judge=judge)
        ends: Any = values.get("lowest"), values.get("highest")
        if ends != (None, None):
            ends = tuple(self._needed(end, "A range needs both of its ends.") for end in ("lowest", "highest"))
        spec = replace(spec, judge=judge, range=None if None in ends else ends, declares_lower=values["lower"])
        if kind == REVIEW:
            return spec
        reads = values.get("reads", "").splitlines() if kind == "exec" else []
        return replace(
            spec,
            inputs=tuple(values.get("inputs", ())),
            files=tuple(filter(None, map(unquoted, reads))),
            timeout=DEFAULT_TIMEOUT if values.get("timeout") is None else values["timeout"],
        )
