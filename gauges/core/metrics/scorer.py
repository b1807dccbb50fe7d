"""A definition, compiled once, that turns records into decisions."""

from math import fsum

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import Check, Unscorable
from gauges.core.metrics.definition import MetricDefinition, unwrapped
from gauges.core.metrics.matching import Label
from gauges.core.metrics.text import Texts
from gauges.core.metrics.tools import ToolCalls
from gauges.core.record import Record


class Scorer:
    def __init__(self, definition: MetricDefinition) -> None:
        self._pass_at, self._edition, self._unwrap = definition.pass_at, definition.edition, definition.unwrap
        self._gate = [(use.check, use.at_least - TOLERANCE, definition.bind(use)) for use in definition.gate]
        self._components = [(name, use.weight, definition.bind(use)) for name, use in definition.weights.items()]
        self._label = next((check for check in definition.checks if isinstance(check, Label)), None)
        self._total_weight = fsum(use.weight for use in definition.weights.values())

    def decide(self, record: Record) -> dict[str, JSON]:
        """The gate and the weighted sum. Raises Unscorable and MissingPath."""
        texts = Texts(unwrapped(record, self._unwrap), self._edition)
        checks, contributions, earned, values = [], [], [], {}
        failures: list[str] = []
        losses, failed = [], []
        try:
            for name, threshold, check in self._gate:
                value, detail = check.measure(texts)
                checks.append({"check": name, "passed": value >= threshold, "detail": detail})
                if value < threshold:
                    failures.append(f"{name}: {detail}")
                    failed.append((name, check))
            for name, weight, check in self._components:
                value, detail = check.measure(texts)
                points = 0.0 if failures else value * weight
                values[name] = value
                earned.append(points)
                contributions.append(
                    {"name": name, "value": value, "weight": weight, "contribution": points / self._total_weight}
                )
                if value < 1:
                    losses.append(f"{name}: {detail}")
                    failed.append((name, check))
        except Unscorable as fault:
            raise Unscorable(f"{name} cannot score this run: {fault}.") from None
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
        if failed and (calls := _call_faults(failed, texts.record)):
            decision["calls"] = calls
        if self._label:
            decision |= self._label.classes(texts)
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


def _call_faults(failed: list[tuple[str, Check]], record: Record) -> list[JSON]:
    found = ((name, check.faults(record)) for name, check in failed if isinstance(check, ToolCalls))
    return [{"check": name} | faults for name, faults in found if faults]
