"""An evaluation's cases of one kind, a line each."""

from evalsite.cli.output.terminal import print_fitted_table, print_notes, tell
from gauges.core.wording import counted
from runs.results.evaluation_results import CaseKind, EvaluationResults
from runs.results.runs import CaseRun
from runs.results.texts import excerpt, input_excerpt

MOST_CASES, LONGEST_TEXT = 200, 300


def print_cases(results: EvaluationResults, kind: CaseKind, gauge: str | None) -> None:
    examples = results.examples(kind, gauge)
    print_notes([f"{kind.capitalize()}: {counted(len(examples), 'case')}"])
    print_fitted_table(
        ("case", "input", "expected", "output", "error"),
        [
            [
                run.case or "",
                input_excerpt(run.input, LONGEST_TEXT),
                "" if run.reference in (None, {}) else excerpt(run.reference, LONGEST_TEXT),
                "" if run.status == "failed" else excerpt(run.output, LONGEST_TEXT) or "(empty)",
                excerpt(run.error or (_judge_error(run, gauge) if kind == "errors" else ""), LONGEST_TEXT),
            ]
            for run in examples[:MOST_CASES]
        ],
    )
    if len(examples) > MOST_CASES:
        tell(f"These are the first {MOST_CASES}. --json has every id, and `evalsite export` every run.")


def _judge_error(run: CaseRun, gauge: str | None) -> str:
    errors = {name: found.reason for name, found in run.observations.items() if found.status == "judge_error"}
    name = gauge if gauge in errors else next(iter(errors), None)
    return f"{name}: {errors[name]}" if name else ""
