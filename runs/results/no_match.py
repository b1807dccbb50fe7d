"""Why a choice of live runs came out empty."""

from gauges.core.selection import META
from gauges.core.wording import counted, some
from runs.results.arrays.meta import having, meta_column
from runs.results.arrays.snapshot import Snapshot
from runs.results.live_grouping import DAY, live_fields
from runs.results.scopes import RunScope, rows_in


def why_no_match(scope: RunScope) -> list[str]:
    """Names each condition that no live run meets even alone. Empty if there are no live runs at all."""
    snapshot, live = Snapshot(), RunScope(live=True)
    if not len(rows := rows_in(snapshot, live)):
        return []
    reasons = [f"No match among {counted(len(rows), 'live run')}."]
    for path, text in scope.where:
        if having(snapshot, [(path, text)])[rows].any():
            continue
        if (meta_column(snapshot, path).codes[rows] >= 0).any():
            reasons.append(f"None has {path}={text[:60]}. Values are compared exactly, and case counts.")
        else:
            fields = [each for each in live_fields(live, snapshot) if each != DAY]
            known = f"They have {some(fields)}." if fields else f"They have no {META[:-1]}."
            reasons.append(f"None has the field {path[:60]}. {known}")
    return reasons
