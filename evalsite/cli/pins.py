"""The commands that pin live runs and try programs on them."""

import shlex
import sys

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, print_notes, print_table, tell
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import fields_of

program_to_try = click.option("--program", required=True, metavar="NAME", help="The program to run.")


@click.command()
@click.argument("run")
@click.option("--as", "name", required=True, metavar="NAME", help="The new case's id.")
@options.as_json
def pin(run: str, name: str, as_json: bool) -> None:
    """Keep a live run as a case of the dataset `pinned`."""
    open_workspace()
    from runs.actions import pins
    from runs.results.runs import find_run

    pinned = pins.pin(found := find_run(run), name)
    if as_json:
        print_json({"name": pinned.name, "run": pinned.run, "dataset": pins.PINNED})
        return
    tell(f"Run {pinned.run} is pinned as {pinned.name}.")
    program = found.program_version.program.name
    tell(f"Try a program on it: {shlex.join(['evalsite', 'suppose', pinned.name, '--program', program])}")


@click.command()
@click.argument("name")
@program_to_try
@options.gauges
@options.repeats
@options.spend_cap
@options.as_json
def suppose(
    name: str, program: str, gauges: tuple[str, ...], repeats: int, spend_cap: float | None, as_json: bool
) -> None:
    """Run a program on the pinned case NAME, and set each gauge's new score against the old."""
    open_workspace()
    from evalsite.cli.output.progress import conclude, show_work
    from gauges.core.stats.comparison import change_text
    from gauges.core.stats.precision import rounded
    from runs.actions import pins
    from runs.reports import wording
    from runs.results.evaluation_results import EvaluationResults
    from runs.results.evaluations import evaluation_entry
    from runs.results.pins import against_pins

    evaluation = pins.suppose(name, program=program, gauges=gauges, repeats=repeats, spend_cap=spend_cap, attended=True)
    show_work(evaluation)
    if not evaluation.is_finished:
        conclude(evaluation, as_json)
    found = against_pins(EvaluationResults(evaluation))
    if as_json:
        figures = {gauge: one.figures() for gauge, one in found.items()}
        print_json(fields_of(evaluation_entry(evaluation)) | {"name": name, "gauges": figures})
        return
    tell(f"{wording.title(evaluation)}, case {name}", bold=True)
    print_table(
        ("gauge", "live", "regen", "change", "P(better)"),
        (
            [
                gauge,
                *(rounded(mean, None) for mean in (one.baseline_mean, one.candidate_mean)),
                change_text(one),
                wording.chance_text(one.p_better),
            ]
            for gauge, one in found.items()
            if one.pairs
        ),
    )
    unpaired = [gauge for gauge, one in found.items() if not one.pairs and gauge not in BUILT_IN]
    notes = [
        f"{gauge} has no score on one side. `evalsite show {evaluation.pk}` has the new run." for gauge in unpaired
    ]
    print_notes([*notes, "One case gives no verdict. `evalsite settle` weighs all the pinned cases."])


@click.command()
@click.argument("gauge")
@program_to_try
@click.option("--split", metavar="PROGRAM", help="Only the cases pinned from this program's runs.")
@options.repeats
@options.spend_cap
@options.as_json
def settle(gauge: str, program: str, split: str | None, repeats: int, spend_cap: float | None, as_json: bool) -> None:
    """Run a program on the pinned cases, and say whether GAUGE's bar is established, refuted or undetermined.

    Exits 1 if the bar is refuted, missed or incomplete.
    """
    open_workspace()
    from evalsite.cli.output.progress import show_work
    from gauges.core.stats.precision import interval_text, rounded
    from runs.actions.pins import start_settling
    from runs.reports import wording
    from runs.results.evaluation_results import EvaluationResults
    from runs.results.evaluations import evaluation_entry
    from runs.results.pins import settlement

    evaluation = start_settling(
        gauge, program=program, split=split, repeats=repeats, spend_cap=spend_cap, attended=True
    )
    show_work(evaluation)
    results = EvaluationResults(evaluation)
    found, reading = settlement(results, gauge), results.reading(gauge)
    assert reading.bar is not None
    if as_json:
        print_json(fields_of(evaluation_entry(evaluation)) | {"gauge": gauge, "reading": reading} | fields_of(found))
    else:
        tell(f"{gauge}: {reading.bar.text} is {found.state}.", bold=True)
        tell(wording.title(evaluation))
        tell(
            f"{rounded(found.value, found.interval)} ({interval_text(found.interval)}) · {wording.scored_text(reading)}"
        )
        if found.missing:
            tell(found.missing)
    sys.exit(0 if evaluation.is_finished and reading.bar.holds else 1)
