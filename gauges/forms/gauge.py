"""The gauge form. Its fields are printed as gauge text and parsed again, so the language alone holds the rules."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django import forms

from gauges.common_checks import CommonCheck, declare_checked_gauge, plan_common_check
from gauges.core import language, sourcefiles
from gauges.core.config import Config
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import (
    BUILT_IN,
    DEFAULT_TIMEOUT,
    Argument,
    Bar,
    GaugeSpec,
    Via,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaReview,
    number_text,
)
from gauges.core.jsontext import JSON
from gauges.core.judges import REVIEW
from gauges.core.metrics.common import COMMON_CHECKS
from gauges.declaring import active_gauges, declare_gauge, draft_from_page, require_new_name
from gauges.drafts import GaugeDraft
from gauges.forms.judge_kinds import COMMON, OFFERS, SCRIPT_TEMPLATE
from gauges.forms.typed_fields import STRAIGHT, CodeField, NumberField, WordField, unquoted
from gauges.models import Blob, Gauge, MetricVersion

UNNAMED = "my_gauge"
STATISTICS = {"": "No bar", "P": "Chance that a field is true", "mean": "Mean score", "p": "Percentile of the scores"}
CLAUSE_FIELDS = {
    "gauge": "name",
    "model": "model",
    "expect": "threshold",
    "inputs": "inputs",
    "for": "programs",
    "files": "reads",
    "timeout": "timeout",
    "range": "lowest",
    "lower": "lower",
}
REFUSED_FIELDS = {"bar": "threshold", "metrics": "metric"}


@dataclass(frozen=True)
class Proposal:
    """What a form would declare. `check` is the metric version behind a common check."""

    spec: GaugeSpec
    uploads: Mapping[str, bytes] = field(default_factory=dict)
    check: CommonCheck | None = None

    @property
    def text(self) -> str:
        return language.render(self.spec)

    @property
    def metric(self) -> dict[str, JSON] | None:
        return self.check.definition if self.check else None

    def draft(self) -> GaugeDraft:
        return draft_from_page(self.spec, self.uploads, self.metric)

    def declare(self) -> Gauge:
        return declare_checked_gauge(self.spec, self.check) if self.check else declare_gauge(self.spec, self.uploads)


class GaugeForm(forms.Form):
    """After validation, `proposal` is the gauge as far as it has been typed, and `draft` is set if it is whole."""

    name = WordField(placeholder="priority_correct", help_text="Letters, digits, _ and -.")
    kind = forms.ChoiceField(choices=[(offer.kind, offer.title) for offer in OFFERS], initial=COMMON)

    check = forms.ChoiceField(choices=COMMON_CHECKS, initial="equals", required=False, label="The output")
    candidate = WordField(label="Output field", initial="output", offers="output-paths")
    reference = WordField(label="Reference field", placeholder="reference.answer", offers="case-paths")

    origin = forms.ChoiceField(
        choices={"script": "A script typed here", "command": "A command in the workspace"},
        initial="script",
        required=False,
        widget=forms.RadioSelect,
        label="The validator is",
    )
    script = CodeField(rows=15, initial=SCRIPT_TEMPLATE, label="Python script")
    command = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "python3 ./judge.py"}))
    streaming = forms.BooleanField(required=False, label="Streaming: it stays up, and answers a JSON line per line")
    reads = CodeField(rows=2, label="Files that it reads", placeholder="rules/*.json", help_text="A pattern a line.")

    labels_upload = forms.FileField(required=False, label="Upload labels", widget=forms.FileInput({"hx-preserve": ""}))
    labels_file = WordField(label="Or a file in the workspace", placeholder="labels.csv")

    metric = forms.ChoiceField(required=False, label="Metric version")
    judge = forms.ChoiceField(required=False, label="Typed judge")
    template = CodeField(rows=6, label="Prompt", placeholder="Does this reply answer the question? {{ output }}")
    model = WordField(placeholder="provider/model", offers="models")

    statistic = forms.ChoiceField(choices=STATISTICS, required=False, label="Bar")
    chance_field = WordField(label="Field", initial="ok")
    percentile = forms.IntegerField(required=False, min_value=0, max_value=100, initial=90)
    side = forms.ChoiceField(choices={"at least": "at least", "at most": "at most"}, required=False, label="Must be")
    threshold = NumberField(initial=0.9)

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

    def __init__(
        self, *data: Any, config: Config, programs: Iterable[str], edited: Gauge | None, **options: Any
    ) -> None:
        super().__init__(*data, **options)
        self.config, self.edited = config, edited
        self.proposal = Proposal(edited.spec if edited else GaugeSpec(UNNAMED, None))
        self.draft: GaugeDraft | None = None
        self.needs_name = True
        used = self.initial.get("metric")
        metrics = [metric.key for metric in MetricVersion.objects.order_by("name", "id") if not metric.archived]
        others = [g.name for g in active_gauges() if g != edited and g.version.kind != REVIEW and "@" not in g.name]
        offered = {
            "metric": [*metrics, *filter(None, [used])],
            "judge": list(config.judges),
            "programs": sorted([*programs, *self.initial.get("programs", ())]),
            "inputs": others,
        }
        for name, values in offered.items():
            self.fields[name].choices = {value: value for value in values}  # type: ignore[attr-defined]
        for judge, declared in config.judges.items():
            for parameter, kind in declared.params.items():
                self.fields[binding(judge, parameter)] = WordField(label=f"{parameter}: {kind}", offers="all-paths")
        if edited:
            self.fields["name"].disabled = True
            self.fields["kind"].disabled = edited.built_in

    def signatures(self) -> list[dict[str, Any]]:
        """Each typed judge of evalsite.toml, with the fields that bind its parameters."""
        return [
            {"name": name, "declared": declared, "fields": [self[binding(name, each)] for each in declared.params]}
            for name, declared in self.config.judges.items()
        ]

    def has_limits(self) -> bool:
        """Whether the fields that are folded away at first hold anything to see."""
        folded = [self[name] for name in ("programs", "inputs", "lowest", "highest", "lower")]
        usual_timeout = self["timeout"].value() == number_text(DEFAULT_TIMEOUT)
        return any(each.value() or each.errors for each in folded) or not usual_timeout

    def clean(self) -> None:
        values = self.cleaned_data
        self._name = values.get("name") or UNNAMED
        self._uploads: Mapping[str, bytes] = {}
        self._check: CommonCheck | None = None
        self._forget_hidden_errors()
        spec = GaugeSpec(self._name, None, self._bar(), programs=tuple(values.get("programs", ())))
        if not (self.edited and self.edited.built_in):
            self._check_name()
            spec = self._judged(spec)
        self.proposal = Proposal(spec, self._uploads, self._check)
        if self.errors:
            return
        try:
            (declared,) = language.parse(self.proposal.text, "form")
            self.proposal = Proposal(declared.spec, self._uploads, self._check)
            self.draft = self.proposal.draft()
        except language.LanguageError as fault:
            clause = self.proposal.text.split("\n")[fault.line - 1].split()[:1]
            self.add_error(CLAUSE_FIELDS.get("".join(clause), self._judge_field()), fault.problem)
        except Refused as refusal:
            self.refuse(refusal)

    def refuse(self, refusal: Refused) -> None:
        named = REFUSED_FIELDS.get(refusal.field or "", refusal.field)
        shown = named in ("name", "threshold", "inputs") or (named == "model" and self["kind"].value() == "prompt")
        self.add_error(named if shown else self._judge_field(), str(refusal))

    def _judge_field(self) -> str:
        kind = self["kind"].value()
        if self.edited and self.edited.built_in:
            return "threshold"
        if kind == "exec" and self["origin"].value() != "command":
            return "script"
        return next(offer.field for offer in OFFERS if offer.kind == kind)

    def _forget_hidden_errors(self) -> None:
        """A field that the page hides must not block it."""
        statistic, kind = self.cleaned_data.get("statistic"), self.cleaned_data.get("kind")
        hidden = {"threshold": not statistic, "percentile": statistic != "p", "labels_upload": kind != "labels"}
        hidden |= dict.fromkeys(("timeout", "lowest", "highest"), kind in (COMMON, REVIEW))
        for name in filter(hidden.__getitem__, hidden):
            self.errors.pop(name, None)

    def _needed(self, name: str, message: str) -> Any:
        value = self.cleaned_data.get(name)
        if (value is None or not str(value).strip()) and name not in self.errors:
            self.add_error(name, forms.ValidationError(message, code="missing"))
        return value

    def _check_name(self) -> None:
        if self.edited or not (self.needs_name or self.cleaned_data.get("name")):
            return
        if not (name := self._needed("name", "Give the gauge a name.")):
            return
        try:
            if name in BUILT_IN:
                raise Refused(f"{name} is built in. Put a bar on it from its own page.")
            require_new_name(check_name(name, "gauge"))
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
        if chance_field and not chance_field.replace("-", "_").replace(".", "_").isidentifier():
            self.add_error("chance_field", "Name one boolean field of the decision, such as ok.")
        return None if threshold is None else Bar(statistic, values.get("side") or "at least", threshold, chance_field)

    def _judged(self, spec: GaugeSpec) -> GaugeSpec:
        values, kind = self.cleaned_data, self.cleaned_data.get("kind")
        judge = getattr(self, f"_via_{kind}")() if kind else None
        if kind in (COMMON, REVIEW):
            return GaugeSpec(spec.name, judge, spec.bar, programs=spec.programs)
        ends = values.get("lowest"), values.get("highest")
        if ends != (None, None):
            ends = tuple(self._needed(end, "A range needs both of its ends.") for end in ("lowest", "highest"))
        reads = values.get("reads", "").splitlines() if kind == "exec" else []
        return GaugeSpec(
            spec.name,
            judge,
            spec.bar,
            inputs=tuple(values.get("inputs", ())),
            programs=spec.programs,
            files=tuple(filter(None, map(unquoted, reads))),
            timeout=DEFAULT_TIMEOUT if values.get("timeout") is None else values["timeout"],
            range=None if None in ends else ends,
            declares_lower=values["lower"],
        )

    def _via_common(self) -> Via | None:
        check = self._needed("check", "Choose a check.")
        candidate = self._needed("candidate", "Name what to judge, such as output or output.answer.")
        reference = check != "json" and self._needed("reference", "Choose the field that holds the expected answer.")
        try:
            self._check = plan_common_check(
                name=UNNAMED if "name" in self.errors else self._name,
                check=check or "equals",
                candidate=candidate or "output",
                reference=reference or "reference",
            )
        except Refused as refusal:
            self.add_error(
                "reference" if refusal.field == "reference" else "candidate", str(refusal).split(": ", 2)[-1]
            )
            return None
        return self._check.judge

    def _via_exec(self) -> Via:
        streaming, typed = self.cleaned_data["streaming"], self.edited and typed_script(self.edited)
        if self.cleaned_data.get("origin") == "command":
            command = self._needed("command", "Give the command, such as python3 ./judge.py.") or ""
            if self.edited and not typed:
                self._uploads = Blob.fetch(self.edited.uploads)
            return ViaExec(command_of(command), streaming)
        path = typed or f"judge_{self._name}.py"
        script = self._needed("script", "Type a script that reads the record and prints a decision.") or ""
        try:
            ast.parse(script)
        except (SyntaxError, RecursionError, MemoryError) as fault:
            self.add_error("script", f"This is not Python: {fault}.".replace("<unknown>, ", ""))
        self._uploads = {path: script.encode()}
        return ViaExec(f"python3 ./{path}", streaming)

    def _via_labels(self) -> Via:
        if upload := self.cleaned_data.get("labels_upload"):
            if upload.size > sourcefiles.MAX_FILE_BYTES:
                self.add_error("labels_upload", f"The limit for labels is {sourcefiles.MAX_FILE_BYTES >> 20} MiB.")
            else:
                self._uploads = {upload.name: upload.read()}
            return ViaLabels(upload.name)
        file = self._needed("labels_file", "Upload a file of labels, or name one in the workspace.") or ""
        if self.edited and file in self.edited.uploads:
            self._uploads = Blob.fetch({file: self.edited.uploads[file]})
        return ViaLabels(file)

    def _via_metric(self) -> Via | None:
        key = self._needed("metric", "Declare a metric version first.")
        return ViaMetric(*key.split("@")) if key else None

    def _via_coerce(self) -> Via | None:
        if not (name := self._needed("judge", "Declare a typed judge in evalsite.toml first.")):
            return None
        parameters = self.config.judges[name].params
        paths = {each: self._needed(binding(name, each), f"Bind {each} to a path.") or "…" for each in parameters}
        return ViaCoerce(name, tuple(Argument(path, parameter) for parameter, path in paths.items()))

    def _via_prompt(self) -> Via:
        template = self._needed("template", "Write what the model should judge.") or ""
        return ViaPrompt(template, self.cleaned_data.get("model") or None)

    def _via_review(self) -> Via:
        if self.cleaned_data.get("statistic") == "P" and self.cleaned_data.get("chance_field") not in (None, "", "ok"):
            self.add_error("chance_field", "A review label has only the field ok.")
        return ViaReview()


def binding(judge: str, parameter: str) -> str:
    return f"bind-{judge}-{parameter}"


def command_of(typed: str) -> str:
    """Curly quotes are made straight, and quotes around the whole command are dropped."""
    command = typed.translate(STRAIGHT)
    inner = unquoted(command)
    return inner if command[:1] not in inner else command


def typed_script(gauge: Gauge) -> str | None:
    """The path of the gauge's script, if that was typed into the form."""
    judge, paths = gauge.spec.judge, list(gauge.uploads)
    if isinstance(judge, ViaExec) and len(paths) == 1 and judge.command == f"python3 ./{paths[0]}":
        return paths[0]
    return None
