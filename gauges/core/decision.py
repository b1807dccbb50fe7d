"""A judge's decision, and the one place where it becomes a score or a judge error."""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, cast

from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import JSON, as_text
from gauges.core.usage import Usage

# Scores this close are equal.
TOLERANCE = 1e-9

StatusLabel = Literal["scored", "program_error", "judge_error", "skipped"]


class Status(IntEnum):
    SCORED = 0
    PROGRAM_ERROR = 1
    JUDGE_ERROR = 2
    SKIPPED = 3

    @property
    def label(self) -> StatusLabel:
        return cast(StatusLabel, self.name.lower())


@dataclass(slots=True)
class Judgment:
    """One gauge's judgment of one record.

    `ok` says whether the run passed: by the chance bar's field if the gauge has one, else by the decision's `ok`.
    `evidence` is what helps a person to check it: stdout, stderr, sandbox, prompt, reply, model.
    Several runs may share one, so only the judge that makes it may change it.
    """

    status: Status
    score: float | None = None
    ok: bool | None = None
    reason: str = ""
    decision: dict[str, JSON] | None = None
    evidence: dict[str, JSON] = field(default_factory=dict)
    usage: Usage | None = None
    spend: float | None = None


def judge_error(reason: str) -> Judgment:
    return Judgment(Status.JUDGE_ERROR, reason=reason)


def skipped(reason: str) -> Judgment:
    return Judgment(Status.SKIPPED, reason=reason)


def read_decision(decision: JSON, gauge: GaugeSpec) -> Judgment:
    """Validate a decision. Nothing is coerced or clamped: what does not fit is a judge error."""
    if not isinstance(decision, dict):
        return judge_error(f"The decision must be a JSON object, but it was {as_text(decision)[:200]}")
    try:
        judgment = _read(decision, gauge)
    except ValueError as fault:
        judgment = judge_error(str(fault))
    judgment.decision = decision
    return judgment


def _read(decision: dict[str, JSON], gauge: GaugeSpec) -> Judgment:
    reason = "" if decision.get("reason") is None else as_text(decision["reason"])
    if _boolean(decision, "skip"):
        return skipped(reason or "The judge skipped this run.")
    ok = _boolean(decision, "ok" if "ok" in decision else "passed")
    if gauge.bar and (bar_field := gauge.bar.field) is not None:
        if bar_field not in ("ok", "passed"):
            ok = _boolean(decision, bar_field)
        if ok is None:
            raise ValueError(f'The decision has no "{bar_field}", which the bar {gauge.bar.subject} needs.')
    if "score" in decision:
        score = _number(decision["score"])
    elif ok is None:
        raise ValueError('The decision has neither "score" nor "ok".')
    else:
        score = float(ok)
    if gauge.range and not gauge.range[0] <= score <= gauge.range[1]:
        raise ValueError(f"The score {score:g} is outside the range {gauge.range[0]:g} to {gauge.range[1]:g}.")
    if gauge.bar and gauge.bar.field:
        ok = ok == gauge.bar.wants
    return Judgment(Status.SCORED, score, ok, reason)


def _boolean(decision: dict[str, JSON], key: str) -> bool | None:
    if key not in decision:
        return None
    if not isinstance(decision[key], bool):
        raise ValueError(f'"{key}" must be true or false, but it was {decision[key]!r:.200}.')
    return decision[key]


def _number(value: JSON) -> float:
    # Beyond 1e150 a variance would overflow.
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e150 or math.isnan(value):
        raise ValueError(f'"score" must be a finite number, but it was {value!r:.200}.')
    return float(value)
