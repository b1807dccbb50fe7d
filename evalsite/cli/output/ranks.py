"""A ranking, as text and as JSON."""

from evalsite.cli.advice import as_command
from evalsite.cli.output.terminal import print_notes, print_table, tell
from gauges.core.jsontext import JSON, fields_of
from gauges.core.wording import value_text
from runs.comparisons.ranks import Ranking
from runs.reports.ranks import cost_unit, row_texts, score_unit


def ranking_json(ranking: Ranking) -> dict[str, JSON]:
    """For `print_json`."""
    return fields_of(ranking.details()) | {"advice": list(map(as_command, ranking.advice()))}


def print_ranking(ranking: Ranking) -> None:
    tell(ranking.sentence, bold=True)
    tell()
    print_table(
        ("field", "value", "evaluations"),
        ([each.field, value_text(value), ", ".join(ids)] for each in ranking.differences for value, ids in each.groups),
    )
    priced = any(row.spend_per_run is not None for row in ranking.rows)
    mean = ", ".join(filter(None, ["mean", score_unit(ranking).text]))
    figures = mean, "95% interval", "standing", "behind the leader", "worse than", "bar", cost_unit(ranking).text
    print_table(
        ("id", "program", *figures, "latency", "runs"),
        (
            [
                *(each.row.evaluation, each.row.label, each.mean, each.interval, each.standing, each.gap),
                *(each.worse_than, each.row.bar.state if each.row.bar else "", each.cost * priced, each.latency),
                each.shortfalls,
            ]
            for each in row_texts(ranking)
        ),
    )
    print_notes([*ranking.warnings, *ranking.notes, *map(as_command, ranking.advice())])
