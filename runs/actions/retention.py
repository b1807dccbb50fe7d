"""Applying `[retention]`, in short steps: content goes as it falls due, and whole runs once a day."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from django.conf import settings

from gauges import space
from gauges.core.config import RetentionConfig
from gauges.core.config_file import load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.wording import counted
from gauges.database import in_chunks, in_steps, listed, writing
from runs.actions.forgetting import alone, finish_forgetting
from runs.evidence.closed_traces import close_traces
from runs.evidence.deletion import PAGES_PER_STEP
from runs.evidence.expiry import expire, state_classes
from runs.evidence.forgetting import withdraw
from runs.evidence.search_purge import purge_index, purge_index_daily
from runs.models import Counter, Run
from runs.results.retention import classes_at_stake, due_runs, idle_traces

DAY = 86_400
# The counter that has the time at which runs were last removed.
LAST_REMOVAL = "retention"
# The counters that have the rules that a worker saw last, and since when. New ones wait, since they may be a slip.
SEEN_RULES, SEEN_SINCE = "retention rules", "retention since"
GRACE_SECONDS = 600
EXAMPLE = "[retention]\ncontent_days = 30\nruns_days = 365"
T = TypeVar("T")


@dataclass(frozen=True)
class Retained:
    """How many runs lost their content, how many were removed, and how many old ones stay because they are pinned."""

    expired: int
    removed: int
    pinned: int


def retention_rules() -> RetentionConfig:
    """Off while evalsite.toml has a fault."""
    try:
        return load_config(settings.WORKSPACE).retention
    except Refused:
        return RetentionConfig()


def apply_retention(*, check: bool = False) -> Retained:
    """All that is due now. With `check` it is only counted."""
    if not (rules := load_config(settings.WORKSPACE).retention).is_on:
        advice = Advice(Action.EDIT_CONFIG, "Add this to evalsite.toml", lines=EXAMPLE)
        raise Refused("Retention is off, so every run is kept whole.", advice=[advice])
    if check:
        return _count(rules)
    with alone():
        finish_forgetting()
        retained = _apply(rules, removing=True)
        purge_index()
        return retained


def keep_retention(warn: Callable[[str], object] = str) -> None:
    """A worker's turn. After the oldest runs go, a check for alerts starts afresh, so that is done once a day."""
    with suppress(BlockingIOError), alone(wait=False):
        finish_forgetting()
        rules = retention_rules()
        if Counter.read(SEEN_RULES) != _as_number(rules):
            with writing():
                for name, value in ((SEEN_RULES, _as_number(rules)), (SEEN_SINCE, time.time()), (LAST_REMOVAL, 0)):
                    Counter.put(name, int(value))
            if warning := pending_retention(rules):
                warn(warning)
        elif rules.is_on and _grace_left(rules) <= 0:
            _apply(rules, removing=abs(time.time() - Counter.read(LAST_REMOVAL)) >= DAY)
        purge_index_daily()


def past_retention(run_ids: Sequence[int]) -> int:
    """How many of these runs are old enough already to lose their content, or to be removed."""
    rules = retention_rules()
    old = Run.objects.filter(started__lt=_cutoff(rules.content_days or rules.runs_days))
    return sum(old.filter(id__in=listed(chunk)).count() for chunk in in_chunks(run_ids)) if rules.is_on else 0


def pending_retention(rules: RetentionConfig) -> str:
    """What new rules are about to take, or nothing."""
    if not rules.is_on or (seconds := _grace_left(rules)) <= 0:
        return ""
    if not ((due := _count(rules)).expired or due.removed):
        return ""
    steps = (("drops the content of", due.expired), ("removes", due.removed))
    taken = " and ".join(f"{verb} {counted(runs, 'run')}" for verb, runs in steps if runs)
    return (
        f"[retention] has changed. In about {counted(math.ceil(seconds / 60), 'minute')}, a worker {taken}, for good. "
        "If that is a mistake, correct evalsite.toml now."
    )


def _grace_left(rules: RetentionConfig) -> float:
    is_seen = Counter.read(SEEN_RULES) == _as_number(rules)
    return GRACE_SECONDS - (abs(time.time() - Counter.read(SEEN_SINCE)) if is_seen else 0)


def _as_number(rules: RetentionConfig) -> int:
    return (rules.content_days or 0) * 10**6 + (rules.runs_days or 0)


def _cutoff(days: int | None) -> float:
    return float("-inf") if days is None else time.time() - days * DAY


def _count(rules: RetentionConfig) -> Retained:
    going, expiring = due_runs(_cutoff(rules.runs_days)), due_runs(_cutoff(rules.content_days), with_content=True)
    both = due_runs(min(_cutoff(rules.runs_days), _cutoff(rules.content_days)), with_content=True)
    return Retained(expiring.runs - both.runs, going.runs, max(going.pinned, expiring.pinned))


def _apply(rules: RetentionConfig, *, removing: bool) -> Retained:
    removed = pinned = 0
    if removing:
        going = due_runs(_cutoff(rules.runs_days))
        if len(going.ids):
            with writing():
                withdraw(going.doomed, scrubs=False)
            finish_forgetting()
        removed, pinned = going.runs, going.pinned
        _in_steps(idle_traces(_cutoff(rules.content_days or rules.runs_days)), close_traces)
        with writing():
            Counter.put(LAST_REMOVAL, int(time.time()))
    if rules.content_days is None:
        return Retained(0, removed, pinned)
    expiring, expired = due_runs(_cutoff(rules.content_days), with_content=True), []
    if len(expiring.ids):
        classes = classes_at_stake(expiring.ids)
        for chunk in in_chunks(classes.inferred.items(), 1000):
            with writing():
                state_classes(dict(chunk))
        _in_steps(expiring.ids.tolist(), lambda ids: expired.append(expire(ids, classes.stray_answers)))
    return Retained(sum(expired), removed, max(pinned, expiring.pinned))


def _in_steps(units: Sequence[T], work: Callable[[list[T]], None]) -> None:
    left = iter(units)

    def step(count: int) -> bool:
        if chunk := list(islice(left, count)):
            work(chunk)
            space.shrink(PAGES_PER_STEP)
        return len(chunk) == count

    if units:
        in_steps(step, goes_on=lambda: True)
