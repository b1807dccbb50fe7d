"""Leases: a process holds its slots only while it keeps saying that it is alive."""

import os
import socket
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache

import psutil
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from gauges.database import requires_writing, select, writing
from runs.models import Evaluation, Lease, Slot, State
from runs.models.evaluations import OPEN
from runs.models.programs import CALLABLE

LEASE_SECONDS = 30.0
RENEWALS_PER_LEASE = 6
CHANCES, CHANCE_SECONDS, LONG_WAIT = 3, 0.3, 1.0
CALLER_GONE = "The process that did its work has gone. What had finished is kept."


class LeaseLost(Exception):
    """The lease ran out and its slots went to others, so its results must not be stored."""


@cache
def this_host() -> str:
    """Containers may share a host name but not their process ids, so the process namespace is part of it."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def take(evaluation: Evaluation | None) -> Lease:
    # Times come from the database, so that machines need not agree on the clock.
    return Lease.objects.create(
        evaluation=evaluation, host=this_host(), pid=os.getpid(), born=_born(os.getpid()), renewed_at=Now()
    )


@requires_writing
def renew(*held: Lease) -> None:
    """Raises LeaseLost if one has lapsed, so call it before storing anything."""
    if Lease.objects.filter(pk__in=[lease.pk for lease in held]).update(renewed_at=Now()) < len(held):
        raise LeaseLost


@requires_writing
def release(lease: Lease) -> None:
    Slot.objects.filter(evaluation=lease.evaluation_id, done=False, lease=lease.pk).update(lease=None)
    Lease.objects.filter(pk=lease.pk).delete()


def any_work() -> bool:
    """Whether there is a lease or an open evaluation. It spares an idle worker the cost of a sweep."""
    sql = "SELECT 1 FROM runs_lease UNION ALL SELECT 1 FROM runs_evaluation WHERE status IN ({}) LIMIT 1"
    return bool(select(sql, list(OPEN)))


def sweep() -> None:
    """Free the slots of holders that died or fell silent, and queue their evaluations for whoever can go on."""
    unheld = Evaluation.objects.filter(status__in=OPEN, leases=None)
    # A command that died between storing its evaluation and taking its first lease left no lease to lapse.
    never_held = Q(attended=True, revision=0, created_at__lt=Now() - timedelta(seconds=LEASE_SECONDS))
    dead = {lease.pk for lease in Lease.objects.all() if _died(lease)}
    silent = Lease.objects.filter(renewed_at__lt=Now() - timedelta(seconds=LEASE_SECONDS)).exclude(id__in=dead)
    if dead:
        with writing():
            _free(Lease.objects.filter(id__in=dead), unheld, Q(pk=None))
    # Silence may be a wait for a busy store. It counts once the holder has let several free turns pass.
    for chance in range(CHANCES + 1):
        if not (silent.exists() or unheld.filter(never_held).exists()):
            return
        time.sleep(CHANCE_SECONDS if chance else 0)
        asked = time.monotonic()
        with writing():
            if time.monotonic() - asked > LONG_WAIT:
                return
            if chance == CHANCES:
                _free(silent, unheld, never_held)


def _free(lapsed: QuerySet[Lease], unheld: QuerySet[Evaluation], also: Q) -> None:
    for lease in (found := list(lapsed)):
        release(lease)
    abandoned = Q(id__in=[lease.evaluation_id for lease in found]) | also
    # No worker can call what lived in the caller of `evaluate`.
    called_back = unheld.filter(abandoned, attended=True, program_version__kind=CALLABLE, rescore_of=None)
    called_back.update(status=State.PAUSED, attended=False, reason=CALLER_GONE)
    unheld.filter(abandoned).update(status=State.QUEUED, attended=False)


def _died(lease: Lease) -> bool:
    if lease.host != this_host():
        return False
    try:
        return psutil.Process(lease.pid).status() == psutil.STATUS_ZOMBIE or abs(_born(lease.pid) - lease.born) > 2
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def _born(pid: int) -> float:
    """Tells a process from a later one with its id. It counts from boot, so setting the clock does not move it."""
    return psutil.Process(pid).create_time() - psutil.boot_time()
