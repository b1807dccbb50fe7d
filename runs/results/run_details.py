"""A run's observations as its page shows them, and the texts that are worth a diff."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from gauges.core.jsontext import JSON
from gauges.core.record import MissingPath, Record
from gauges.metric_versions import defects_of
from gauges.models import GaugeVersion, KnownDefect
from runs.models import Evaluation, Observation, Run

MOST_COMPONENTS = 50
EVIDENCE = {"prompt": "Prompt as sent", "reply": "Raw reply", "stdout": "Standard output", "stderr": "Standard error"}


@dataclass(frozen=True)
class Judged:
    """`earlier` holds the attempts before the latest, newest first."""

    version: GaugeVersion
    latest: Observation
    earlier: list[Observation]

    @property
    def defects(self) -> list[KnownDefect]:
        return defects_of(self.version)

    @property
    def breakdown(self) -> JSON:
        """Only a metric's decision has a known shape. Any other judge may put anything under the same keys."""
        return self.latest.decision if self.version.kind == "metric" else None

    @property
    def components(self) -> list[tuple[str, JSON]]:
        stated = (self.latest.decision or {}).get("components")
        return list(stated.items())[:MOST_COMPONENTS] if isinstance(stated, dict) and not self.breakdown else []

    @property
    def inputs(self) -> list[tuple[str, float]]:
        return list((self.latest.evidence or {}).get("inputs", {}).items())

    @property
    def evidence(self) -> list[tuple[str, str, str]]:
        kept = self.latest.evidence or {}
        return [(part, title, kept[part]) for part, title in EVIDENCE.items() if kept.get(part) is not None]


def judgments(run: Run, evaluation: Evaluation | None) -> list[Judged]:
    """Current versions come first, and among them whatever did not pass."""
    query = run.observations.select_related("gauge_version__gauge", "gauge_version__metric").order_by("-attempt")
    if evaluation:
        query = query.filter(gauge_version__uses__evaluation=evaluation)
    attempts = defaultdict(list)
    for observation in query:
        attempts[observation.gauge_version].append(observation)
    found = [Judged(version, latest, earlier) for version, (latest, *earlier) in attempts.items()]
    return sorted(found, key=_urgency)


def _urgency(judged: Judged) -> tuple[bool, bool, bool, str, int]:
    version, latest = judged.version, judged.latest
    is_fine = latest.ok is not False and latest.outcome != "judge_error"
    return version.pk != version.gauge.current_id, latest.outcome == "skipped", is_fine, version.gauge.name, -version.pk


def diff_pairs(record: Record, judged: list[Judged]) -> list[tuple[str, JSON, JSON]]:
    """A title, an old and a new text. A metric says which fields belong together; otherwise their names do."""
    if record.status == "failed":
        return []
    for definition in (each.version.definition for each in judged if each.version.kind == "metric"):
        with suppress(MissingPath):
            paths = [definition[side] for side in ("reference", "source") if definition.get(side)]
            candidate = definition["candidate"]
            if pairs := [(f"{path} → {candidate}", record.at(path), record.at(candidate)) for path in paths]:
                return pairs
    reference, output = record.reference, record.output
    if reference in (None, {}):
        return []
    if isinstance(reference, dict) and isinstance(output, dict) and (shared := [k for k in reference if k in output]):
        reference, output = ({key: side[key] for key in shared} for side in (reference, output))
    return [("reference → output", _alone(reference), _alone(output))]


def _alone(value: JSON) -> JSON:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
