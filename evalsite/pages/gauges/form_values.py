"""A gauge as the values of the gauge form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evalsite.pages.gauges.goals import COMMON
from evalsite.pages.gauges.judge_fields import binding, bound_paths, typed_script
from evalsite.pages.gauges.ready_made import criteria_text
from gauges.core.config import Config
from gauges.core.gauge import (
    BUILT_IN,
    Bar,
    GaugeSpec,
    Via,
    ViaClaims,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaRubric,
)
from gauges.core.metrics.common import IS_TRUE
from runs.actions.common_checks import common_check_of
from runs.results.gauge_history import uploads_of

if TYPE_CHECKING:
    from gauges.models import Gauge


def values_of(gauge: Gauge, config: Config) -> dict[str, Any]:
    spec = gauge.spec
    values = clause_values(spec) | judge_values(spec.judge, uploads_of(gauge), config)
    # A common check has no fields for the other clauses, so saving it as one would drop them.
    is_plain = replace(spec, bar=None, programs=(), datasets=()) == GaugeSpec(spec.name, spec.judge)
    if is_plain and (check := common_check_of(gauge)):
        paths = {role: gauge.version.definition.get(role, "") for role in ("candidate", "reference")}
        shown = {"verdict": paths["candidate"]} if check == IS_TRUE else paths | {"calls": paths["reference"]}
        values |= {"kind": COMMON, "check": check} | shown
    if gauge.built_in and not spec.bar and BUILT_IN[gauge.name].lower_is_better:
        values |= {"side": "at most", "threshold": None}
    return values


def clause_values(spec: GaugeSpec) -> dict[str, Any]:
    """All but the judge."""
    lowest, highest = spec.range or (None, None)
    return {
        "name": spec.name,
        "programs": list(spec.programs),
        "datasets": list(spec.datasets),
        "inputs": list(spec.inputs),
        "reads": "\n".join(spec.files),
        "timeout": spec.timeout,
        "lowest": lowest,
        "highest": highest,
        "lower": spec.declares_lower,
    } | (_bar(spec.bar) if spec.bar else {"statistic": ""})


def _bar(bar: Bar) -> dict[str, Any]:
    values = {"statistic": bar.statistic, "side": bar.side, "threshold": bar.threshold}
    if bar.percentile is not None:
        values |= {"statistic": "p", "percentile": bar.percentile}
    if bar.is_on_repeats:
        values |= {"statistic": bar.statistic.removesuffix(str(bar.repeats)), "repeats": bar.repeats}
    return values | {"chance_field": bar.field or "ok"}


def judge_values(judge: Via | None, uploads: Mapping[str, bytes], config: Config) -> dict[str, Any]:
    return {"kind": judge.kind} | _own_values(judge, uploads, config) if judge else {}


def _own_values(judge: Via, uploads: Mapping[str, bytes], config: Config) -> dict[str, Any]:
    match judge:
        case ViaExec(_, streaming) if path := typed_script(judge, uploads):
            return {"origin": "script", "script": uploads[path].decode(errors="replace"), "streaming": streaming}
        case ViaExec(command, streaming):
            return {"origin": "command", "command": command, "streaming": streaming}
        case ViaLabels(file):
            return {"labels_file": file}
        case ViaMetric(name, version):
            return {"metric": f"{name}@{version}"}
        case ViaCoerce(name):
            parameters = config.judges[name].params if name in config.judges else ()
            paths = bound_paths(judge, parameters)
            return {"judge": name} | {binding(name, parameter): path for parameter, path in paths.items()}
        case ViaPrompt(template, model):
            return {"template": template, "model": model}
        case ViaClaims(template, model):
            return {"claims_template": template, "model": model}
        case ViaRubric(template, criteria, model):
            return {"rubric_template": template, "criteria": criteria_text(criteria), "model": model}
    return {}
