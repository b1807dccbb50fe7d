"""Runs as text."""

from evalsite.cli.output.terminal import print_table, shortened, tell
from evalsite.console import say
from gauges.core.jsontext import as_text
from gauges.core.stats.precision import rounded
from gauges.core.wording import dollars
from runs.results.runs import ObservationEntry, RunEntry, RunRow, RunScore

LONGEST_OUTPUT = 2000


def print_run(run: RunEntry) -> None:
    latency = "" if run.latency_ms is None else f" in {rounded(run.latency_ms, None)} ms"
    cost = f" · it cost {'an unknown amount' if run.spend is None else dollars(run.spend)}" if run.model else ""
    tell(f"Run {run.id}: {run.program} {run.status}{latency}{cost}", bold=True)
    tell(shortened(run.error or as_text(run.output), LONGEST_OUTPUT))
    if run.observations:
        tell()
    print_table(
        ("gauge", "result", "score", "reason"),
        (
            [name, _result(found), "" if found.ok is None else rounded(found.score, None), found.reason]
            for name, found in run.observations.items()
        ),
    )


def print_runs(runs: list[RunRow], pins: dict[int, str]) -> None:
    if not runs:
        say("There are none. `evalsite run` and `evalsite ingest` make live runs.")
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
        results = [_result(run.scores[name]) if name in run.scores else "" for name in names]
        rows.append([*about, *results, run.error or run.excerpt])
    print_table(("run", "started", "program", "scenario", "pinned as", *names, "output"), rows)


def _result(found: ObservationEntry | RunScore) -> str:
    if found.status != "scored":
        return found.status.replace("_", " ")
    return rounded(found.score, None) if found.ok is None else "pass" if found.ok else "fail"
