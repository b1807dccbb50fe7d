"""Live runs without references, and a judge for them on a mock server."""

import time
from datetime import UTC, datetime

from gauges.core.selection import parse_moment
from gauges.gauge_versions import find_gauge
from runs.actions.evaluations import score_runs
from runs.actions.plans import plan_scoring
from runs.actions.sampling import score_sample
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.results.scopes import RunScope
from runs.work.foreground import attend, score_now

HOUR = 3600


def traffic(outputs, *, hours_ago=1.0, program="bot", **stated):
    """Returns their ids. An output of None is a program error."""
    started = datetime.fromtimestamp(time.time() - hours_ago * HOUR, UTC).isoformat()
    usual = {"program": program, "input": "Well?", "started_at": started} | stated
    before = Run.objects.count()
    ingest([LiveRun(**usual, **{"error": "down"} if each is None else {"output": each}) for each in outputs])
    ids = list(Run.objects.order_by("id").values_list("id", flat=True))[before:]
    score_now(ids[0], ids[-1])
    return ids


def draw(size, *, cap=5, **period):
    """`score tone --sample`, without the command's sync and report."""
    scope = RunScope.of(**{end: parse_moment(text) for end, text in period.items()})
    return attend(score_sample(find_gauge("tone"), size, scope, spend_cap=cap, attended=True))


def pick(ids):
    """Likewise `score tone --run`."""
    attend(score_runs(plan_scoring("tone", run_ids=ids, sync=False), spend_cap=1, attended=True))


def by_word(request):
    """The judge fails an output that says "bad", and gives no verdict on one that says "odd"."""
    ok = "bad" not in request.text
    return "no verdict" if "odd" in request.text else {"ok": ok, "score": float(ok), "reason": ""}
