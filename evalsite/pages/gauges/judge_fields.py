"""The kinds of judge that the gauge form offers, and the fields of each."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from django import forms

from evalsite.pages.fields import STRAIGHT, CodeField, WordField, unquoted
from evalsite.pages.gauges.goals import COMMON, CORRECT, Goal, goal_of
from evalsite.pages.gauges.ready_made import IS_CORRECT, read_criteria
from evalsite.pages.responses import RefusedInput
from gauges.core import commands, sourcefiles
from gauges.core.config import Config
from gauges.core.errors import Refused
from gauges.core.gauge import (
    Argument,
    Via,
    ViaClaims,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaReview,
    ViaRubric,
)
from gauges.core.metrics.common import COMMON_CHECKS, IS_TRUE, needs_calls, needs_reference
from gauges.core.typed import NAME_PATTERN
from runs.actions.common_checks import CommonCheck, plan_common_check
from runs.results.gauge_history import uploads_of
from runs.results.metrics import list_metrics

if TYPE_CHECKING:
    from gauges.models import Gauge


TEMPLATE_KINDS = (CORRECT, "claims", "rubric", "prompt")
SCRIPT_TEMPLATE = """import json
import sys

record = json.load(sys.stdin)
output, reference = record["output"], record["reference"]

if not reference:
    decision = {"skip": True, "reason": "There is no reference."}
else:
    expected = next(iter(reference.values()))
    ok = str(expected).strip().lower() == str(output).strip().lower()
    decision = {"ok": ok, "reason": f"expected {expected!r}, got {output!r}"}

