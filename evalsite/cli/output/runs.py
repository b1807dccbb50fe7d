"""Runs as text."""

from collections.abc import Mapping

from evalsite.cli.output.evaluations import print_group_table
from evalsite.cli.output.terminal import print_notes, print_table, shortened, tell
from evalsite.console import say
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import as_text
from gauges.core.stats.precision import rounded
from gauges.core.wording import counted, dollars
from runs.results.live_grouping import DAY
from runs.results.live_groups import LiveGroupDetails
from runs.results.no_match import why_no_match
from runs.results.runs import ObservationEntry, RunRow, RunScore, WholeRun
from runs.results.scopes import RunScope
from runs.results.step_tree import StepTree
from runs.results.texts import excerpt, holds_conversation

LONGEST_OUTPUT, MOST_STEPS, MOST_FAILED, DEEPEST = 2000, 20, 10, 8

NO_RUNS = "There are none. `evalsite run` and `evalsite ingest` make live runs."

OWN_FLAGS = {"meta.result": "--result", "meta.program": "--program", "meta.tool": "--tool", "meta.day": "--since"}


def explain_no_runs(scope: RunScope) -> None:
    reasons = why_no_match(scope)
    for line in reasons or [NO_RUNS]:
        say(line)
    for path, _ in scope.where if reasons else ():
        if path in OWN_FLAGS:
            say(f"--where reads only the meta and the model. Did you mean {OWN_FLAGS[path]}?")


def print_run(run: WholeRun, passes: Mapping[str, bool | None]) -> None:
    latency = "" if run.latency_ms is None else f" in {rounded(run.latency_ms, None)} ms"
    cost = f" · it cost {'an unknown amount' if run.spend is None else dollars(run.spend)}" if run.model else ""
    tell(f"Run {run.id}: {run.program} {run.status}{latency}{cost}", bold=True)
    output = excerpt(run.output, LONGEST_OUTPUT) if holds_conversation(run.output) else as_text(run.output)
    tell(shortened(run.error or output, LONGEST_OUTPUT))
    if run.steps:
        _print_steps(StepTree(run.steps))
    if run.observations:
        tell()
    print_table(
        ("gauge", "result", "score", "reason"),
        (
            [name, _result(found, passes[name]), "" if found.ok is None else rounded(found.score, None), found.reason]
            for name, found in run.observations.items()
        ),
    )


def _print_steps(tree: StepTree) -> None:
    """The first ones, and those after them that failed."""
    nodes = tree.nodes[:MOST_STEPS] + [node for node in tree.failed if node.place >= MOST_STEPS][:MOST_FAILED]
    tell()
    print_table(
        ("step", "kind", "ms", "tokens", "result"),
        (
            [
                "  " * min(node.depth, DEEPEST) + node.step["name"],
                f"tool call {node.call}" if node.call else node.step["kind"],
                "" if node.step["latency_ms"] is None else f"{node.step['latency_ms']:,.0f}",
                "" if node.tokens is None else f"{node.tokens:,}",
                excerpt(node.step["output"]) if node.step["error"] is None else f"failed: {node.step['error']}",
            ]
            for node in nodes
        ),
    )
    if len(nodes) < len(tree.nodes):
        tell(f"{len(nodes)} of {len(tree.nodes):,} steps are shown. --json has them all.")


def print_live_groups(found: LiveGroupDetails) -> None:
    """A table for each gauge but the built-in ones that have no bar, all in the order of the first."""
    if not found.groups:
        return
    tell(f"{counted(found.runs, 'live run')} of {', '.join(found.programs)}, in {counted(found.total, 'group')}.")
    readings = found.groups[0].gauges
    for name in dict.fromkeys(
        [found.gauge, *(name for name in readings if name not in BUILT_IN or readings[name].bar)]
    ):
        print_group_table(name, "day (UTC)" if found.group_by == DAY else found.group_by, found.groups, "scenarios")
        print_notes(found.notes if name == found.gauge else [])
    if found.next_offset:
        say(f"These are the first {len(found.groups):,} groups. --limit shows more.")


def print_runs(runs: list[RunRow], pins: dict[int, str]) -> None:
    names = sorted({name for run in runs for name in run.scores})
    rows = []
    for run in runs:
        about = [
            run.id,
            f"{run.started_at.astimezone():%Y-%m-%d %H:%M}",
            run.program,
            run.scenario or "",
            pins.get(run.id, ""),
        ]
        results = [_result(found, found.passed) if (found := run.scores.get(name)) else "" for name in names]
        rows.append([*about, *results, run.input, run.error or "(step failed) " * run.step_failed + run.excerpt])
    print_table(("run", "started", "program", "scenario", "pinned as", *names, "input", "output"), rows)


def _result(found: ObservationEntry | RunScore, passed: bool | None) -> str:
    if found.status != "scored":
        return found.status.replace("_", " ")
    return rounded(found.score, None) if passed is None else "pass" if passed else "fail"
