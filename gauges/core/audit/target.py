"""What is audited: where a judge looks for the output, the source and the reference, and what its scores mean."""

from dataclasses import dataclass, replace
from typing import Self

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.text import is_blank
from gauges.core.record import MissingPath, Record


@dataclass(frozen=True)
class Target:
    """`maximum` is the best possible score and `minimum` the worst, whichever way the gauge points; None if unknown.

    `others` pairs further fields of the output with the references that fill them in every probe.
    With `any_of`, a reference that is a list holds alternative answers.
    """

    candidate: str
    source: str | None
    reference: str | None
    maximum: float | None
    lower_is_better: bool = False
    minimum: float | None = None
    others: tuple[tuple[str, str], ...] = ()
    any_of: bool = False

    @classmethod
    def of_metric(cls, definition: dict[str, JSON] | MetricDefinition) -> Self:
        metric = MetricDefinition.model_validate(definition)
        checks = [metric.bind(use) for use in (*metric.weights.values(), *metric.gate)]
        pairs = {check.candidate: check.reference for check in checks if "reference" in check.required_roles()}
        candidate = metric.candidate if metric.candidate in pairs else next(iter(pairs), metric.candidate)
        reference = pairs.pop(candidate, metric.reference)
        return cls(
            candidate,
            metric.source or next((check.source for check in checks if check.source), None),
            reference,
            maximum=1.0,
            minimum=0.0,
            others=tuple(pairs.items()),
            any_of=any(getattr(check, "any_of", False) for check in checks if check.reference == reference),
        )

    def beats(self, score: float, other: float) -> bool:
        return (other - score if self.lower_is_better else score - other) > TOLERANCE

    def source_of(self, record: Record) -> JSON:
        return filled(record, self.source)

    def reference_of(self, record: Record) -> JSON:
        reference = filled(record, self.reference)
        return reference[0] if self.any_of and isinstance(reference, list) else reference

    def with_output(self, record: Record, value: JSON) -> Record:
        """A copy of the record, as if the program had given this value."""
        for candidate, reference in self.others:
            record = placed(record, candidate, filled(record, reference))
        return placed(record, self.candidate, value)


def filled(record: Record, path: str | None) -> JSON:
    """The value at a path, or None if it is missing or blank."""
    try:
        value = record.at(path) if path else None
    except MissingPath:
        return None
    return None if is_blank(value) else value


def placed(record: Record, path: str, value: JSON) -> Record:
    root, *steps = path.removeprefix("record.").split(".")
    if root != "facts":
        return replace(record, **{root: _within(getattr(record, root), steps, value)})
    name, *steps = steps
    fact = {"name": name, "key": None, "value": _within(filled(record, f"facts.{name}"), steps, value)}
    return replace(record, facts=[*(other for other in record.facts if other["name"] != name), fact])


def _within(holder: JSON, steps: list[str], value: JSON) -> JSON:
    if not steps:
        return value
    step, *rest = steps
    if step.isascii() and step.isdigit() and len(step) < 4 and not isinstance(holder, dict):
        items = list(holder) if isinstance(holder, list) else []
        items += [None] * (int(step) + 1 - len(items))
        items[int(step)] = _within(items[int(step)], rest, value)
        return items
    fields = holder if isinstance(holder, dict) else {}
    return fields | {step: _within(fields.get(step), rest, value)}
