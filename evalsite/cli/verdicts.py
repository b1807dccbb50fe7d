"""Comparisons and gates as text and as files. Import it once the store is open."""

from pathlib import Path

from evalsite.cli.presenting import print_notes
from evalsite.cli.printing import print_table, tell
from gauges.core.stats.comparison import Difference
from runs.comparisons.ci_gate import CiGate, advice
from runs.comparisons.comparison import Comparison
from runs.reports import ci_gate, wording

NAMED_CASES = 30


def print_comparison(comparison: Comparison) -> None:
    tell(comparison.sentence, bold=True)
    tell(f"baseline   {wording.title(comparison.baseline.evaluation)}")
    tell(f"candidate  {wording.title(comparison.candidate.evaluation)}")
    tell()
    print_table(
        ("field", "baseline", "candidate"),
        (
            [found.field, wording.value_text(found.baseline), wording.value_text(found.candidate)]
            for found in comparison.differences
        ),
    )
    print_differences(comparison.gauges)
    print_notes([*ci_gate.comparison_notes(comparison, NAMED_CASES), *advice(comparison)])


def print_differences(differences: dict[str, Difference]) -> None:
    print_table(wording.DIFFERENCE_COLUMNS, (wording.difference_cells(*found) for found in differences.items()))


def print_gate(gate: CiGate) -> None:
    if gate.comparison:
        tell()
        print_comparison(gate.comparison)
    tell()
    tell(f"{ci_gate.OUTCOMES[gate.exit_code]}.", bold=True)
    for check in gate.failures:
        tell(f"  {check.text}")


def write_reports(result: CiGate | str, junit: Path | None, summary: Path | None) -> None:
    """A refusal's reason is written too, so that CI never shows an earlier run's files."""
    for path, of_gate, of_refusal in (
        (junit, ci_gate.junit, ci_gate.refusal_junit),
        (summary, ci_gate.summary, ci_gate.refusal_summary),
    ):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(of_refusal(result) if isinstance(result, str) else of_gate(result), encoding="utf-8")
