"""The commands for live runs, and for trying programs on the pinned ones."""

import shlex
import sys
from pathlib import Path

import click

from evalsite.cli import options
from evalsite.cli.printing import print_json, print_table, tell
from evalsite.console import say
from evalsite.store import open_store
from gauges.core.jsontext import JSON, loads

program_to_try = click.option("--program", required=True, metavar="NAME", help="The program to run.")


def _parsed(context: click.Context, option: click.Parameter, text: str | None) -> JSON:
    try:
        return None if text is None else loads(sys.stdin.read() if text == "-" else text)
    except ValueError as fault:
        raise click.BadParameter(f"""it is not JSON ({fault}). Write it like '{{"text": "…"}}'.""") from None


@click.command()
@click.argument("program")
@click.option("--input", required=True, metavar="JSON", callback=_parsed, help="An object, or - to read it from stdin.")
@click.option("--scenario", metavar="KEY", help="The key by which labels are looked up.")
@click.option("--reference", metavar="JSON", callback=_parsed, help="For the gauges that need one.")
@options.as_json
def run(program: str, input: JSON, scenario: str | None, reference: JSON, as_json: bool) -> None:
    """Run PROGRAM once, as a live run that every free gauge scores."""
    open_store()
    from evalsite.cli import presenting, working
    from runs.live.calls import run_live
    from runs.results.runs import show_runs

    working.synced()
    (shown,) = show_runs([run_live(program=program, input=input, scenario=scenario, reference=reference)])
    (print_json if as_json else presenting.print_run)(shown)


@click.command()
@click.argument("file", type=options.FILE)
@options.as_json
def ingest(file: Path, as_json: bool) -> None:
    """Store the live runs in FILE, and score them. A run whose id is known is left out."""
    open_store()
    from evalsite.cli import working
    from gauges.core.wording import counted
    from runs.live.ingest import ingest_file
    from runs.work.foreground import score_now

    working.synced()
    ingested = ingest_file(file)
    if ingested.ids:
        score_now(min(ingested.ids), max(ingested.ids))
    stored, known = len(ingested.fresh), len(ingested.ids) - len(ingested.fresh)
    if as_json:
        print_json({"ids": ingested.ids, "stored": stored, "duplicates": known})
    else:
        tell(f"Stored and scored {counted(stored, 'run')}." + (f" {known:,} had been sent before." if known else ""))


@click.command("runs")
@options.only_program
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="How many to list.")
@options.as_json
def list_runs(program: str | None, limit: int, as_json: bool) -> None:
    """List the latest live runs."""
    open_store()
    from evalsite.cli.presenting import result_text
    from runs.models import Pin
    from runs.programs.versions import find_program
    from runs.results.runs import latest_observations, latest_runs, observation_json, show_runs

    chosen = latest_runs().filter(live=True).select_related("program_version__program")
    if program:
        chosen = chosen.filter(program_version__program=find_program(program))
    if as_json:
        print_json(show_runs(list(chosen[:limit])))
        return
    found = list(chosen.defer("given", "facts", "log", "output")[:limit])
    if not found:
        say("There are none. `evalsite run` and `evalsite ingest` make live runs.")
    observations = latest_observations(run.pk for run in found)
    names = sorted({name for judged in observations.values() for name in judged})
    pins = dict(Pin.objects.values_list("run", "name"))
    rows = []
    for one in found:
        results = {name: result_text(observation_json(judged)) for name, judged in observations[one.pk].items()}
        started = f"{one.started_at.astimezone():%Y-%m-%d %H:%M}"
        about = [one.pk, started, one.program_version.program.name, one.scenario or "", pins.get(one.pk, "")]
        rows.append([*about, *(results.get(name, "") for name in names), one.error or one.excerpt])
    print_table(("run", "started", "program", "scenario", "pinned as", *names, "output"), rows)


@click.command()
@click.argument("run")
@click.option("--as", "name", required=True, metavar="NAME", help="The new case's id.")
@options.as_json
def pin(run: str, name: str, as_json: bool) -> None:
    """Keep a live run as a case of the dataset `pinned`."""
    open_store()
    from runs.actions import pins as actions
    from runs.models.datasets import PINNED
    from runs.results.runs import find_run

    pinned = actions.pin(found := find_run(run), name)
    if as_json:
        print_json({"name": pinned.name, "run": found.pk, "dataset": PINNED})
        return
    tell(f"Run {found.pk} is pinned as {pinned.name}.")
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
    open_store()
    from evalsite.cli import presenting, working
    from gauges.core.gauge import BUILT_IN
    from gauges.core.stats.precision import rounded
    from runs.actions import pins as actions
    from runs.models import State
    from runs.reports import wording
    from runs.results.evaluations import brief
    from runs.results.pins import against_pins

    working.synced()
    evaluation = actions.suppose(
        name, program=program, gauges=gauges, repeats=repeats, spend_cap=spend_cap, attended=True
    )
    working.announce_rest(evaluation)
    working.work_on(evaluation)
    if evaluation.status != State.FINISHED:
        working.conclude(evaluation, as_json)
    found = against_pins(evaluation)
    if as_json:
        print_json(brief(evaluation) | {"name": name, "gauges": {gauge: one.to_json() for gauge, one in found.items()}})
        return
    tell(f"{wording.title(evaluation)}, case {name}", bold=True)
    print_table(
        ("gauge", "live", "regen", "change", "P(better)"),
        (
            [
                gauge,
                *(rounded(mean, None) for mean in (one.baseline_mean, one.candidate_mean)),
                wording.change_text(one),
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
    presenting.print_notes([*notes, "One case gives no verdict. `evalsite settle` weighs all the pinned cases."])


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
    open_store()
    from evalsite.cli import working
    from gauges.core.stats.precision import interval_text, rounded
    from runs.actions.pins import start_settling
    from runs.models import State
    from runs.reports import wording
    from runs.results.arrays.frame import Frame
    from runs.results.evaluations import brief
    from runs.results.pins import settlement

    working.synced()
    evaluation = start_settling(
        gauge, program=program, split=split, repeats=repeats, spend_cap=spend_cap, attended=True
    )
    working.announce_rest(evaluation)
    working.work_on(evaluation)
    found, reading = settlement(evaluation, gauge), Frame(evaluation).reading(gauge).to_json()
    if as_json:
        print_json(brief(evaluation) | {"gauge": gauge, "reading": reading} | found.to_json())
    else:
        tell(f"{gauge}: {reading['bar']['text']} is {found.state}.", bold=True)
        tell(wording.title(evaluation))
        tell(
            f"{rounded(found.value, found.interval)} ({interval_text(found.interval)}) · {wording.scored_text(reading)}"
        )
        if found.missing:
            tell(found.missing)
    sys.exit(0 if evaluation.status == State.FINISHED and reading["bar"]["state"] in ("established", "met") else 1)
