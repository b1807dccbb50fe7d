"""Which repeat of its case a run is, and another that went the other way."""

from dataclasses import dataclass

import numpy as np

from runs.models import Evaluation, Run, Slot, State
from runs.results.cases import contrast, worst_slots
from runs.results.evaluation_results import EvaluationResults


@dataclass(frozen=True)
class Repeat:
    """`contrast` has a run that passed and one that failed `gauge`, of which this run is one."""

    evaluation: Evaluation
    number: int
    gauge: str | None = None
    contrast: tuple[int, int] | None = None


def repeat_slot(run: Run, evaluation: Evaluation | None) -> Slot | None:
    """In that evaluation if it has repeats, or without one in the latest that has."""
    slots = run.slots.filter(case__isnull=False, evaluation__repeats__gt=1, evaluation__status__in=State.values)
    slots = slots.filter(evaluation=evaluation) if evaluation else slots
    return slots.select_related("evaluation").order_by("-evaluation", "repeat").first()


def repeat_of(run: Run, evaluation: Evaluation | None) -> Repeat | None:
    """The contrast is on the lead gauge, or else on the first other that has one."""
    if not ((slot := repeat_slot(run, evaluation)) and slot.evaluation):
        return None
    results = EvaluationResults(slot.evaluation)
    frame = results.frame
    for unit in frame.unit[np.flatnonzero(frame.run_ids == run.pk)[:1]].tolist():
        for name in dict.fromkeys([results.lead_gauge, *results.judged_gauges]):
            if pair := contrast(frame, name, worst_slots(frame, name, unit), run.pk):
                return Repeat(slot.evaluation, slot.repeat, name, pair)
    return Repeat(slot.evaluation, slot.repeat)
