"""How a playground stores an outcome and a judgment: as much as it shows, and as a judge needs later."""

from dataclasses import asdict

from django.db.models import F, QuerySet

from gauges.core.decision import Judgment, Status
from gauges.core.jsontext import JSON
from gauges.core.usage import Usage
from gauges.database import listed, requires_writing
from runs.models import Observation, Playground, PlaygroundCase, Try, TryResult
from runs.programs.contract import Outcome

KEPT = ("output", "error", "facts", "eligible", "latency_ms", "model", "spend", "log", "thinking", "steps")


def outcome_to_json(outcome: Outcome) -> dict[str, JSON]:
    return {name: getattr(outcome, name) for name in KEPT} | {"usage": outcome.usage and asdict(outcome.usage)}


def outcome_from_json(stored: dict[str, JSON]) -> Outcome:
    return Outcome(**{name: stored[name] for name in KEPT}, usage=stored["usage"] and Usage(**stored["usage"]))


def got_no_reply(stored: dict[str, JSON]) -> bool:
    """Of a draft's outcome. A reply that could not be read is still one, and was paid for."""
    return stored["error"] is not None and not (stored["usage"] or stored["log"])


def judgment_to_json(judgment: Judgment | Observation) -> dict[str, JSON]:
    stated = {name: getattr(judgment, name) for name in ("score", "ok", "reason", "spend")}
    return stated | {"status": int(judgment.status)}


def judgment_from_json(stored: dict[str, JSON]) -> Judgment:
    return Judgment(Status(stored["status"]), stored["score"], stored["ok"], stored["reason"], spend=stored["spend"])


@requires_writing
def forget_starts(run_ids: list[int]) -> None:
    """Removes the playgrounds' copies of these runs. The cases stay, since they have been seen."""
    cases = PlaygroundCase.objects.filter(run__in=listed(run_ids))
    if Playground.objects.filter(id__in=cases.values("playground")).update(revision=F("revision") + 1):
        TryResult.objects.filter(attempt__number=0, case__in=cases).delete()
        cases.update(run=None)


@requires_writing
def remove_copies(run_ids: list[int]) -> None:
    """Removes the playgrounds' cases that are copies of these live runs, with all that drafts made of them."""
    remove_cases(PlaygroundCase.objects.filter(run__in=listed(run_ids), case=None))


@requires_writing
def remove_cases(cases: QuerySet[PlaygroundCase]) -> None:
    if Playground.objects.filter(id__in=cases.values("playground")).update(revision=F("revision") + 1):
        # A provider's refusal may quote a case.
        Try.objects.filter(playground__in=cases.values("playground")).update(reason="")
        cases.delete()
