"""What to know before a forget: why it may miss runs, and how long it holds up other writers."""

from collections.abc import Sequence

import numpy as np

from gauges import space
from gauges.core.stats.sample import Mask
from gauges.core.wording import quoted, suggestion
from runs.evidence.masking import missing_keys
from runs.results.arrays.meta import having, meta_column, probed_fields
from runs.results.arrays.snapshot import Snapshot

# The rate is that of docs/performance.md.
REWRITTEN_A_SECOND, NOTICED_SECONDS = 50 * 2**20, 5
PROBED_RUNS = 200


def cautions(snapshot: Snapshot, live: Mask, where: Sequence[tuple[str, str]], *, by_name: bool) -> list[str]:
    found = []
    for path, value in where if live.any() else ():
        if not (meta_column(snapshot, path).codes[live] >= 0).any():
            nearest = suggestion(path, probed_fields(snapshot, np.flatnonzero(live), PROBED_RUNS))
            found.append(f"No live run has a value at {quoted(path)}.{nearest}")
        elif not (having(snapshot, [(path, value)]) & live).any():
            found.append(f"No live run has {quoted(value)} at {quoted(path)}. Case and spaces count.")
    for variable in missing_keys() if where or by_name else ():
        found.append(f"Values that were masked with the key in {variable} are not found, as it does not hold that key.")
    if (seconds := (size := space.size()) / REWRITTEN_A_SECOND) >= NOTICED_SECONDS:
        found.append(
            f"Forgetting rewrites the store's {size / 2**30:,.1f} GiB, and other writers wait, perhaps "
            f"{seconds:,.0f} s. The Python client keeps its runs meanwhile, but a sender that gives up sooner, or does "
            "not try again after a 503, may lose some. Choose a quiet hour."
        )
    return found
