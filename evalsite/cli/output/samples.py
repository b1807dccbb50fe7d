"""A scoring of a random sample as text. Its own few runs judge no bar: the standings that they join do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evalsite.cli.output.gauges import standing_line
from evalsite.cli.output.terminal import tell
from gauges.core.wording import spent_text
from runs.reports.wording import scored_text
from runs.results.evaluation_results import EvaluationResults
from runs.results.scopes import RunScope
from runs.results.standings import Standings

if TYPE_CHECKING:
    from gauges.models import Gauge


def print_sample(results: EvaluationResults, name: str) -> None:
    scoring = results.evaluation
    spend = f" · {spent_text(scoring.spent, scoring.unknown_calls)}" if scoring.counted_spend else ""
    tell(f"Scoring {scoring.pk} by {name}: {scored_text(results.reading(name))}{spend}", bold=True)
    for error in results.first_errors():
        if error.gauge:
            tell(error.sentence)
            if results.can_retry:
                tell(f"A later sample does not ask again. To do so: evalsite retry {scoring.pk}")


def print_standings(gauge: Gauge, scope: RunScope) -> None:
    for standing in Standings(RunScope(scope.program_versions, live=True)).of(gauge):
        tell(standing_line(standing))
