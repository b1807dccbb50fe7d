"""Keeping with an evaluation what showed only at run time, for its page and for comparisons."""

from collections.abc import Iterable, Sequence

from gauges.core.decision import Judgment
from gauges.core.jsontext import JSON
from gauges.database import requires_writing
from gauges.models import GaugeVersion
from runs.models import Evaluation
from runs.programs.contract import Outcome

MOST_MODELS = 20
PROGRAM = "program"


@requires_writing
def note_observed(evaluation: Evaluation, outcomes: Sequence[Outcome], judged: Sequence[tuple[int, Judgment]]) -> None:
    """`served` has the models that answered: the program's, and each judge's under its version's fingerprint."""
    models: list[dict[str, JSON]] = []
    libraries: dict[str, str] = {}
    for outcome in outcomes:
        seen = {"model": outcome.model, "settings": outcome.settings}
        counts = outcome.error is None and outcome.eligible and len(models) < MOST_MODELS
        reports = outcome.model or outcome.settings or (outcome.usage and not outcome.is_traced)
        if counts and reports and seen not in models:
            models.append(seen)
        libraries |= outcome.libraries or {}
    served = {(PROGRAM, outcome.served_model) for outcome in outcomes if outcome.served_model}
    if by_judges := {(id, each.evidence["served_model"]) for id, each in judged if "served_model" in each.evidence}:
        versions = dict(GaugeVersion.objects.filter(id__in=dict(by_judges)).values_list("id", "fingerprint"))
        served |= {(versions[id], model) for id, model in by_judges}
    if not (models or libraries or served):
        return
    row = Evaluation.objects.filter(pk=evaluation.pk)
    known = row.values_list("observed", flat=True).get()
    observed = known | {
        "models": _joined(known.get("models", []), models),
        "libraries": known.get("libraries", {}) | libraries,
    }
    for who, model in sorted(served):
        so_far = observed.get("served", {})
        observed["served"] = so_far | {who: _joined(so_far.get(who, []), [model])}
    if observed != known:
        row.update(observed=observed)


@requires_writing
def note_warnings(evaluation: Evaluation, warnings: Sequence[tuple[str, str]]) -> None:
    """The first of each program or gauge. The others are on their runs."""
    if not warnings:
        return
    row = Evaluation.objects.filter(pk=evaluation.pk)
    known = row.values_list("warnings", flat=True).get()
    warned = {each.partition(": ")[0] for each in known}
    if new := [f"{who}: {text}" for who, text in dict(reversed(warnings)).items() if who not in warned]:
        row.update(warnings=known + new)


def _joined(known: list[JSON], more: Iterable[JSON]) -> list[JSON]:
    return (known + [each for each in more if each not in known])[:MOST_MODELS]
