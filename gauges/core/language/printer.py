"""A GaugeSpec as the text that declares it."""

import re
from collections.abc import Iterator

from gauges.core.gauge import (
    DEFAULT_TIMEOUT,
    Argument,
    GaugeSpec,
    Via,
    ViaClaims,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaRubric,
    ViaTemplate,
    number_text,
)
from gauges.core.language.strings import quote
from gauges.core.typed import NAME_PATTERN


def render(spec: GaugeSpec) -> str:
    body = "".join(f"  {clause}\n" for clause in _clauses(spec))
    return f"gauge {spec.name} {{\n{body}}}\n"


def _clauses(spec: GaugeSpec) -> Iterator[str]:
    if spec.judge:
        yield f"judge via {spec.judge.kind} {_details(spec.judge)}".rstrip()
    if isinstance(spec.judge, ViaRubric):
        yield from (f"criterion {each.name} {quote(each.text)}" for each in spec.judge.criteria)
    if isinstance(spec.judge, ViaTemplate) and spec.judge.model:
        yield f"model {quote(spec.judge.model)}"
    if spec.bar:
        yield f"expect {spec.bar.text}"
    if spec.inputs:
        yield f"inputs {', '.join(spec.inputs)}"
    if spec.programs:
        yield f"for {', '.join(spec.programs)}"
    if spec.datasets:
        yield f"datasets {', '.join(spec.datasets)}"
    if spec.files:
        yield f"files {', '.join(map(quote, spec.files))}"
    if spec.timeout != DEFAULT_TIMEOUT:
        yield f"timeout {number_text(spec.timeout)}"
    if spec.range:
        yield f"range {number_text(spec.range[0])} to {number_text(spec.range[1])}"
    if spec.declares_lower:
        yield "lower is better"


def _details(judge: Via) -> str:
    match judge:
        case ViaExec(command, streaming):
            return quote(command) + (" streaming" if streaming else "")
        case ViaLabels(text) | ViaPrompt(text) | ViaClaims(text) | ViaRubric(text):
            return quote(text)
        case ViaMetric(name, version):
            return f"{name}@{version}"
        case ViaCoerce(name, arguments):
            return f"{name}({', '.join(map(_argument, arguments))})"
    return ""


def _argument(argument: Argument) -> str:
    path = argument.path if re.fullmatch(NAME_PATTERN, argument.path) else quote(argument.path)
    return f"{argument.name}={path}" if argument.name else path
