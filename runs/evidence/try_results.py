"""How a playground stores an outcome and a judgment: as much as it shows, and as a judge needs later."""

from dataclasses import asdict

from gauges.core.decision import Judgment, Status
from gauges.core.jsontext import JSON
from gauges.core.usage import Usage
from runs.models import Observation
from runs.programs.contract import Outcome

KEPT = ("output", "error", "facts", "eligible", "latency_ms", "model", "spend", "log", "thinking", "steps")


def outcome_to_json(outcome: Outcome) -> dict[str, JSON]:
    return {name: getattr(outcome, name) for name in KEPT} | {"usage": outcome.usage and asdict(outcome.usage)}


def outcome_from_json(stored: dict[str, JSON]) -> Outcome:
    return Outcome(**{name: stored[name] for name in KEPT}, usage=stored["usage"] and Usage(**stored["usage"]))


def judgment_to_json(judgment: Judgment | Observation) -> dict[str, JSON]:
    stated = {name: getattr(judgment, name) for name in ("score", "ok", "reason", "spend")}
    return stated | {"status": int(judgment.status)}


def judgment_from_json(stored: dict[str, JSON]) -> Judgment:
    return Judgment(Status(stored["status"]), stored["score"], stored["ok"], stored["reason"], spend=stored["spend"])
