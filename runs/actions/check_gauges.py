"""The gauge through which `evaluate` and `eval --check` report a common check. It judges only when it is asked to.

It has a version for each pair of fields that it has compared. An evaluation keeps its own version, and its own bar.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from gauges.core import language
from gauges.core.errors import Refused
from gauges.core.gauge import Bar, GaugeSpec, number_text, spec_to_json
from gauges.core.metrics.common import COMMON_CHECKS, needs_calls, needs_reference
from gauges.core.record import ROOTS
from gauges.database import writing
from gauges.drafts import draft_gauge
from gauges.gauge_versions import active_gauges, find_gauge, store_gauges, stored_sources
from gauges.metric_versions import draft_metrics, store_metric
from gauges.models import Gauge, Owner
from runs.actions.common_checks import plan_common_check
from runs.actions.sync import require_sync
from runs.datasets.cases import find_version, require_fields
from runs.models import DatasetVersion


@dataclass(frozen=True)
class Checks:
    """Common checks by the names of their gauges, and what they share."""

    named: Mapping[str, str]
    reference: str | None = None
    output: str | None = None
    bar: float | str | None = None


@dataclass(frozen=True)
class Spelling:
    """How a caller writes what a refusal advises."""

    reference: str
    gauge: str
    check: str


KEYWORDS = Spelling('reference="{}"', 'gauges=["{}"]', 'check={{"{}": "{}"}}')
FLAGS = Spelling("--reference {}", "--gauge {}", "--check {}={}")


def checks_for_command(checks: Checks, dataset: str) -> list[Gauge]:
    if not checks.named:
        return []
    require_sync()
    return check_gauges(checks, find_version(dataset), FLAGS)


def check_gauges(checks: Checks, dataset: DatasetVersion, spelling: Spelling = KEYWORDS) -> list[Gauge]:
    """The gauges as this evaluation is to use them, whatever versions another caller makes current meanwhile."""
    return [_check_gauge(name, checks, dataset, spelling) for name in checks.named]


def _check_gauge(name: str, checks: Checks, dataset: DatasetVersion, spelling: Spelling) -> Gauge:
    check, output, bar = checks.named[name], checks.output, checks.bar
    is_compared = check in COMMON_CHECKS and needs_reference(check)
    expected = _reference(dataset, checks.reference, check, spelling) if is_compared else None
    unwrap = _field_of_both(dataset, expected) if expected and not (output or needs_calls(check)) else None
    asked = partial(plan_common_check, name=name, check=check, candidate=_path(output, "output"), reference=expected)
    with writing():
        planned = asked(unwrap=unwrap)
        spec = GaugeSpec(name, planned.judge)
        barred = spec if bar is None else replace(spec, bar=_bar(spec, bar))
        if declared := active_gauges().filter(name=name).exclude(owner=Owner.PRODUCT).first():
            if bar is None and declared.version.metric and declared.version.metric.definition == asked().definition:
                return declared
            where = f"in {declared.file}" if declared.file else "on the dashboard"
            raise Refused(
                f"Gauge {name} is declared {where}. To use it, pass {spelling.gauge.format(name)}. "
                f"To run the check, give it another name: {spelling.check.format(f'{name}_2', check)}.",
                field="check",
            )
        if not planned.is_stored:
            (metric,) = draft_metrics(planned.judge.name, {planned.judge.version: planned.definition}, Owner.PRODUCT)
            store_metric(metric, Owner.PRODUCT)
        # Some bars are part of a version: they say which field passes, or that lower is better.
        is_part = barred.chance_field or barred.lower_is_better
        store_gauges(
            {name: draft_gauge(barred if is_part else spec, stored_sources(), owner=Owner.PRODUCT, stored=None)}
        )
        Gauge.objects.filter(name=name).update(declaration=spec_to_json(barred.without_bar()))
        gauge = find_gauge(name)
    gauge.declaration = spec_to_json(barred)
    return gauge


def _path(field: str | None, root: str) -> str:
    if not field:
        return root
    return field if field == root or ("." in field and field.partition(".")[0] in ROOTS) else f"{root}.{field}"


def _reference(dataset: DatasetVersion, field: str | None, check: str, spelling: Spelling) -> str:
    fields = list(dict.fromkeys(path.split(".")[1] for path in dataset.fields if path.startswith("reference.")))
    if field:
        path = f"reference.{field}" if field in fields else _path(field, "reference")
        require_fields(dataset, [path], f"The check {check}")
        return path
    if not fields:
        problem = f'The check {check} needs the right answers, and no case has a "reference".'
        example = spelling.reference.format("meta.answer")
        raise Refused(f"{problem} Give them one, or name another field, as in {example}.", field="reference")
    if len(fields) > 1:
        problem = f"The reference has the fields {', '.join(fields)}."
        example = spelling.reference.format(fields[0])
        raise Refused(f"{problem} Name the one for {check}, as in {example}.", field="reference")
    return f"reference.{fields[0]}"


def _field_of_both(dataset: DatasetVersion, reference: str) -> str | None:
    """The key under which an output may hold the answer, as the reference does. Not if the answer has that key too."""
    key = reference.rpartition(".")[2]
    return None if key == reference or f"{reference}.{key}" in dataset.fields else key


def _bar(spec: GaugeSpec, bar: float | str) -> Bar:
    if not isinstance(bar, str) and not 0 <= bar <= 1:
        raise Refused(f"A check scores from 0 to 1, so its bar cannot be {number_text(bar)}.", field="bar")
    text = " ".join(bar.split()) if isinstance(bar, str) else f"mean at least {number_text(bar)}"
    try:
        (declared, *_) = language.parse(f"{language.render(spec).rstrip().removesuffix('}')}expect {text}\n}}", "bar")
    except language.LanguageError as fault:
        raise Refused(f'{fault.problem} A bar is such as 0.9 or "macro_f1 at least 0.8".', field="bar") from None
    assert declared.spec.bar
    return declared.spec.bar
