"""An evaluation as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalsite.cli.output.classes import print_classes
from evalsite.cli.output.notices import said_notes
from evalsite.cli.output.terminal import print_notes, print_table, shortened, tell
from evalsite.console import say
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from runs.reports import reliability, wording
from runs.reports.evaluation_wording import bar_text, headline
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import cap_to_finish
from runs.results.grouping import group_label
from runs.results.groups import Group
from runs.results.sets import EvaluationSet
from runs.results.unfiled import unfiled_in

if TYPE_CHECKING:
    from runs.models import Evaluation


def print_evaluation(results: EvaluationResults, group_by: str | None = None, gauge: str | None = None) -> None:
    """Each gauge has its own table of groups, unless one is named."""
    evaluation, readings = results.evaluation, wording.readings_to_show(results)
    names = [results.chosen_gauge(gauge)] if gauge else results.judged_gauges or list(readings)
    # Grouped first, so that a refusal comes before any output.
    groups = {name: results.groups(group_by, name) for name in names} if group_by else {}
    tell(wording.title(evaluation), bold=True)
    protocol = f" · protocol {evaluation.protocol.fingerprint[:12]}" if evaluation.protocol else ""
    sample = f" · a sample, seed {evaluation.seed}" if evaluation.sample else ""
    tell(wording.extent(results) + sample + protocol)
    if said := headline(results):
        tell(said, bold=True)
    tell()
    print_table(
        ("gauge", "mean per run", "95% interval", "passes", "bar", "runs"),
        ([name, *_reading_cells(name, found)] for name, found in readings.items()),
    )
    print_notes(list(_notes(results)))
    for name, found in readings.items():
        if len(rows := reliability.reliability_rows(found)) > 1:
            tell()
            tell(f"{name}: {reliability.TITLE}", bold=True)
            print_table(reliability.COLUMNS, (row.cells for row in rows))
        if found.classes:
            print_classes(name, found.classes)
    if group_by:
        _print_groups(results, group_by, groups)


def _reading_cells(name: str, reading: Reading) -> list[str]:
    return [
        wording.mean_text(name, reading),
        wording.mean_interval_text(name, reading),
        wording.passes_text(reading),
        bar_text(name, reading),
        wording.scored_text(reading),
    ]


def _notes(results: EvaluationResults) -> Iterator[str]:
    if results.passes:
        yield f"Passed: {results.passes.text}"
    if results.tokens:
        yield f"Tokens: {results.tokens.text}"
    yield from (f"{name}: {found.bar.sentence}" for name, found in results.readings.items() if found.bar)
    if results.evaluation.is_scoring and any(found.bar for found in results.readings.values()):
        yield "That is about these runs alone. `evalsite gauges` has each program's standing."
    if not results.judged_gauges:
        yield "To judge outputs, declare a gauge in a .gauges file, or give --check or --metric."
    for name in results.judged_gauges:
        if results.evaluation.repeats > 1 and results.reading(name).n:
            repeats, flaky = results.repeats(name), len(results.case_ids("flaky", name))
            means = ", ".join(rounded(mean, repeats.interval) for mean in repeats.means)
            yield f"{name} by repeat: {means} · {counted(flaky, 'flaky case')}"
    yield from (error.sentence for error in results.first_errors())
    yield from (f"Known defect of {name}: {text}" for name, texts in results.defects.items() for text in texts)
    if results.evaluation.set_id and (whole := EvaluationSet(results.evaluation)).can_be_ranked:
        yield f"To rank its set: evalsite rank {' '.join(whole.ids)}"
    yield from (f"Note: {text}" for text in results.evaluation.notes if text not in said_notes())
    yield from (f"Warning: {text}" for text in results.warnings)
    yield from _edition_advice(results)
    yield from (amendment.sentence for amendment in results.amendments)


def _edition_advice(results: EvaluationResults) -> Iterator[str]:
    for lines in dict.fromkeys(offer.lines for offer in results.editions if offer.lines):
        yield "Add this to evalsite.toml:"
        yield from lines.splitlines()
    for offer in results.editions:
        if offer.gauge_file:
            yield f"To move {offer.gauge}, write `judge via metric {offer.new_metric}` in {offer.gauge_file}."
    if results.editions and not results.evaluation.is_scoring:
        yield f"To rescore under edition 2: evalsite rescore {results.evaluation.pk} --new-edition"


def _print_groups(results: EvaluationResults, group_by: str, by_gauge: dict[str, list[Group]]) -> None:
    path, stuck = results.group_path(group_by), results.stuck_groups(group_by)
    for name, groups in by_gauge.items():
        print_group_table(name, path, groups)
        print_notes(
            results.group_notes(group_by, name)
            + [
                f"{shortened(group_label(found.value))} is stuck, and the {found.blame} is at fault. {found.text}"
                for found in stuck
                if found.gauge == name
            ]
        )


def print_group_table(name: str, path: str, groups: list[Group], cases: str = "cases") -> None:
    tell()
    tell(f"{name} by {path}", bold=True)
    print_table(
        ("group", cases, "mean", "95% interval", "passes", "bar", "runs"),
        ([group.label, f"{group.cases:,}", *_reading_cells(name, group.gauges[name])] for group in groups),
    )


def explain_stop(evaluation: Evaluation) -> None:
    whole = EvaluationSet(evaluation)
    lead = whole.lead
    if lead.is_finished or lead.status == "running":
        return
    who = f"The set of evaluations {', '.join(whole.ids)}" if evaluation.set_id else lead.called
    say(f"{who} is {lead.status}, at {whole.done:,} of {whole.total:,} runs. {lead.reason}".strip())
    cap = cap_to_finish(lead)
    say(f"Go on with: evalsite resume {lead.pk}" + (f" --spend-cap {cap:.2f}" if cap else ""))
    if lead.spend_cap is not None and whole.unknown_calls:
        say(f"Or with no limit on its spend: evalsite resume {lead.pk} --no-spend-cap")
    if len(whole.members) > 1 and lead.reason and not cap:
        say("To go on without a variant, archive it and resume another: evalsite archive ID")


def warn_of_unfiled(evaluation: Evaluation) -> None:
    if not (found := unfiled_in(evaluation)).names:
        return
    say(f"Warning: no file declares {', '.join(found.names)}, so a fresh checkout could not go against this bundle.")
    if found.gauges:
        say("Archive a dashboard's gauge on its page first, so that a file may take its name. Its evidence stays.")
    say("\n".join(found.lines()))
