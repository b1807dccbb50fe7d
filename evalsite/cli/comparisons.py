"""The commands that set one evaluation against another, or many against each other."""

import sys
from pathlib import Path

import click

from evalsite.cli import REFUSED, open_workspace, options
from evalsite.cli.advice import as_command
from evalsite.cli.output.terminal import print_json, tell
from evalsite.console import say
from gauges.core.jsontext import fields_of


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
    open_workspace()
    from evalsite.cli.output.comparisons import print_comparison
    from runs.actions.ci_gate import baseline_for, named_evaluation
    from runs.comparisons.ci_gate import CiRules, comparison_gate

    candidate = named_evaluation(options.id_or_file(b))
    rules = CiRules(bool(vary), shared_cases, max_drop, "--max-drop")
    gate = comparison_gate(baseline_for(candidate, options.id_or_file(a)), candidate, rules)
    assert gate.comparison is not None
    if html:
        from runs.reports.exports import export_comparison

        html.write_bytes(b"".join(export_comparison(gate.comparison).chunks))
    if as_json:
        print_json(fields_of(gate.comparison.details()) | {"advice": list(map(as_command, gate.advice))})
    else:
        print_comparison(gate.comparison)
    for check in gate.failures:
        if as_json or check.kind != "experiment":
            say(check.text)
    sys.exit(gate.exit_code)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--gauge", metavar="NAME", help="The gauge to rank by. Without it, the first that all have.")
@click.option("--shared-cases", is_flag=True, help="Rank only on the unchanged cases that all have.")
@options.as_json
def rank(ids: tuple[str, ...], gauge: str | None, shared_cases: bool, as_json: bool) -> None:
    """Rank evaluations, and say which of them the evidence separates.

    Their models may differ. Exits 2 if they are otherwise different experiments.
    """
    open_workspace()
    from evalsite.cli.output.ranks import print_ranking, ranking_json
    from runs.comparisons.ranks import find_variants, rank_evaluations

    ranking = rank_evaluations(find_variants(ids), gauge, shared_cases=shared_cases)
    if as_json:
        print_json(ranking_json(ranking))
    else:
        print_ranking(ranking)
    sys.exit(0 if ranking.comparable else REFUSED)


@click.command()
@click.argument("id", metavar="ID|FILE")
@options.as_json
def baseline(id: str, as_json: bool) -> None:
    """Make an evaluation, or a bundle, the baseline of its dataset and split."""
    open_workspace()
    from runs.actions.ci_gate import named_evaluation
    from runs.actions.evaluations import set_baseline
    from runs.reports.wording import title
    from runs.results.evaluations import evaluation_entry

    set_baseline(evaluation := named_evaluation(options.id_or_file(id)))
    if as_json:
        print_json(fields_of(evaluation_entry(evaluation)) | {"baseline": True})
    else:
        tell(f"{title(evaluation)} is the baseline.")
