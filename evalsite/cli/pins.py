"""The commands that pin live runs and try programs on them."""

import shlex
import sys
from typing import Any

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, print_notes, print_table, shortened, tell
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text, fields_of, loads

program_to_try = click.option("--program", required=True, metavar="NAME", help="The program to run.")


def case_parts(command: Any) -> Any:
    """A text is JSON too, in double quotes."""
    command = click.option("--reference", metavar="JSON", help="The case's right answer, or null for none.")(command)
    return click.option("--input", metavar="JSON", help="The case's input, in place of the run's.")(command)


def _parts(**given: str | None) -> dict[str, JSON]:
    parts: dict[str, JSON] = {}
    for root, text in given.items():
        try:
            parts |= {} if text is None else {root: loads(text)}
        except ValueError as fault:
            forms = """Write an object like '{"text": "…"}', or a text like '"…"'."""
            raise click.BadParameter(f"it is not JSON ({fault}). {forms}", param_hint=f"--{root}") from None
    return parts


def _line(value: JSON, length: int = 240, role: str = "assistant") -> str:
    from runs.results.texts import excerpt, holds_conversation

    return excerpt(value, length, role) if holds_conversation(value) else shortened(as_text(value), length)


@click.command()
@click.argument("run")
@click.option("--as", "name", required=True, metavar="NAME", help="The new case's id.")
@case_parts
@options.as_json
def pin(run: str, name: str, input: str | None, reference: str | None, as_json: bool) -> None:
    """Keep a live run as a case of the dataset `pinned`."""
    open_workspace()
    from runs.actions import pins
    from runs.results.runs import find_run

    pinned = pins.pin(find_run(run), name, _parts(input=input, reference=reference))
    if as_json:
        print_json(fields_of(pinned) | {"dataset": pins.PINNED})
        return
    tell(f"Run {pinned.run} is pinned as {pinned.name}.")
    tell(f"Try a program on it: {shlex.join(['evalsite', 'suppose', pinned.name, '--program', pinned.program])}")


@click.command()
@click.argument("alert", type=int)
@click.option("--limit", type=int, metavar="N", help="How many failed scenarios, from the first on. By default, 100.")
@options.as_json
def pin_failures(alert: int, limit: int | None, as_json: bool) -> None:
    """Keep the failing runs of ALERT as cases of the dataset `pinned`."""
    open_workspace()
    from runs.actions import alert_pins

    outcome = alert_pins.pin_failures(alert, alert_pins.USUAL_PINS if limit is None else limit)
    if as_json:
        print_json(outcome)
    else:
        tell(outcome.text)
        if outcome.pinned or outcome.already:
            tell("Try a fix on the pins with `evalsite settle GAUGE --program PROGRAM`.")


@click.command()
@options.as_json
def list_pins(as_json: bool) -> None:
    """List the pinned runs."""
    open_workspace()
    from runs.results import pins

    found = list(pins.list_pins())
    if as_json:
        print_json(found)
    elif found:
        rows = (
            [each.name, each.run, each.program, _line(each.reference, 30), _line(each.input, role="user")]
            for each in found
        )
        print_table(("pin", "run", "program", "reference", "input"), rows)
    else:
        tell("No run is pinned. `evalsite pin RUN --as NAME` pins a live run.")


@click.command()
@click.argument("name")
@click.option("--as", "new_name", metavar="NAME", help="Its new name.")
@case_parts
@options.as_json
def repin(name: str, new_name: str | None, input: str | None, reference: str | None, as_json: bool) -> None:
    """Correct the pin NAME. Its live run and earlier evaluations stay as they are."""
    if not (parts := _parts(input=input, reference=reference)) and new_name is None:
        raise click.UsageError("Say what to change, with --as, --input or --reference.")
    open_workspace()
    from runs.actions.pins import correct_pin

    saved = correct_pin(name, new_name=new_name, parts=parts)
    if as_json:
        print_json(saved)
    else:
        tell(f"The pin {saved.name} is saved.")


@click.command()
@click.argument("name")
@options.as_json
def unpin(name: str, as_json: bool) -> None:
    """Remove the pin NAME. Its live run and its evaluations are kept."""
    open_workspace()
    from runs.actions import pins

    removed = pins.unpin(name)
    if as_json:
        print_json(removed)
    else:
        tell(f"The pin {removed.name} is removed. Run {removed.run} is kept.")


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
    """Run a program on the pinned case NAME, and set its output and scores against the old."""
    open_workspace()
    from evalsite.cli.output.progress import conclude, show_work
    from gauges.core.stats.precision import rounded
    from runs.actions import pins
    from runs.reports import wording
    from runs.results.evaluation_results import EvaluationResults
    from runs.results.evaluations import evaluation_entry
    from runs.results.supposed import against_pins, old_and_new

    evaluation = pins.suppose(name, program=program, gauges=gauges, repeats=repeats, spend_cap=spend_cap, attended=True)
    show_work(evaluation)
    if not evaluation.is_finished:
        conclude(evaluation, as_json)
    results = EvaluationResults(evaluation)
    found, (pair,) = against_pins(results), old_and_new(results)
    if as_json:
        figures = {gauge: one.figures() for gauge, one in found.items()}
        print_json(fields_of(evaluation_entry(evaluation)) | {"name": name, "gauges": figures, "pin": pair})
        return
    tell(f"{wording.title(evaluation)}, case {name}", bold=True)
    for word, side in (("Old", pair.old), ("New", pair.new)):
        if side:
            shown = f"failed: {side.error}" if side.error else side.output
            tell(f"{word} output, run {side.run}: {_line(shown)}")
    rows, notes = [], []
    for gauge, one in found.items():
        if one.pairs:
            texts = wording.difference_texts(gauge, one)
            label = f"{gauge} ({texts.unit})" if texts.unit else gauge
            rows.append([label, texts.baseline, texts.candidate, texts.change, texts.p_better])
        elif gauge not in BUILT_IN:
            rows.append([gauge, "–", rounded(results.reading(gauge).mean, None), "–", "–"])
            notes.append(f"{gauge} has no score on one side. `evalsite show {evaluation.pk}` has the new run.")
    print_table(("gauge", "live", "regen", "change", "P(better)"), rows)
    if pair.corrected:
        parts = " and ".join(pair.corrected)
        notes.append(f"The live run did not have this pin's {parts}, so old scores that depend on it are left out.")
    print_notes([*notes, "One case gives no verdict. `evalsite settle` weighs all of a program's pins."])


@click.command()
@click.argument("gauge")
@program_to_try
@click.option("--split", metavar="PROGRAM", help="Take this program's pins, not those of --program.")
@options.repeats
@options.spend_cap
@options.as_json
def settle(gauge: str, program: str, split: str | None, repeats: int, spend_cap: float | None, as_json: bool) -> None:
    """Run a program on its pins, and say whether GAUGE's bar is established, refuted or undetermined.

    Exits 1 if the bar is refuted, missed or incomplete.
    """
    open_workspace()
    from evalsite.cli.output.progress import show_work
    from gauges.core.stats.precision import with_interval
    from runs.actions.pins import start_settling
    from runs.reports import wording
    from runs.results.evaluation_results import EvaluationResults
    from runs.results.evaluations import evaluation_entry
    from runs.results.supposed import settlement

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
        tell(f"{wording.title(evaluation)}, the pins of {evaluation.split}")
        tell(f"{with_interval(found.value, found.interval)} · {wording.scored_text(reading)}")
        if found.missing:
            tell(found.missing)
    sys.exit(0 if evaluation.is_finished and reading.bar.holds else 1)
