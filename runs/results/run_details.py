"""All that is known of one run."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from gauges.core.decision import Judgment
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, fields_of
from gauges.core.judges import REVIEW
from gauges.core.record import MissingPath, Record
from gauges.gauge_versions import active_gauges
from gauges.metric_versions import defects_of
from gauges.models import GaugeVersion, KnownDefect
from runs.datasets.gauge_fit import is_about
from runs.evidence.excerpts import holds_conversation
from runs.models import Evaluation, Observation, Run, Slot, State
from runs.models.evaluations import PARTIAL
from runs.results.arrays.snapshot import Snapshot
from runs.results.pins import PinEntry, pin_of
from runs.results.review import note_of
from runs.results.runs import ObservationEntry, latest_observations, observation_entry
from runs.results.verdicts import note_passes

MOST_COMPONENTS = 50
EVIDENCE = {
    "prompt": "Prompt as sent",
    "warning": "Warning",
    "thinking": "Thinking",
    "reply": "Raw reply",
    "stdout": "Standard output",
    "stderr": "Standard error",
}
MOST_EVALUATIONS = 10


@dataclass(frozen=True)
class Judged:
    """`earlier` holds the attempts before the latest, newest first."""

    version: GaugeVersion
    latest: Observation
    earlier: list[Observation]
    defects: list[KnownDefect]

    @property
    def breakdown(self) -> JSON:
        """Only a metric's decision has a known shape. Any other judge may put anything under the same keys."""
        return self.latest.decision if self.version.kind == "metric" else None

    @property
    def components(self) -> list[tuple[str, JSON]]:
        stated = (self.latest.decision or {}).get("components")
        is_shown = self.breakdown or self.criteria
        return list(stated.items())[:MOST_COMPONENTS] if isinstance(stated, dict) and not is_shown else []

    @property
    def claims(self) -> list[JSON]:
        return (self.latest.decision or {}).get("claims", []) if self.version.kind == "claims" else []

    @property
    def criteria(self) -> list[JSON]:
        return (self.latest.decision or {}).get("criteria", []) if self.version.kind == "rubric" else []

    @property
    def inputs(self) -> list[tuple[str, float]]:
        return list((self.latest.evidence or {}).get("inputs", {}).items())

    @property
    def evidence(self) -> list[tuple[str, str, str]]:
        kept = self.latest.evidence or {}
        return [(part, title, kept[part]) for part, title in EVIDENCE.items() if kept.get(part) is not None]


@dataclass(frozen=True)
class ReviewLabel:
    """A gauge that takes labels, with a run's latest. The name is empty until the first label declares a gauge."""

    gauge: str
    label: Observation | None

    @property
    def note(self) -> str:
        return note_of(self.label) if self.label else ""


@dataclass(frozen=True)
class RunDetails:
    """`pairs` are the texts worth a diff, as a title, an old and a new. `successor` is the attempt that replaced it."""

    record: Record
    judged: list[Judged]
    pairs: list[tuple[str, JSON, JSON]]
    is_waiting: bool
    slots: list[Slot]
    successor: int | None
    pin: PinEntry | None
    reviews: list[ReviewLabel]


@dataclass(frozen=True)
class JudgmentDetails(ObservationEntry):
    """`evidence` is such as the judge's stdout and stderr, or its prompt and reply."""

    decision: dict[str, JSON] | None
    evidence: dict[str, JSON]
    spend: float | None


@dataclass(frozen=True)
class RunEvidence:
    log: str
    record: dict[str, JSON]
    observations: dict[str, JudgmentDetails]


def run_details(run: Run, evaluation: Evaluation | None) -> RunDetails:
    """With an evaluation, only its gauge versions' observations."""
    record, judged, snapshot = run.record(), _judgments(run, evaluation), Snapshot()
    resting = (State.PAUSED, State.CANCELLED, *PARTIAL)
    slots = run.slots.filter(evaluation__status__in=State.values).select_related("evaluation")
    return RunDetails(
        record=record,
        judged=judged,
        pairs=_diff_pairs(record, judged),
        is_waiting=run.slots.filter(done=False).exclude(evaluation__status__in=resting).exists(),
        slots=list(slots.order_by("-evaluation")[:MOST_EVALUATIONS]),
        successor=snapshot.successor(run.pk),
        pin=pin_of(run),
        reviews=_reviews(run),
    )


