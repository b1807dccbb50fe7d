"""Comparisons and gates as text and as files. Import it once the store is open."""

from pathlib import Path

from evalsite.cli.presenting import print_notes
from evalsite.cli.printing import print_table, tell
from gauges.core.stats.comparison import Difference
from runs.comparisons.comparing import Comparison
from runs.comparisons.gating import Gate, advice
from runs.exports import gate_reports, wording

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
    print_notes([*gate_reports.comparison_notes(comparison, NAMED_CASES), *advice(comparison)])


def print_differences(differences: dict[str, Difference]) -> None:
    print_table(wording.DIFFERENCE_COLUMNS, (wording.difference_cells(*found) for found in differences.items()))


def print_gate(gate: Gate) -> None:
    if gate.comparison:
        tell()
        print_comparison(gate.comparison)
    tell()
    tell(f"{gate_reports.OUTCOMES[gate.exit_code]}.", bold=True)
    for check in gate.failures:
        tell(f"  {check.text}")


def write_reports(result: Gate | str, junit: Path | None, summary: Path | None) -> None:
    """A refusal's reason is written too, so that CI never shows an earlier run's files."""
    for path, of_gate, of_refusal in (
        (junit, gate_reports.junit, gate_reports.refusal_junit),
        (summary, gate_reports.summary, gate_reports.refusal_summary),
    ):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(of_refusal(result) if isinstance(result, str) else of_gate(result), encoding="utf-8")
