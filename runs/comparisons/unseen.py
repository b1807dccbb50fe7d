"""The verdict on a playground's saved draft: the usual comparison, on the cases that it was not tuned on."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from gauges.core.errors import NotFound
from gauges.core.gauge import BUILT_IN
from gauges.core.stats.comparison import FEWEST_DECISIVE, DifferenceFigures
from gauges.core.stats.sample import Sample
from gauges.core.wording import counted
from runs.comparisons.beside_the_mean import reliability_change
from runs.comparisons.comparison import Comparison, compare_evaluations
from runs.models import Confirmation, Evaluation, Playground
from runs.models.evaluations import PARTIAL
from runs.models.tunings import TUNED
from runs.results.evaluations import EvaluationEntry, evaluation_entry
from runs.results.pairs import EvaluationPair

RELATED = ("program_version__program", "dataset_version__dataset")


@dataclass(frozen=True)
class SeenFigures:
    """Means and counts of cases, and on purpose no test: the draft was written to suit these cases."""

    baseline_mean: float | None
    candidate_mean: float | None
    wins: int
    losses: int
    ties: int


@dataclass(frozen=True)
class ConfirmationDetails:
    """`draft` is the number of the try that was saved. `summary` and `gauges` are about the `unseen` cases alone.

    Until both evaluations have finished, `summary` is null and `gauges` and `on_seen` are empty.
    """

    number: int
    draft: int
    baseline: EvaluationEntry
    candidate: EvaluationEntry
    unseen: int
    seen: int
    summary: str | None
    gauges: dict[str, DifferenceFigures]
    on_seen: dict[str, SeenFigures]
    notes: list[str]
    warnings: list[str]


class _Part(EvaluationPair):
    """The pair on some of the candidate's cases, or on all the others."""

    def __init__(self, baseline: Evaluation, candidate: Evaluation, ids: Collection[int], *, others: bool) -> None:
        super().__init__(baseline, candidate)
        self._units = np.isin(self.candidate.frame.case_ids, list(ids)) != others

    def stamp(self, name: str) -> tuple[object, ...]:
        return *super().stamp(name), np.packbits(self._units).tobytes()

    def samples(self, name: str) -> tuple[Sample, Sample]:
        old, new = super().samples(name)
        return old.where(self._units[old.unit]), new.where(self._units[new.unit])


def find_confirmation(playground: Playground, number: int) -> Confirmation:
    """One goes when either of its evaluations is deleted."""
    sides = [f"{side}__{part}" for side in ("baseline", "candidate") for part in RELATED]
    whole = playground.confirmations.exclude(baseline__status__in=PARTIAL).exclude(candidate__status__in=PARTIAL)
    if number < 2**31 and (found := whole.select_related(*sides).filter(number=number).first()):
        return found
    raise NotFound(f"Playground {playground.pk} has no confirmation {number}.")


def unseen_comparison(confirmation: Confirmation) -> Comparison | None:
    """None until both evaluations have finished. The model may be what the draft changed."""
    old, new = confirmation.baseline, confirmation.candidate
    if not (old.is_finished and new.is_finished):
        return None
    whole, part = compare_evaluations(old, new, vary_model=True), _Part(old, new, confirmation.seen, others=True)
    readings = ((name, whole.baseline.reading(name), whole.candidate.reading(name)) for name in whole.binding)
    on_all_cases = {note for each in readings for note in reliability_change(*each)}
    notes = [note for note in (*confirmation.notes, *whole.notes) if note not in on_all_cases]
    return replace(whole, pair=part, notes=notes, gauges={name: part.difference(name) for name in whole.gauges})


def confirmation_details(confirmation: Confirmation) -> ConfirmationDetails:
    old, new, seen = confirmation.baseline, confirmation.candidate, len(confirmation.seen)
    stated = confirmation.number, confirmation.draft, evaluation_entry(old), evaluation_entry(new)
    counts = new.cases - seen, seen
    if (found := unseen_comparison(confirmation)) is None:
        return ConfirmationDetails(*stated, *counts, None, {}, {}, [], [])
    part = _Part(old, new, confirmation.seen, others=False)
    on_seen = {
        name: SeenFigures(each.baseline_mean, each.candidate_mean, each.wins, each.losses, each.ties)
        for name in found.gauges
        if name not in BUILT_IN and (each := part.difference(name)).pairs
    }
    gauges = {name: difference.figures() for name, difference in found.gauges.items()}
    # That the draft was tuned on some of its cases is what this verdict has dealt with.
    warnings = [text for text in found.warnings if TUNED["playground"] not in text]
    warnings += _repeated(confirmation)
    return ConfirmationDetails(*stated, *counts, _summary(found), gauges, on_seen, found.notes, warnings)


def _summary(found: Comparison) -> str:
    if found.binding and (most := max(each.pairs for each in found.binding.values())) < FEWEST_DECISIVE:
        return f"No verdict: both have a score on {counted(most, 'unseen case')}, and it takes {FEWEST_DECISIVE}."
    return found.sentence


def _repeated(confirmation: Confirmation) -> list[str]:
    earlier = Confirmation.objects.filter(
        playground=confirmation.playground_id,
        number__lt=confirmation.number,
        candidate__dataset_version=confirmation.candidate.dataset_version_id,
    )
    others = earlier.exclude(candidate__program_version=confirmation.candidate.program_version_id)
    if not (count := others.values("candidate__program_version").distinct().count()):
        return []
    return [
        f"This playground had {counted(count, 'other draft')} judged on this dataset before. The more are tried, the "
        "likelier one wins by luck, so confirm the one that you keep on new cases."
    ]
