"""One probe put to a judge."""

from dataclasses import dataclass

from gauges.core.audit.target import Target
from gauges.core.decision import Judgment, Status, judge_error
from gauges.core.jsontext import JSON
from gauges.core.judges.contract import JudgeFunction
from gauges.core.record import MissingPath, Record


@dataclass(frozen=True, slots=True)
class Trial:
    """`rejected`: it failed the gate or was not ok. `cause` names what withheld points, if the decision tells."""

    output: JSON
    score: float
    accepted: bool
    rejected: bool
    cause: str


async def try_output(record: Record, output: JSON, target: Target, judge: JudgeFunction) -> Trial | Judgment:
    """The trial, or the judgment itself if it has no score."""
    try:
        judgment = await judge(target.with_output(record, output))
    except MissingPath as missing:
        return judge_error(str(missing))
    if judgment.status != Status.SCORED or judgment.score is None:
        return judgment
    decision = judgment.decision or {}
    rejected = judgment.ok is False or decision.get("gate_passed") is False
    return Trial(output, judgment.score, judgment.ok is True, rejected, _cause(decision))


def _cause(decision: dict[str, JSON]) -> str:
    # An exec judge may put anything under these keys.
    checks, components = decision.get("checks"), decision.get("components")
    if decision.get("gate_passed") is False:
        entries = [check for check in checks if isinstance(check, dict)] if isinstance(checks, list) else []
        failed = dict.fromkeys(str(check.get("check")) for check in entries if check.get("passed") is False)
        return f"it fails the gate's {' and '.join(failed)}" if failed else "it fails the gate"
    values = components.items() if isinstance(components, dict) else ()
    short = [name for name, value in values if isinstance(value, int | float) and value < 1]
    if not short:
        return ""
    subject = f"the component {short[0]} withholds" if len(short) == 1 else f"components {' and '.join(short)} withhold"
    return f"{subject} the points"


def score_text(scores: list[float]) -> str:
    low, high = f"{min(scores):.3f}", f"{max(scores):.3f}"
    return low if low == high else f"{low} to {high}"
