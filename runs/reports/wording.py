"""Readings and differences in words, the same on a page, in a terminal, in a report and in a pull request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.comparison import Difference, change_text
from gauges.core.stats.precision import interval_text, p_text, rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted, dollars
from runs.models import Evaluation, Kind
from runs.reports.units import unit_for
from runs.results.lists import Listing

if TYPE_CHECKING:
    from runs.results.estimates import Charge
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
        parts.append("spend: " + ", ".join(f"{who} {dollars(amount)}" for who, amount in spend))
    if evaluation.kind == Kind.RESCORE:
        parts.append(f"a rescore of {evaluation.rescore_of_id}")
    if evaluation.imported:
        parts.append("from a bundle")
    return " · ".join(parts)


def charge_text(charge: Charge) -> str:
    cost = "spend unknown" if charge.usd is None else f"about {dollars(charge.usd)}"
    model = f" to {charge.model}" if charge.model else ""
    return f"{charge.who}: {counted(charge.calls, 'call')}{model}, {cost} ({charge.basis})."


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


def difference_cells(name: str, found: Difference) -> list[str]:
    """Under DIFFERENCE_COLUMNS."""
    return [
        name,
        found.verdict,
        rounded(found.baseline_mean, _around(found.baseline_mean, found)),
        rounded(found.candidate_mean, _around(found.candidate_mean, found)),
        change_text(found),
        interval_text(found.interval),
        p_text(found.p_value),
        chance_text(found.p_better),
        f"{found.wins:,} better, {found.losses:,} worse, {found.ties:,} tied",
    ]


def _around(mean: float | None, found: Difference) -> tuple[float, float] | None:
    """Each side's mean is shown as precisely as the change between them."""
    if mean is None or found.interval is None:
        return None
    margin = (found.interval[1] - found.interval[0]) / 2
    return mean - margin, mean + margin


def some_of(names: list[str] | Listing[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def merged_notes(notes: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """From pairs of a gauge and a note: each note once, after the gauges that it is about."""
    gauges: dict[str, list[str]] = {}
    for name, note in notes:
        gauges.setdefault(note, []).append(name)
    return [(", ".join(names), note) for note, names in gauges.items()]
