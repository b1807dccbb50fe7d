"""What is audited: where a judge looks for the output, the source and the reference, and what its scores mean."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.metrics.calls import made_calls, steps_making
from gauges.core.metrics.check import Check, Unscorable
from gauges.core.metrics.definition import MetricDefinition, unwrapped
from gauges.core.metrics.text import Texts, is_blank, text_of
from gauges.core.metrics.tools import STEPS, OnSteps
from gauges.core.record import MissingPath, Record


@dataclass(frozen=True)
class Target:
    """`maximum` is the best possible score and `minimum` the worst, whichever way the gauge points; None if unknown.

    `others` pairs further fields of the output with the references that fill them in every probe.
    `readers` has a metric's check for each of those fields, which knows the answer that a reference stands for.
    `call_lists` are the paths at which its checks look for tool calls.
    """

    candidate: str
    source: str | None
    reference: str | None
    maximum: float | None
    lower_is_better: bool = False
    minimum: float | None = None
    others: tuple[tuple[str, str], ...] = ()
    readers: dict[str, Check] = field(default_factory=dict, compare=False)
    edition: int = 1
    call_lists: tuple[str, ...] = ()
    unwrap: str | None = None

    @classmethod
    def of_metric(cls, definition: dict[str, JSON] | MetricDefinition) -> Self:
        metric = MetricDefinition.model_validate(definition)
        checks = metric.checks
        comparing = [check for check in checks if "reference" in check.required_roles()]
        pairs = {check.candidate: check.reference for check in comparing}
        # Of several checks on one field, the one that asks most of its form says what a right output looks like.
        comparing.sort(key=lambda check: (bool(getattr(check, "after", "")), bool(getattr(check, "any_of", False))))
        readers = {check.candidate: check for check in comparing if check.reference == pairs[check.candidate]}
        candidate = metric.candidate if metric.candidate in pairs else next(iter(pairs), metric.candidate)
        reference = pairs.pop(candidate, metric.reference)
        return cls(
            candidate,
            metric.source or next((check.source for check in checks if check.source), None),
            reference,
            maximum=1.0,
            minimum=0.0,
            others=tuple(pairs.items()),
            readers=readers,
            edition=metric.edition,
            call_lists=tuple(check.candidate for check in checks if isinstance(check, OnSteps)),
            unwrap=metric.unwrap,
        )

    def beats(self, score: float, other: float) -> bool:
        return (other - score if self.lower_is_better else score - other) > TOLERANCE

    def answer_of(self, record: Record) -> JSON:
        return filled(unwrapped(record, self.unwrap), self.candidate)

    def source_of(self, record: Record) -> JSON:
        return filled(record, self.source)

    def reference_of(self, record: Record) -> JSON:
        return self._right_answer(record, self.candidate, self.reference)

    def with_output(self, record: Record, value: JSON) -> Record:
        """A copy of the record, as if the program had given this answer."""
        for path in self.call_lists:
            record = self._answered(record, path, [])
        for candidate, reference in self.others:
            record = self._answered(record, candidate, self._right_answer(record, candidate, reference))
        return self._answered(record, self.candidate, value)

    def _right_answer(self, record: Record, candidate: str, reference: str | None) -> JSON:
        if (check := self.readers.get(candidate)) and check.reference == reference:
            with suppress(Unscorable, MissingPath):
                return check.right_answer(Texts(record, self.edition))
        return filled(record, reference)

    def _answered(self, record: Record, candidate: str, value: JSON) -> Record:
        if candidate == STEPS:
            return replace(record, stated_steps=steps_making(made_calls(value) or []))
        marker = getattr(self.readers.get(candidate), "after", "")
        return placed(record, candidate, f"{marker} {text_of(value)}" if marker else value)


def filled(record: Record, path: str | None) -> JSON:
    """The value at a path, or None if it is missing or blank."""
    try:
        value = record.at(path) if path else None
    except MissingPath:
        return None
    return None if is_blank(value) else value


def placed(record: Record, path: str, value: JSON) -> Record:
    root, *steps = path.removeprefix("record.").split(".")
    if root == STEPS:
        return replace(record, stated_steps=_within(record.stated_steps, steps, value))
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
