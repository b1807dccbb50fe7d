"""A ranking, as text and as JSON."""

from evalsite.cli.advice import as_command
from evalsite.cli.output.terminal import print_notes, print_table, tell
from gauges.core.jsontext import JSON, fields_of
from gauges.core.wording import value_text
from runs.comparisons.ranks import Ranking
from runs.reports.ranks import RowTexts, cost_unit, has_costs, row_texts, score_unit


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
    rows = [_cells(ranking, each) for each in row_texts(ranking)]
    print_table(list(rows[0]) if rows else [], (list(row.values()) for row in rows))
    print_notes([*ranking.warnings, *ranking.all_notes, *map(as_command, ranking.advice())])


def _cells(ranking: Ranking, texts: RowTexts) -> dict[str, object]:
    """By the heads of their columns. The model has its own, since a long label would lose its end."""
    row, rows = texts.row, ranking.rows
    return {
        "id": row.evaluation,
        "program": f"{row.program} v{row.program_version}",
        "model": (row.model or "") if len({each.model for each in rows}) > 1 else "",
        ", ".join(filter(None, ["mean", score_unit(ranking).text])): texts.mean,
        "95% interval": texts.interval,
        "position": f"worse than {texts.worse_than}" if row.worse_than else texts.position,
        "gap to the leader": texts.gap,
        "bar": texts.bar,
        cost_unit(ranking).text: texts.cost if has_costs(ranking) else "",
        "latency": texts.latency,
        "runs": texts.shortfalls,
    }
