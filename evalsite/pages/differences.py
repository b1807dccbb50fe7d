"""Differences as the rows of a forest plot, and the tone and notes of the verdict on them."""

from dataclasses import dataclass
from typing import Any

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.comparison import Difference, ProgramErrors
from runs.comparisons.comparison import Comparison
from runs.reports.units import Unit
from runs.reports.wording import DifferenceTexts, difference_notes, difference_texts, difference_unit, merged_notes
from runs.results.evaluation_results import EvaluationResults
from runs.results.readings import scale_of


@dataclass(frozen=True)
class DifferenceRow:
    """Its axis runs from -`reach` to `reach`."""

    label: str
    found: Difference
    reach: float
    unit: Unit
    lower_is_better: bool = False
    is_built_in: bool = False

    @property
    def low(self) -> float:
        return -self.reach

    @property
    def end(self) -> str:
        return self.unit.number(self.reach, (self.low, self.reach))

    @property
    def errors(self) -> ProgramErrors:
        """Those behind its means. A built-in gauge leaves out the runs that failed."""
        return ProgramErrors() if self.is_built_in else self.found.program_errors

    @property
    def texts(self) -> DifferenceTexts:
        return difference_texts(self.label, self.found, self.unit)


def reach_of(differences: list[Difference]) -> float:
    ends = [abs(end) for found in differences for end in found.interval or [found.delta or 0]]
    return max(ends, default=0) or 1


def difference_rows(results: EvaluationResults, differences: dict[str, Difference]) -> list[DifferenceRow]:
    """Gauges that score from 0 to 1 share an axis, and any other has its own.

    Regressions come first, except that the built-in gauges without a bar come after all the others.
    """
    specs = {name: results.spec(name) for name in differences}

    def is_share(name: str) -> bool:
        spec = specs[name]
        scale = scale_of(spec)
        return name not in BUILT_IN and (scale["range"] == (0, 1) or (not scale["range"] and bool(spec.chance_field)))

    shared = reach_of([found for name, found in differences.items() if is_share(name)])
    rows = [
        DifferenceRow(
            name,
            found,
            shared if is_share(name) else reach_of([found]),
            difference_unit(name, found),
            specs[name].lower_is_better,
            name in BUILT_IN,
        )
        for name, found in differences.items()
    ]
    ledger = {name for name, spec in specs.items() if name in BUILT_IN and not spec.bar}
    return sorted(rows, key=lambda row: (row.label in ledger, row.found.verdict != "regression"))


def verdict_context(comparison: Comparison) -> dict[str, Any]:
    gauges = comparison.gauges
    return {
        "tone": _tone(comparison),
        "rows": difference_rows(comparison.candidate, gauges),
        "notes": merged_notes((name, note) for name in gauges for note in difference_notes(name, gauges[name])),
    }


def _tone(comparison: Comparison) -> str:
    states = {found.state for found in comparison.binding.values()}
    if comparison.regressed:
        return "bad"
    if (
        comparison.hinges_on_errors
        or comparison.failed_sides
        or any(found.macro_f1_fell for found in comparison.gauges.values())
    ):
        return "warn"
    return "good" if "improvement" in states else "neutral"