print(json.dumps(decision))
"""
UNNAMED = "my_gauge"
NAME, METRIC_KEY = re.compile(NAME_PATTERN), re.compile(f"{NAME_PATTERN}@{NAME_PATTERN}")
# For each kind of judge, the form's field at which its refusal is shown.
JUDGE_FIELDS = {
    COMMON: "candidate",
    "exec": "command",
    "labels": "labels_file",
    "metric": "metric",
    "coerce": "judge",
    CORRECT: "correct_template",
    "claims": "claims_template",
    "rubric": "rubric_template",
    "prompt": "template",
    "review": "kind",
}


class JudgeFields(forms.Form):
    """Each kind has a `_via_` method, which gives the judge as far as it is typed and notes what comes with it.

    `source` is the gauge that is edited or copied, whose uploads are kept.
    """

    kind = forms.ChoiceField(choices={kind: kind for kind in JUDGE_FIELDS}, initial=COMMON)

    check = forms.ChoiceField(choices=COMMON_CHECKS, initial="equals", required=False, label="The output")
    candidate = WordField(label="Output field", initial="output", offers="output-paths")
    verdict = WordField(label="Field that says so", placeholder="facts.reward", offers="output-paths")
    reference = WordField(label="Reference field", placeholder="reference.answer", offers="case-paths")
    calls = WordField(label="Expected calls", placeholder="reference.calls", offers="case-paths")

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
    correct_template = CodeField(rows=14, label="Prompt")
    claims_template = CodeField(rows=14, label="Prompt")
    rubric_template = CodeField(rows=9, label="Prompt")
    criteria = CodeField(
        rows=4,
        placeholder="direct: The first sentence answers the question.\ncited: Every figure names its source.",
        help_text="One a line: a name, a colon and what must be true.",
    )
    model = WordField(placeholder="provider/model", offers="models")

    def __init__(self, *data: Any, config: Config, edited: Gauge | None, source: Gauge | None, **options: Any) -> None:
        super().__init__(*data, **options)
        self.config, self.edited, self.source = config, edited, source
        self._name = UNNAMED
        self._uploads: Mapping[str, bytes] = {}
        self._check: CommonCheck | None = None
        self._offer("metric", [metric.key for metric in list_metrics()], METRIC_KEY)
        self._offer("judge", config.judges)
        for judge, declared in config.judges.items():
            for parameter, kind in declared.params.items():
                self.fields[binding(judge, parameter)] = WordField(label=f"{parameter}: {kind}", offers="all-paths")

    def goal(self) -> Goal:
        return goal_of(self["kind"].value(), self["check"].value())

    def signatures(self) -> list[dict[str, Any]]:
        """Each typed judge of evalsite.toml, with the fields that bind its parameters."""
        return [
            {"name": name, "declared": declared, "fields": [self[binding(name, each)] for each in declared.params]}
            for name, declared in self.config.judges.items()
        ]

    def _offer(self, name: str, known: Iterable[str], shape: re.Pattern[str] = NAME) -> None:
        """What the gauge names is a choice even if nothing has that name now, or the page would show another."""
        named = self[name].value() or []
        named = [each for each in ([named] if isinstance(named, str) else named) if shape.fullmatch(each)]
        self.fields[name].choices = {value: value for value in (*known, *named)}  # type: ignore[attr-defined]

    def _judge_field(self) -> str:
        kind = self["kind"].value()
        if self.edited and self.edited.built_in:
            return "threshold"
        if kind == "exec" and self["origin"].value() != "command":
            return "script"
        if kind == COMMON and self["check"].value() == IS_TRUE:
            return "verdict"
        return JUDGE_FIELDS[kind]

    def checks_of_outputs(self) -> list[str]:
        return [check for check in COMMON_CHECKS if check != IS_TRUE]

    def checks_with_reference(self) -> list[str]:
        return [check for check in COMMON_CHECKS if needs_reference(check) and not needs_calls(check)]

    def checks_with_calls(self) -> list[str]:
        return list(filter(needs_calls, COMMON_CHECKS))

    def _needed(self, name: str, message: str) -> Any:
        value = self.cleaned_data.get(name)
        if (value is None or not str(value).strip()) and name not in self.errors:
            self.add_error(name, forms.ValidationError(message, code="missing"))
        return value

    def _via_common(self) -> Via | None:
        check = self._needed("check", "Choose a check.")
        judged, example = ("verdict", "facts.reward") if check == IS_TRUE else ("candidate", "output or output.answer")
        candidate = self._needed(judged, f"Name what to judge, such as {example}.")
        field, held = ("calls", "calls") if needs_calls(check) else ("reference", "answer")
        reference = needs_reference(check) and self._needed(field, f"Choose the field that holds the expected {held}.")
        try:
            self._check = plan_common_check(
                name=UNNAMED if "name" in self.errors else self._name,
                check=check or "equals",
                candidate=candidate or "output",
                reference=reference or "reference",
            )
        except Refused as refusal:
            self.add_error(field if refusal.field == "reference" else judged, RefusedInput(refusal))
            return None
        return self._check.judge

    def _via_exec(self) -> Via:
        streaming = self.cleaned_data["streaming"]
        typed = self.source and typed_script(self.source.spec.judge, self.source.uploads)
        if self.cleaned_data.get("origin") == "command":
            command = self._needed("command", "Give the command, such as python3 ./judge.py.") or ""
            if self.source and not typed:
                self._uploads = uploads_of(self.source)
            return ViaExec(command_of(command), streaming)
        path = f"judge_{self._name}.py"
        # A copy's script gets a name of its own, unless only the original's may run.
        if typed and (self.edited or not self._may_run(path)):
            path = typed
        script = self._needed("script", "Type a script that reads the record and prints a decision.") or ""
        try:
            ast.parse(script)
        except (SyntaxError, RecursionError, MemoryError) as fault:
            self.add_error("script", f"This is not Python: {fault}.".replace("<unknown>, ", ""))
        self._uploads = {path: script.encode()}
        return ViaExec(f"python3 ./{path}", streaming)

    def _may_run(self, script: str) -> bool:
        return "name" not in self.errors and commands.is_allowed(f"python3 ./{script}", self.config.exec_allow)

    def _via_labels(self) -> Via:
        if upload := self.cleaned_data.get("labels_upload"):
            if upload.size > sourcefiles.MAX_FILE_BYTES:
                self.add_error("labels_upload", f"The limit for labels is {sourcefiles.MAX_FILE_BYTES >> 20} MiB.")
            else:
                self._uploads = {upload.name: upload.read()}
            return ViaLabels(upload.name)
        file = self._needed("labels_file", "Upload a file of labels, or name one in the workspace.") or ""
        if self.source and file in self.source.uploads:
            self._uploads = {file: uploads_of(self.source)[file]}
        return ViaLabels(file)

    def _via_metric(self) -> Via | None:
        key = self._needed("metric", "Declare a metric version first.")
        return ViaMetric(*key.split("@")) if key else None

    def _via_coerce(self) -> Via | None:
        if not (name := self._needed("judge", "Declare a typed judge in evalsite.toml first.")):
            return None
        parameters = self.config.judges[name].params if name in self.config.judges else ()
        paths = {each: self._needed(binding(name, each), f"Bind {each} to a path.") or "…" for each in parameters}
        # The order of the arguments is part of a version, so the same ones stay as they were written.
        earlier = self.source.spec.judge if self.source else None
        if isinstance(earlier, ViaCoerce) and earlier.name == name and bound_paths(earlier, parameters) == paths:
            return earlier
        return ViaCoerce(name, tuple(Argument(path, parameter) for parameter, path in paths.items()))

    def _via_prompt(self) -> Via:
        return ViaPrompt(*self._asked("template"))

    def _via_correct(self) -> Via:
        template, model = self._asked("correct_template")
        return ViaRubric(template, (IS_CORRECT,), model)

    def _via_claims(self) -> Via:
        return ViaClaims(*self._asked("claims_template"))

    def _via_rubric(self) -> Via:
        template, model = self._asked("rubric_template")
        try:
            criteria = read_criteria(self._needed("criteria", "Write at least one criterion.") or "")
        except Refused as refusal:
            self.add_error("criteria", str(refusal))
            criteria = ()
        return ViaRubric(template, criteria, model)

    def _asked(self, field: str) -> tuple[str, str | None]:
        return self._needed(field, "Write what the model should judge.") or "", self.cleaned_data.get("model") or None

    def _via_review(self) -> Via:
        if self.cleaned_data.get("statistic") == "P" and self.cleaned_data.get("chance_field") not in (None, "", "ok"):
            self.add_error("chance_field", "A review label has only the field ok.")
        return ViaReview()


def binding(judge: str, parameter: str) -> str:
    return f"bind-{judge}-{parameter}"


def bound_paths(judge: ViaCoerce, parameters: Iterable[str]) -> dict[str, str]:
    return {given.name or each: given.path for given, each in zip(judge.arguments, parameters, strict=False)}


def command_of(typed: str) -> str:
    """Curly quotes are made straight, and quotes around the whole command are dropped."""
    command = typed.translate(STRAIGHT)
    inner = unquoted(command)
    return inner if command[:1] not in inner else command


def typed_script(judge: Via | None, uploads: Collection[str]) -> str | None:
    """The path of a gauge's script, if that was typed into the form."""
    paths = list(uploads)
    if isinstance(judge, ViaExec) and len(paths) == 1 and judge.command == f"python3 ./{paths[0]}":
        return paths[0]
    return None
