"""The list of evaluations as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evalsite.cli.output.terminal import print_table
from evalsite.console import say
from runs.reports import wording
from runs.reports.evaluation_wording import cost_text, model_text
from runs.results.evaluations import evaluation_entry, leading_readings

if TYPE_CHECKING:
    from runs.models import Evaluation


def print_evaluations(evaluations: list[Evaluation], baselines: set[int]) -> None:
    if not evaluations:
        say("There are none. `evalsite eval PROGRAM --dataset NAME` runs one.")
    rows = []
    for evaluation in evaluations:
        entry = evaluation_entry(evaluation)
        first = [
            ", ".join([f"{name} {wording.mean_text(name, reading)}", *wording.shortfalls(reading).values()])
            for name, reading in leading_readings(evaluation)[:1]
            if not evaluation.is_open
        ]
        rows.append(
            [
                entry.id,
                entry.status,
                f"{entry.program} v{entry.program_version}" if entry.program else "",
                model_text(evaluation),
                f"{entry.dataset} v{entry.dataset_version}" if entry.dataset else "",
                entry.split or "",
                f"{entry.done:,}/{entry.total:,}",
                cost_text(evaluation),
                f"{entry.created_at.astimezone():%Y-%m-%d %H:%M}",
                "".join(first),
                "baseline" if entry.id in baselines else f"set {entry.set}" if entry.set else "",
            ]
        )
    print_table(
        ("id", "status", "program", "model", "dataset", "split", "runs", "cost", "started", "first gauge", ""), rows
    )
