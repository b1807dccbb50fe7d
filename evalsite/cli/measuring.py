"""The commands that read gauges, and ask how far they can be trusted."""

import click

from evalsite.cli import options
from evalsite.cli.printing import print_json, print_table, shortened, tell
from evalsite.store import open_store

NAMED_CASES, NAMED_RUNS, LONGEST_EXAMPLE = 10, 20, 200


@click.command("gauges")
@options.only_program
@options.as_json
def read_gauges(program: str | None, as_json: bool) -> None:
    """Print each gauge's reading, over live and regen runs."""
    open_store()
    from evalsite.cli.presenting import gauge_line
    from runs.results.gauges import gauge_readings

    readings = {name: reading.to_json() for name, reading in gauge_readings(program).items()}
    if as_json:
        print_json(readings)
        return
    for name, reading in readings.items():
        tell(gauge_line(name, reading))


@click.command()
@click.argument("name", metavar="GAUGE|M@V")
@click.option("--dataset", required=True, metavar="NAME", help="The dataset that probes are made from.")
@options.split
@click.option("--output", "candidate", metavar="PATH", help="Where the judge reads the output, such as output.text.")
@click.option("--source", metavar="PATH", help="The text that the program is given, such as input.sentence.")
@click.option("--reference", metavar="PATH", help="The right answer, such as reference.answer.")
@click.option("--limit", type=int, default=300, show_default=True, help="The most cases to probe.")
@options.as_json
def audit(name: str, dataset: str, limit: int, as_json: bool, **named: str | None) -> None:
    """Look for a metric's or an exec gauge's defects, with outputs made from a dataset.

    A metric knows its paths. For any other gauge, name them. Exits 0 whatever it finds.
    """
    open_store()
    from evalsite.cli import presenting, working
    from gauges.core.stats.precision import rounded
    from runs.actions.audits import audit_subject
    from runs.reports.wording import some_of

    working.synced()
    found = audit_subject(name, dataset=dataset, limit=limit, **named)
    if as_json:
        print_json(found.to_json())
        return
    tell(f"{name} on {dataset}: {found.report.summary}", bold=True)
    for finding in found.report.findings:
        example = finding.example
        tell()
        tell(finding.kind, bold=True)
        tell(f"  {finding.text}")
        tell(f"  Cases: {some_of(finding.cases, len(finding.cases), NAMED_CASES)}")
        tell(
            f'  On {example.case}, "{shortened(example.probe, LONGEST_EXAMPLE)}" scores {rounded(example.score, None)}.'
        )
    tell()
    print_table(("probe", "mean"), ([probe, rounded(mean, None)] for probe, mean in found.report.probes.items()))
    presenting.print_notes(list(found.notes))


@click.command()
@click.argument("gauge")
@click.option("--with", "other", required=True, metavar="GAUGE", help="The gauge to set beside it.")
@click.option("--threshold", type=float, metavar="X", help="The score that passes, for a gauge that gives no `ok`.")
@options.only_program
@options.as_json
def agreement(gauge: str, other: str, threshold: float | None, program: str | None, as_json: bool) -> None:
    """Say how far two gauges agree on the runs that both have scored."""
    open_store()
    from gauges.core.stats.precision import interval_text, rounded
    from gauges.gauge_versions import find_gauge
    from runs.models import Run
    from runs.results.agreement import side_by_side
    from runs.results.scopes import RunScope

    found = side_by_side(find_gauge(gauge), find_gauge(other), threshold=threshold, scope=RunScope.of_program(program))
    if as_json:
        print_json(found.to_json())
        return
    agreed, counts, sides = found.agreement, found.agreement.confusion, (found.first, found.second)
    if not agreed.n:
        tell(f"No run has a score from both {gauge} and {other}. `evalsite score GAUGE` sends past runs to a gauge.")
        return
    rate = f"{rounded(agreed.rate, agreed.interval)} ({interval_text(agreed.interval)})"
    kappa = "undefined" if agreed.kappa is None else f"{agreed.kappa:.2f}"
    tell(f"{gauge} and {other} agree on {agreed.agreed:,} of {agreed.n:,} runs: {rate} · kappa {kappa}", bold=True)
    for side in sides:
        tell(f"{side.gauge.name} passes when {side.rule}.")
    tell()
    print_table(
        ("", f"{other} passes", f"{other} fails"),
        [[f"{gauge} passes", counts.both_pass, counts.only_a], [f"{gauge} fails", counts.only_b, counts.both_fail]],
    )
    if ids := found.run_ids[: min(found.disagreements, NAMED_RUNS)].tolist():
        runs = Run.objects.only("scenario", "excerpt").in_bulk(ids)
        tell()
        tell(f"{len(ids)} of {found.disagreements:,} disagreements, the widest first:")
        print_table(
            ("run", "scenario", gauge, other, "output"),
            (
                [
                    id,
                    runs[id].scenario or "",
                    *("pass" if side.passed[at] else "fail" for side in sides),
                    runs[id].excerpt,
                ]
                for at, id in enumerate(ids)
            ),
        )