def run_evidence(run: Run) -> RunEvidence:
    observations = {
        name: JudgmentDetails(
            **fields_of(observation_entry(found)),
            decision=found.decision,
            evidence=found.evidence or {},
            spend=found.spend,
        )
        for name, found in latest_observations([run.pk])[run.pk].items()
    }
    return RunEvidence(run.log, run.record().to_json(), observations)


def judgment_details(judgment: Judgment) -> JudgmentDetails:
    """Of a judgment that is not stored."""
    components = (judgment.decision or {}).get("components")
    stated = judgment.status.label, judgment.score, judgment.ok, components, judgment.reason
    return JudgmentDetails(*stated, judgment.decision, judgment.evidence, judgment.spend)


def part_of(run: Run, part: str, observation_id: int) -> JSON:
    """With an observation of the run, the parts include the judge's, and the record is the one that this judge got."""
    record = run.record()
    parts = record.to_json() | {"error": run.error, "log": run.log, "thinking": run.thinking}
    if observation := run.observations.filter(pk=observation_id).first():
        parts |= (observation.evidence or {}) | {"decision": observation.decision, "reason": observation.reason}
        record = replace(record, inputs=(observation.evidence or {}).get("inputs", {}))
    parts["record"] = record.to_json()
    if part not in parts:
        raise NotFound(f"Run {run.pk} has no {part}.")
    return parts[part]


def _judgments(run: Run, evaluation: Evaluation | None) -> list[Judged]:
    """Current versions come first, and among them whatever did not pass."""
    query = run.observations.select_related("gauge_version__gauge", "gauge_version__metric").order_by("-attempt")
    if evaluation:
        query = query.filter(gauge_version__uses__evaluation=evaluation)
    note_passes(query)
    attempts = defaultdict(list)
    for observation in query:
        attempts[observation.gauge_version].append(observation)
    found = [Judged(version, latest, earlier, defects_of(version)) for version, (latest, *earlier) in attempts.items()]
    return sorted(found, key=_urgency)


def _urgency(judged: Judged) -> tuple[bool, bool, bool, str, int]:
    version, latest = judged.version, judged.latest
    is_fine = latest.passed is not False and latest.outcome != "judge_error"
    return version.pk != version.gauge.current_id, latest.outcome == "skipped", is_fine, version.gauge.name, -version.pk


def _diff_pairs(record: Record, judged: list[Judged]) -> list[tuple[str, JSON, JSON]]:
    """A title, an old and a new text. A metric says which fields belong together; otherwise their names do."""
    if record.status == "failed":
        return []
    for definition in (each.version.definition for each in judged if each.version.kind == "metric"):
        with suppress(MissingPath):
            paths = [definition[side] for side in ("reference", "source") if definition.get(side)]
            candidate = definition["candidate"]
            if pairs := [(f"{path} → {candidate}", record.at(path), record.at(candidate)) for path in paths]:
                return [(title, *alike) for title, *both in pairs if (alike := _alike(*both, declared=True))]
    alike = None if record.reference in (None, {}) else _alike(record.reference, record.output, declared=False)
    return [("reference → output", *alike)] if alike else []


def _alike(old: JSON, new: JSON, *, declared: bool) -> tuple[JSON, JSON] | None:
    """What two values have in common: the fields of one name, or else their whole, if they are of one shape."""
    if holds_conversation(old) or holds_conversation(new):
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        if not (shared := [key for key in old if key in new]):
            return None
        if not declared:
            old, new = ({key: side[key] for key in shared} for side in (old, new))
        if len(old) > 1 or len(new) > 1:
            return old, new
    old, new = _alone(old), _alone(new)
    return (old, new) if _shape(old) == _shape(new) else None


def _shape(value: JSON) -> object:
    """Objects are of one shape if they have the same keys, and lists if their first items are."""
    is_list = isinstance(value, list)
    first = next(iter(value), None) if is_list else value
    return is_list, set(first) if isinstance(first, dict) else None


def _alone(value: JSON) -> JSON:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def _reviews(run: Run) -> list[ReviewLabel]:
    labels = run.observations.filter(gauge_version__kind=REVIEW).order_by("attempt")
    latest = {label.gauge_version_id: None if label.outcome == "judge_error" else label for label in labels}
    gauges = [
        gauge
        for gauge in active_gauges().filter(current__kind=REVIEW)
        if is_about(gauge, run.program_version.program.name, run.case.version.dataset.name if run.case else None)
    ]
    return [ReviewLabel(gauge.name, latest.get(gauge.version.pk)) for gauge in gauges] or [ReviewLabel("", None)]
