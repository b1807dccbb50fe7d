"""The state of the workspace as a whole."""

import time
from dataclasses import dataclass

from django.conf import settings
from django.db.models.functions import Now

from gauges.core.config_file import load_config
from runs.models import Counter, IgnoredTrace, Slot, Worker
from runs.models.live import IGNORED_FOR
from runs.models.work import EVALUATIONS, LIVE, SILENCE


@dataclass(frozen=True)
class SandboxStatus:
    """`name` is null if none works, so that exec judges are refused. `reasons` says why each other was rejected."""

    name: str | None
    reasons: dict[str, str]


@dataclass(frozen=True)
class WorkspaceStatus:
    """`workers` counts those that are alive, by queue. `ignored_traces` made no run, in the last 7 days."""

    version: str
    workers: dict[str, int]
    unscored_live_runs: int
    sandbox: SandboxStatus
    ignored_traces: int


def workspace_status() -> WorkspaceStatus:
    unscored = Slot.objects.filter(evaluation=None, done=False).count()
    return WorkspaceStatus(settings.VERSION, live_workers(), unscored, sandbox_status(), ignored_traces())


def ignored_traces() -> int:
    return IgnoredTrace.objects.filter(received__gte=time.time() - IGNORED_FOR).count()


def live_workers() -> dict[str, int]:
    """The count of workers on each queue. The database's clock decides, since machines may disagree."""
    queues = list(Worker.objects.filter(seen_at__gt=Now() - SILENCE).values_list("queue", flat=True))
    return {queue: queues.count(queue) for queue in (EVALUATIONS, LIVE)}


def sandbox_status() -> SandboxStatus:
    # Every command that wakes a worker imports this module, and few need a sandbox.
    from gauges.core.sandbox.probe import detect

    probe = detect(load_config(settings.WORKSPACE).sandbox)
    return SandboxStatus(probe.name, dict(probe.reasons))


def has_runs() -> bool:
    from runs.evidence.hiding import shown_runs

    return shown_runs().exists()


def evidence_stamp() -> str:
    """Changes whenever evidence arrives or is deleted."""
    return "-".join(map(str, Counter.objects.order_by("name").values_list("value", flat=True)))
