"""Settle a bar on a fixed set of cases. Looking once, at all of them, is what keeps the error rate."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gauges.core.gauge import Bar
from gauges.core.stats.bars import BarEvidence, evidence_for
from gauges.core.stats.intervals import Interval
from gauges.core.stats.sample import Sample
from gauges.core.wording import counted

State: TypeAlias = Literal["established", "refuted", "undetermined"]


@dataclass(frozen=True)
class Settlement:
    """`missing` says what evidence would decide, and is empty once the bar is established or refuted."""

    state: State
    value: float | None
    interval: Interval | None
    cases: int
    missing: str


def settle(sample: Sample, bar: Bar, *, range: Interval | None = None, pass_rates: bool = True) -> Settlement:
    evidence = evidence_for(sample, bar, range=range, pass_rates=pass_rates)
    if not evidence.scored:
        why = evidence.lack_text() if sample.scored.any() else "No pinned case has a score."
        return Settlement("undetermined", None, None, 0, why)
    state, missing = _decide(evidence)
    return Settlement(state, evidence.observed.value, evidence.observed.interval(), evidence.observed.cases, missing)


def _decide(evidence: BarEvidence) -> tuple[State, str]:
    observed = evidence.observed
    if evidence.establishes(observed) and evidence.establishes(evidence.worst):
        return "established", ""
    if evidence.refutes(observed) and evidence.refutes(evidence.best):
        return "refuted", ""
    missing = []
    if evidence.unscored:
        missing.append(f"Scores are missing for {counted(evidence.unscored, 'run')}.")
    if not (evidence.establishes(observed) or evidence.refutes(observed)):
        if more := evidence.more_needed():
            outcome = "establish" if evidence.clears(observed.value) else "refute"
            missing.append(f"{counted(more, 'more pinned case')} like these would {outcome} the bar.")
        else:
            missing.append(f"Other cases are needed: {evidence.no_interval_text()}.")
    return "undetermined", " ".join(missing)
