"""What templates/runs/table.html shows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from runs.results.matches import matches_in
from runs.results.runs import RunRow

MOST_COLUMNS = 4


def run_table(rows: Sequence[RunRow], first: str, searched: str) -> dict[str, Any]:
    """A column for the gauge `first`, and for the others that most of these runs have.

    Each row shows where its run holds the text that was `searched` for.
    """
    common = Counter(
        name for row in rows for name, cell in row.scores.items() if cell.status != "skipped" and not cell.is_archived
    )
    columns = sorted(common, key=lambda name: (name != first, -common[name], name))[:MOST_COLUMNS]
    matches = matches_in([row.id for row in rows], searched)
    # A scenario that leads the input is not shown twice.
    cells = [
        (row, row.scenario in row.input.split()[:2], list(map(row.scores.get, columns)), matches.get(row.id))
        for row in rows
    ]
    return {"columns": columns, "rows": cells}
