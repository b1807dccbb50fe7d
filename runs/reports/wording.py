"""Readings and differences in words, the same on a page, in a terminal, in a report and in a pull request."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.comparison import Difference, detectable_note
from gauges.core.stats.precision import p_text, rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import and_more, counted
from runs.models import Evaluation, Kind
from runs.reports.units import Unit, unit_for
from runs.results.lists import Listing

if TYPE_CHECKING:
    from runs.results.evaluation_results import EvaluationResults


DIFFERENCE_COLUMNS = ("gauge", "verdict", "baseline", "candidate", "change", "95% interval", "p", "P(better)", "cases")


def title(evaluation: Evaluation) -> str:
    if evaluation.is_scoring:
        return f"Scoring {evaluation.pk} of past runs"
    program, dataset = evaluation.program, evaluation.dataset
    split = f", split {evaluation.split}" if evaluation.split else ""
    subject = f"{program.program.name} {program.label} on {dataset.dataset.name} v{dataset.number}{split}"
    return f"Evaluation {evaluation.pk}: {subject}"


def extent(results: EvaluationResults) -> str:
    evaluation = results.evaluation
    parts = [evaluation.status, counted(evaluation.cases, "run" if evaluation.is_scoring else "case")]
    if evaluation.repeats > 1:
        parts.append(counted(evaluation.repeats, "repeat"))
    if evaluation.done < evaluation.total:
        parts.append(f"{evaluation.done:,} of {evaluation.total:,} runs done")
    if spend := results.spend_parts:
        parts.append("spend: " + ", ".join(f"{who} {amount}" for who, amount in spend))
    if evaluation.kind == Kind.RESCORE:
        parts.append(f"a rescore of {evaluation.rescore_of_id}")
    if evaluation.imported:
        parts.append("from a bundle")
    return " · ".join(parts)


def readings_to_show(results: EvaluationResults) -> dict[str, Reading]:
    """A built-in gauge that no ledger reports has nothing to say, unless a bar waits for it."""
    return {name: found for name, found in results.readings.items() if name not in BUILT_IN or found.n or found.bar}


def mean_text(name: str, reading: Reading) -> str:
    if reading.mean is None:
        return "no data"
    unit = unit_for(name, reading.mean)
    return f"{unit.number(reading.mean, reading.interval)} {unit.text}".strip()


def mean_interval_text(name: str, reading: Reading) -> str:
    """In the unit of `mean_text`."""
    return unit_for(name, reading.mean).interval(reading.interval)


def passes_text(reading: Reading) -> str:
    return "" if reading.passes is None else f"{reading.passes:,} of {reading.n:,}"


def shortfalls(reading: Reading) -> dict[str, str]:
    """The runs behind a mean that no judge scored, by cause."""
    errors = {"program error": reading.program_errors, "judge error": reading.judge_errors}
    others = {"skipped": reading.skipped, "ineligible": reading.ineligible, "pending": reading.pending}
    texts = {cause: counted(count, cause) for cause, count in errors.items() if count}
    return texts | {cause: f"{count:,} {cause}" for cause, count in others.items() if count}


def scored_text(reading: Reading) -> str:
    return ", ".join([f"{reading.n:,} of {reading.total:,} scored", *shortfalls(reading).values()])


def chance_text(chance: float | None) -> str:
    """No finite evidence is certain."""
    if chance is None:
        return "–"
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


@dataclass(frozen=True)
class DifferenceTexts:
    """The figures are in `unit`. Each side's mean reads as it does in that side's own reading of these cases."""

    unit: str
    baseline: str
    candidate: str
    change: str
    interval: str
    p: str
    p_better: str


def difference_unit(name: str, found: Difference) -> Unit:
    return unit_for(name, found.baseline_mean, found.candidate_mean)


def difference_texts(name: str, found: Difference, unit: Unit | None = None) -> DifferenceTexts:
    unit = unit or difference_unit(name, found)
    return DifferenceTexts(
        unit.text,
        unit.number(found.baseline_mean, found.baseline_interval),
        unit.number(found.candidate_mean, found.candidate_interval),
        ("+" if (found.delta or 0) > 0 else "") + unit.number(found.delta, found.interval),
        unit.interval(found.interval),
        p_text(found.p_value),
        chance_text(found.p_better),
    )


def difference_cells(name: str, found: Difference) -> list[str]:
    """Under DIFFERENCE_COLUMNS."""
    unit, *figures = astuple(difference_texts(name, found))
    cases = f"{found.wins:,} better, {found.losses:,} worse, {found.ties:,} tied"
    return [f"{name}, {unit}" if unit else name, found.state, *figures, cases]


def difference_notes(name: str, found: Difference) -> list[str]:
    """What a row of differences leaves unsaid, in the row's unit. A built-in gauge scores no run that failed."""
    unit = difference_unit(name, found)
    plain = detectable_note(found, rounded(found.detectable, found.interval))
    in_unit = detectable_note(found, f"{unit.number(found.detectable, found.interval)} {unit.text}".strip())
    notes = [in_unit if note == plain else note for note in found.notes]
    if (rest := found.without_errors) is None or name in BUILT_IN:
        return notes
    texts = difference_texts(name, rest, unit)
    evidence = (
        f"{texts.change} ({texts.interval}) on {counted(rest.pairs, 'case')}" if rest.pairs else "no case is left"
    )
    return [f"Without {found.program_errors.text}: {rest.state}, {evidence}.", *notes]


def some_of(names: list[str] | Listing[str], most: int) -> str:
    return ", ".join(names[:most]) + and_more(len(names) - most)


def merged_notes(notes: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """From pairs of a gauge and a note: each note once, after the gauges that it is about."""
    gauges: dict[str, list[str]] = {}
    for name, note in notes:
        gauges.setdefault(note, []).append(name)
    return [(", ".join(names), note) for note, names in gauges.items()]
