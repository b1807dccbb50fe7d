"""What is masked in the live runs that arrive now."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from gauges.core.errors import Unavailable
from runs.evidence.masking import current_policy, key_of


@dataclass(frozen=True)
class RedactionStatus:
    """`since` is when these rules took their first run. While there is a `problem`, no live run is stored."""

    on: bool
    kinds: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    key_env: str | None = None
    since: datetime | None = None
    problem: str | None = None


def redaction_status() -> RedactionStatus:
    try:
        policy = current_policy()
        if not (rules := policy.rules).is_on:
            return RedactionStatus(False)
        key_of(rules, policy.history)
    except Unavailable as fault:
        return RedactionStatus(True, problem=str(fault))
    since = datetime.fromtimestamp(policy.history[0].since, UTC) if policy.is_recorded else None
    return RedactionStatus(True, [*rules.kinds], rules.patterns, rules.key_env, since)
