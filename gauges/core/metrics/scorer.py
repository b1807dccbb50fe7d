"""A definition, compiled once, that turns records into decisions."""

from math import fsum
from typing import NamedTuple

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON, dumps, loads
from gauges.core.metrics.check import Result, Unscorable
from gauges.core.metrics.definition import MetricDefinition, unwrapped
from gauges.core.metrics.matching import Label
from gauges.core.metrics.text import Texts
from gauges.core.metrics.tools import ToolCalls
from gauges.core.record import Record


class Findings(NamedTuple):
    """All that a decision depends on: each check's result, the gate's first, and its calls and classes as JSON."""

    results: tuple[Result, ...]
    particulars: str


class Scorer:
    def __init__(self, definition: MetricDefinition) -> None:
        self._pass_at, self._edition, self._unwrap = definition.pass_at, definition.edition, definition.unwrap
        self._gate = [(use.check, use.at_least - TOLERANCE) for use in definition.gate]
        self._weights = [(name, use.weight) for name, use in definition.weights.items()]
        self._checks = [(use.check, use.at_least - TOLERANCE, definition.bind(use)) for use in definition.gate]
        self._checks += [(name, 1, definition.bind(use)) for name, use in definition.weights.items()]
        self._label = next((check for check in definition.checks if isinstance(check, Label)), None)
        self._has_calls = any(isinstance(check, ToolCalls) for _, _, check in self._checks)
        self._total_weight = fsum(use.weight for use in definition.weights.values())

    def decide(self, record: Record) -> dict[str, JSON]:
        """Raises Unscorable and MissingPath."""
        return self.weigh(self.examine(record))

    def examine(self, record: Record) -> Findings:
        """Raises Unscorable and MissingPath."""
        texts = Texts(unwrapped(record, self._unwrap), self._edition)
        results = []
        for name, _, check in self._checks:
            try:
                results.append(check.measure(texts))
            except Unscorable as fault:
                raise Unscorable(f"{name} cannot score this run: {fault}.") from None
        particulars: dict[str, JSON] = {}
        if self._has_calls and (calls := self._call_faults(results, texts.record)):
            particulars["calls"] = calls
        if self._label:
            particulars |= self._label.classes(texts)
        return Findings(tuple(results), dumps(particulars) if particulars else "")

    def weigh(self, findings: Findings) -> dict[str, JSON]:
        """The gate and the weighted sum."""
        checks, contributions, earned, values = [], [], [], {}
        failures, losses = [], []
        results = iter(findings.results)
        for name, threshold in self._gate:
            value, detail = next(results)
            checks.append({"check": name, "passed": value >= threshold, "detail": detail})
            if value < threshold:
                failures.append(f"{name}: {detail}")
        for name, weight in self._weights:
            value, detail = next(results)
            points = 0.0 if failures else value * weight
            values[name] = value
            earned.append(points)
            contributions.append(
                {"name": name, "value": value, "weight": weight, "contribution": points / self._total_weight}
            )
            if value < 1:
                losses.append(f"{name}: {detail}")
        # Dividing by the weights' own sum makes full marks exactly 1, whatever their rounding.
        score = fsum(earned) / self._total_weight if earned else float(not failures)
        decision = {
            "score": score,
            "gate_passed": not failures,
            "reason": "Gate failed. " + "; ".join(failures) if failures else "; ".join(losses),
            "components": values,
            "checks": checks,
            "contributions": contributions,
        }
        if findings.particulars:
            decision |= loads(findings.particulars)
        if self._pass_at is not None:
            decision["ok"] = not failures and score >= self._pass_at - TOLERANCE
        return decision

    def apply_verdicts(self, decision: dict[str, JSON], verdicts: list[dict[str, JSON]], cap: float) -> None:
        """Multiply in the semantic factor. Contributions shrink with the score, so that they still add up to it."""
        violated = [f'violates "{verdict["constraint"]}"' for verdict in verdicts if not verdict["upheld"]]
        factor = (len(verdicts) - len(violated)) / len(verdicts) if verdicts else 1.0
        decision |= {"constraints": verdicts, "semantic_factor": factor}
        if not violated:
            return
        before = decision["score"]
        score = decision["score"] = min(before * factor, cap)
        for part in decision["contributions"]:
            part["contribution"] *= score / before if before else 0.0
        decision["reason"] = "; ".join(filter(None, [*violated, decision["reason"]]))
        if self._pass_at is not None:
            decision["ok"] = score >= self._pass_at - TOLERANCE

    def _call_faults(self, results: list[Result], record: Record) -> list[JSON]:
        return [
            {"check": name} | faults
            for (name, least, check), (value, _) in zip(self._checks, results, strict=True)
            if value < least and isinstance(check, ToolCalls) and (faults := check.faults(record))
        ]
