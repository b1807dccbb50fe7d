"""A stored gauge as the values of the gauge form."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evalsite.pages.gauges.judge_fields import COMMON, binding, typed_script
from gauges.core.config import Config
from gauges.core.gauge import BUILT_IN, Bar, ViaCoerce, ViaExec, ViaLabels, ViaMetric, ViaPrompt
from gauges.core.language import render
from runs.actions.common_checks import common_check_of
from runs.results.gauge_history import uploads_of

if TYPE_CHECKING:
    from gauges.models import Gauge


def values_of(gauge: Gauge, config: Config) -> dict[str, Any]:
    spec = gauge.spec
    lowest, highest = spec.range or (None, None)
    values = {
        "name": gauge.name,
        "text": render(spec),
        "programs": list(spec.programs),
        "inputs": list(spec.inputs),
        "reads": "\n".join(spec.files),
        "timeout": spec.timeout,
        "lowest": lowest,
        "highest": highest,
        "lower": spec.declares_lower,
    }
    if spec.judge:
        values |= {"kind": spec.judge.kind} | _judge(gauge, config)
    elif BUILT_IN[gauge.name].lower_is_better:
        values |= {"side": "at most", "threshold": None}
    return values | (_bar(spec.bar) if spec.bar else {})


def _bar(bar: Bar) -> dict[str, Any]:
    values = {"statistic": bar.statistic, "side": bar.side, "threshold": bar.threshold}
    if bar.statistic.startswith("p"):
        values |= {"statistic": "p", "percentile": int(bar.statistic[1:])}
    return values | {"chance_field": bar.field or "ok"}


def _judge(gauge: Gauge, config: Config) -> dict[str, Any]:
    match gauge.spec.judge:
        case ViaExec(_, streaming) if path := typed_script(gauge):
            return {"script": uploads_of(gauge)[path].decode(errors="replace"), "streaming": streaming}
        case ViaExec(command, streaming):
            return {"origin": "command", "command": command, "streaming": streaming}
        case ViaLabels(file):
            return {"labels_file": file}
        case ViaMetric() if check := common_check_of(gauge):
            paths = {role: gauge.version.definition.get(role, "") for role in ("candidate", "reference")}
            return {"kind": COMMON, "check": check} | paths
        case ViaMetric(name, version):
            return {"metric": f"{name}@{version}"}
        case ViaCoerce(name, arguments):
            parameters = config.judges[name].params if name in config.judges else ()
            pairs = zip(arguments, parameters, strict=False)
            return {"judge": name} | {binding(name, given.name or each): given.path for given, each in pairs}
        case ViaPrompt(template, model):
            return {"template": template, "model": model}
    return {}
