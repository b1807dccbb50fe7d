"""The commands that set one evaluation against another."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.printing import print_json, tell
from evalsite.console import say
from evalsite.store import open_store
from gauges.core.errors import NotFound

if TYPE_CHECKING:
    from runs.models import Evaluation


def named_evaluation(name: str, dataset: str | None = None, split: str | None = None) -> "Evaluation":
    """By its id, from a bundle's file, or as the baseline of a dataset and split."""
    from runs.results.evaluations import find_baseline, find_evaluation

    if name == "baseline" and dataset:
        return find_baseline(dataset, split)
    if name.removeprefix("#").isdigit():
        return find_evaluation(name)
    if not Path(name).is_file():
        raise NotFound(f"{name} is neither an evaluation's id nor a bundle's file.", field="against")
    from runs.actions.bundles import import_bundle

    evaluation = import_bundle(Path(name))
    say(f"{name} is evaluation {evaluation.pk} here.")
    return evaluation


@click.command()
@click.argument("a")
@click.argument("b")
@options.vary
@options.shared_cases
@options.max_drop
@click.option("--html", type=options.NEW_FILE, help="Write a self-contained report.")
@options.as_json
def compare(
    a: str, b: str, vary: str | None, shared_cases: bool, max_drop: float | None, html: Path | None, as_json: bool
) -> None:
    """Say whether evaluation B is better than the baseline A.

    Each is an id or a bundle's file, and A may be the word `baseline`.
    Exits 1 on a regression, and 2 if they are different experiments.
    """
    open_store()
    from evalsite.cli.verdicts import print_comparison
    from runs.comparisons import ci_gate
    from runs.comparisons.comparison import compare_evaluations

    candidate = named_evaluation(b)
    dataset = candidate.dataset_version.dataset.name if candidate.dataset_version else None
    baseline = named_evaluation(a, dataset, candidate.split)
    comparison = compare_evaluations(baseline, candidate, vary_model=bool(vary), shared_cases=shared_cases)
    gate = ci_gate.CiGate(
        candidate, ci_gate.comparison_checks(comparison, max_drop), comparison, ci_gate.advice(comparison)
    )
    if html:
        from runs.reports.exports import export_comparison

        html.write_bytes(b"".join(export_comparison(comparison).chunks))
    if as_json:
        print_json(comparison.to_json() | {"advice": gate.advice})
    else:
        print_comparison(comparison)
    for check in gate.failures:
        if as_json or check.kind != "experiment":
            say(check.text)
    sys.exit(gate.exit_code)


@click.command()
@click.argument("id", metavar="ID|FILE")
@options.as_json
def baseline(id: str, as_json: bool) -> None:
    """Make an evaluation, or a bundle, the baseline of its dataset and split."""
    open_store()
    from runs.actions.evaluations import set_baseline
    from runs.reports.wording import title
    from runs.results.evaluations import brief

    set_baseline(evaluation := named_evaluation(id))
    if as_json:
        print_json(brief(evaluation) | {"baseline": True})
    else:
        tell(f"{title(evaluation)} is the baseline.")
