"""The command that looks for a judge's defects."""

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, print_notes, print_table, shortened, tell

NAMED_CASES, LONGEST_EXAMPLE = 10, 200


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
    open_workspace()
    from gauges.core.stats.precision import rounded
    from runs.actions.audits import audit_subject
    from runs.reports.wording import some_of

    found = audit_subject(name, dataset=dataset, limit=limit, sync=True, **named)
    if as_json:
        print_json(found.details())
        return
    tell(f"{name} on {dataset}: {found.report.sentence}", bold=True)
    for finding in found.report.findings:
        example = finding.example
        tell()
        tell(finding.kind, bold=True)
        tell(f"  {finding.text}")
        tell(f"  Cases: {some_of(finding.cases, NAMED_CASES)}")
        tell(
            f'  On {example.case}, "{shortened(example.probe, LONGEST_EXAMPLE)}" scores {rounded(example.score, None)}.'
        )
    tell()
    print_table(("probe", "mean"), ([probe, rounded(mean, None)] for probe, mean in found.report.probes.items()))
    print_notes(found.notes)
