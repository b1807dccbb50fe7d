"""Comparisons and the CI gate, as text and as files."""

from pathlib import Path

from evalsite.cli.advice import as_command
from evalsite.cli.output.classes import print_moved
from evalsite.cli.output.evaluations import print_evaluation
from evalsite.cli.output.terminal import print_json, print_notes, print_table, tell
from evalsite.console import say
from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of
from gauges.core.wording import value_text
from runs.comparisons.ci_gate import CiGate
from runs.comparisons.comparison import Comparison
from runs.reports import ci_gate as gate_reports
from runs.reports import wording

NAMED_CASES = 30


def print_comparison(comparison: Comparison) -> None:
    tell(comparison.sentence, bold=True)
    tell(f"baseline   {wording.title(comparison.baseline.evaluation)}")
    tell(f"candidate  {wording.title(comparison.candidate.evaluation)}")
    tell()
    print_table(
        ("field", "baseline", "candidate"),
        ([found.field, value_text(found.baseline), value_text(found.candidate)] for found in comparison.differences),
    )
    print_table(wording.DIFFERENCE_COLUMNS, (wording.difference_cells(*found) for found in comparison.gauges.items()))
    print_notes([*gate_reports.comparison_notes(comparison, NAMED_CASES), *map(as_command, comparison.advice())])
    for name, found in comparison.gauges.items():
        if found.classes:
            print_moved(name, found.classes)


def print_gate(gate: CiGate, as_json: bool) -> None:
    if as_json:
        verdict = {"gate": gate.details(as_command), "comparison": gate.comparison and gate.comparison.details()}
        print_json(fields_of(gate.results.details()) | verdict)
        for check in gate.failures:
            say(check.text)
        return
    print_evaluation(gate.results)
    if gate.comparison:
        tell()
        print_comparison(gate.comparison)
    tell()
    tell(f"{gate_reports.OUTCOMES[gate.exit_code]}.", bold=True)
    for check in gate.failures:
        tell(f"  {check.text}")


def write_gate(gate: CiGate, junit: Path | None, summary: Path | None) -> None:
    advice = list(map(as_command, gate.advice))
    if junit:
        _write(junit, gate_reports.junit(gate, advice))
    if summary:
        _write(summary, gate_reports.summary(gate, advice))


def write_refusal(refusal: Refused, junit: Path | None, summary: Path | None) -> None:
    """So that CI never shows an earlier run's files."""
    reason = refusal.worded(as_command)
    if junit:
        _write(junit, gate_reports.refusal_junit(reason))
    if summary:
        _write(summary, gate_reports.refusal_summary(reason))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
