"""Making and sending live runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gauges.core.jsontext import JSON
from runs.actions.sync import require_sync
from runs.live.calls import Call, run_each_live
from runs.live.files import ingesting
from runs.live.ingest import Ingested, ingest
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.results.runs import find_run
from runs.work.foreground import score_now
from runs.work.wake import earlier_run_waits, wake_live


@dataclass(frozen=True)
class SentRuns:
    """`ids` and `duplicate` have an entry for each run that was sent, in order. `stored` counts the new ones."""

    ids: list[int]
    duplicate: list[bool]
    stored: int


def run_live(*, program: str, input: JSON, scenario: str | None = None, reference: JSON = None) -> Run:
    """Returns when the free gauges have scored the run. Raises Unavailable, storing nothing, if it could not start."""
    require_sync()
    (run_id,) = run_each_live(program, [Call(input, scenario, reference)])
    return find_run(run_id)


def send_runs(sent: Sequence[LiveRun]) -> SentRuns:
    """Store them for workers to score. There is no sync, so that a check error never turns a live run away."""
    ingested = ingest(sent)
    if ingested.fresh and not earlier_run_waits(ingested.fresh[0]):
        wake_live()
    return _sent(ingested)


def import_runs(path: Path) -> SentRuns:
    """Store a file's live runs, and score them in this process."""
    require_sync()
    with ingesting(path) as ingested:
        if ingested.ids:
            score_now(min(ingested.ids), max(ingested.ids))
    return _sent(ingested)


def _sent(ingested: Ingested) -> SentRuns:
    first = {id: index for index, id in reversed(list(enumerate(ingested.ids)))}
    new = {first[id] for id in ingested.fresh}
    return SentRuns(ingested.ids, [index not in new for index in range(len(ingested.ids))], len(new))
