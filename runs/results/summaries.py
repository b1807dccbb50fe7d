"""The readings that are stored with an evaluation, for lists. Workers need these and no other result."""

from collections.abc import Iterable

from gauges.core.jsontext import JSON
from runs.models import Amendment, Evaluation
from runs.results.arrays.frame import Frame


def summary_of(evaluation: Evaluation) -> dict[str, JSON]:
    frame = Frame(evaluation)
    return {name: frame.reading(name).brief().to_json() for name in frame.gauges}


def up_to_date(evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    """The same records, with a fresh `summary` on each that work still in progress has amended. Nothing is stored."""
    behind = set(Amendment.objects.filter(summarised=False).values_list("use__evaluation", flat=True))
    evaluations = list(evaluations)
    for evaluation in evaluations:
        if evaluation.pk in behind:
            evaluation.summary = summary_of(evaluation)
    return evaluations
