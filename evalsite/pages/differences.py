"""Differences as the rows of a forest plot."""

from dataclasses import dataclass

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.comparison import Difference
from runs.reports.wording import DIFFERENCE_COLUMNS, difference_cells
from runs.results.evaluation_results import EvaluationResults
from runs.results.readings import scale_of


@dataclass(frozen=True)
class DifferenceRow:
    """Its axis runs from -`reach` to `reach`."""

    label: str
    found: Difference
    reach: float
    unit: str = ""
    lower_is_better: bool = False

    @property
    def low(self) -> float:
        return -self.reach

    @property
    def axis(self) -> tuple[float, float]:
        return self.low, self.reach

    @property
    def texts(self) -> dict[str, str]:
        cells = dict(zip(DIFFERENCE_COLUMNS, difference_cells(self.label, self.found), strict=True))
        return cells | {"p_better": cells["P(better)"]}


def reach_of(differences: list[Difference]) -> float:
    ends = [abs(end) for found in differences for end in found.interval or [found.delta or 0]]
    return max(ends, default=0) or 1


def difference_rows(results: EvaluationResults, differences: dict[str, Difference]) -> list[DifferenceRow]:
    """Gauges that score from 0 to 1 share an axis, and any other has its own. Regressions come first."""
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
            specs[name].unit,
            specs[name].lower_is_better,
        )
        for name, found in differences.items()
    ]
    return sorted(rows, key=lambda row: row.found.verdict != "regression")
