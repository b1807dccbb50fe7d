"""Forgetting live runs. A `Forgetting` row says what is left to do, so any process can finish what another began."""

import fcntl
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from django.apps import apps
from django.conf import settings
from django.db import OperationalError

from gauges import space
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import fields_of
from gauges.database import in_steps, listed, writing
from runs.evidence import deletion
from runs.evidence.forgetting import Changed, forget_forms, remove_live_runs, remove_versions, withdraw
from runs.evidence.hiding import ids_of, note_change
from runs.evidence.search_purge import purge_index
from runs.models import Alert, Forgetting, Lease, Removal, Slot
from runs.results.epochs import NextEpoch, drop_earlier_files
from runs.results.forgetting import ForgetCount, ForgetRequest, is_unfinished, orphaned_alerts, remains, survey
from runs.work import leases
from runs.work.status import summarise_amended

Stage = Forgetting.Stage
OUT_OF_SIGHT = "The runs are out of sight, but their text is still stored."


@dataclass(frozen=True)
class ForgetDetails(ForgetCount):
    """`forgotten` is false for a mere count. `copies` are the files in `.evalsite/` that may still hold the runs.

    `erases` says that the text is then in no byte of the store, as on SQLite.
    """

    forgotten: bool
    copies: list[str]
    erases: bool


def count_forgettable(request: ForgetRequest) -> ForgetDetails:
    _require_choice(request)
    return _details(survey(request)[1], forgotten=False)


def forget(request: ForgetRequest, announce: Callable[[ForgetCount], None] | None = None) -> ForgetDetails:
    """Also finishes any that was cut short. `announce` gets the count before anything changes."""
    with alone():
        _require_choice(request)
        doomed, count = survey(request)
        if request.counted not in (None, count.counted) and count.runs:
            raise Changed
        if announce:
            announce(count)
        leases.sweep()
        # What was counted has gone already, as after a second click.
        is_repeat = request.counted is not None and count.is_empty
        if request.chooses and not is_repeat:
            with writing():
                withdraw(doomed, scrubs=True)
        finish_forgetting()
        for path in space.kept_copies() if request.copies else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    return _details(count, forgotten=True)


def _require_choice(request: ForgetRequest) -> None:
    if not (request.chooses or request.copies or request.counted or is_unfinished()):
        raise Refused("Say which runs to forget: name them, or give a condition or a time.", field="runs")


def _details(count: ForgetCount, *, forgotten: bool) -> ForgetDetails:
    left = remains()
    stated = fields_of(replace(count, unfinished=count.unfinished and not forgotten))
    return ForgetDetails(**stated, forgotten=forgotten, copies=left.copies, erases=left.is_sqlite)


@contextmanager
def alone(*, wait: bool = True) -> Iterator[None]:
    """Spares this machine a second rewrite of the store. Without `wait`, raises BlockingIOError if one is at it."""
    with open(settings.STATE / "forget.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def finish_forgetting() -> None:
    """Any part may be done twice. Raises Unavailable if some must wait."""
    held_up = None
    for each in Forgetting.objects.filter(stage=Stage.ROWS).order_by("id"):
        try:
            _remove_rows(each)
        except Refused as refusal:
            held_up = refusal
    if removed := list(Forgetting.objects.filter(stage=Stage.FILE).values_list("id", flat=True)):
        owed = Forgetting.objects.filter(id__in=removed)
        summarise_amended()
        _remove_alerts()
        if owed.filter(scrubs=True).exists():
            drop_earlier_files()
            _rewrite()
        with writing():
            owed.filter(scrubs=False).delete()
            owed.update(stage=Stage.LOG)
    if rewritten := list(Forgetting.objects.filter(stage=Stage.LOG).values_list("id", flat=True)):
        if not space.empty_log():
            raise Unavailable(f"{OUT_OF_SIGHT} Another process has been reading the store for long. Forget again.")
        with writing():
            Forgetting.objects.filter(id__in=rewritten).delete()
    if held_up:
        raise Unavailable(f"{OUT_OF_SIGHT} {held_up} Then forget again.")


def _remove_rows(forgetting: Forgetting) -> None:
    row, run_ids = Forgetting.objects.filter(pk=forgetting.pk, stage=Stage.ROWS), ids_of(forgetting.spans)

    def step(count: int) -> bool:
        if chunk := list(islice(run_ids, count)):
            # A drain that holds one of these must not store its judgments. Its other runs are scored again.
            held = Slot.objects.filter(evaluation=None, run__in=listed(chunk)).values("lease")
            for lease in Lease.objects.filter(id__in=held):
                leases.release(lease)
            remove_live_runs(chunk)
        return len(chunk) == count

    remove_versions(forgetting.versions)
    in_steps(step, goes_on=row.exists)

    def needs_an_epoch() -> bool:
        """The arrays hold hashes of the scenarios, classes and meta of removed runs, of earlier ones too."""
        return Removal.objects.exists() and (forgetting.scrubs or deletion.many_are_removed())

    with NextEpoch() as epoch:
        if needs_an_epoch():
            epoch.prepare()
        with writing():
            if forgetting.scrubs:
                forget_forms()
            if not row.update(stage=Stage.FILE, spans=[], versions=[]):
                return
            if begins := needs_an_epoch():
                epoch.begin()
            note_change()
    if begins:
        drop_earlier_files()


def _rewrite() -> None:
    try:
        purge_index()
        space.rewrite(apps.get_app_config("runs").get_models())
    except OperationalError as fault:
        needs = "It needs as much free room as the store takes, both beside it and in the folder for temporary files."
        raise Unavailable(f"{OUT_OF_SIGHT} The store could not be rewritten: {fault}. {needs} Forget again.") from fault


def _remove_alerts() -> None:
    if orphaned := orphaned_alerts():
        with writing():
            Alert.objects.filter(id__in=orphaned).delete()
            note_change()
