"""The command that sets two gauges side by side."""

from typing import Any

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, print_table, tell


@click.command()
@click.argument("gauge")
@click.option("--with", "other", required=True, metavar="GAUGE", help="The gauge to set beside it.")
@click.option("--threshold", type=float, metavar="X", help="The score that passes, for a gauge that gives no `ok`.")
@options.only_program
@click.option("--evaluation", metavar="ID", help="Only this evaluation's runs.")
@options.provenance
@options.since
@options.until
@options.as_json
def agreement(
    gauge: str, other: str, threshold: float | None, evaluation: str | None, as_json: bool, **chosen: Any
) -> None:
    """Say how far two gauges agree on the runs that both have scored.

    Beside a review gauge, a judge's pass rate is also corrected by the labels that were given in Review's order.
    """
    open_workspace()
    from gauges.core.stats.precision import share_text, with_interval
    from runs.reports.corrected import corrected_lines
    from runs.results.agreement import NAMED_RUNS, side_by_side
    from runs.results.corrected import corrected_rate
    from runs.results.evaluations import find_evaluation
    from runs.results.gauges import find_gauge
    from runs.results.scopes import RunScope

    scope, within = RunScope.of(**chosen), find_evaluation(evaluation) if evaluation else None
    first, second = find_gauge(gauge), find_gauge(other)
    found = side_by_side(first, second, threshold=threshold, scope=scope, evaluation=within)
    corrected = corrected_rate(first, second, scope, within, threshold)
    if as_json:
        print_json(found.details(corrected))
        return
    agreed, counts, sides = found.agreement, found.agreement.confusion, (found.first, found.second)
    if not agreed.n:
        tell(f"No run has a score from both {gauge} and {other}. `evalsite score GAUGE` sends past runs to a gauge.")
        return
    rate = with_interval(agreed.rate, agreed.interval)
    kappa = "undefined" if agreed.kappa is None else share_text(agreed.kappa)
    tell(f"{gauge} and {other} agree on {agreed.agreed:,} of {agreed.n:,} runs: {rate} · kappa {kappa}", bold=True)
    for side in sides:
        tell(f"{side.gauge.name} passes when {side.rule}.")
    if corrected:
        tell()
        for at, line in enumerate(corrected_lines(corrected.rate) if corrected.rate else [corrected.lack or ""]):
            tell(line, bold=bool(corrected.rate) and not at)
    tell()
    print_table(
        ("", f"{other} passes", f"{other} fails"),
        [[f"{gauge} passes", counts.both_pass, counts.only_a], [f"{gauge} fails", counts.only_b, counts.both_fail]],
    )
    if rows := found.rows()[: min(found.disagreements, NAMED_RUNS)]:
        tell()
        tell(f"{len(rows)} of {found.disagreements:,} disagreements, the widest first:")
        print_table(
            ("run", "scenario", gauge, other, "output"),
            (
                [row.id, row.scenario or "", *("pass" if side.ok else "fail" for side, _ in row.sides), row.excerpt]
                for row in rows
            ),
        )
