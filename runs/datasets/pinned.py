"""The dataset `pinned`, which has a case for each pinned run."""

from collections.abc import Mapping

from django.db.models import QuerySet

from gauges.core.case import CaseData
from gauges.core.jsontext import JSON
from gauges.core.record import CASE_ROOTS
from gauges.database import requires_writing
from gauges.models import Owner
from runs.datasets.importing import import_cases
from runs.models import Dataset, Pin, Run
from runs.models.datasets import PINNED


def all_pins(*, with_retired: bool = False) -> QuerySet[Pin]:
    pins = Pin.with_retired if with_retired else Pin.objects
    return pins.select_related("run__program_version__program").defer("run__output", "run__log").order_by("id")


def case_part(value: JSON) -> JSON:
    return {} if value is None else value


def pinned_case(pinned: Pin) -> CaseData:
    given = pinned.run.given | pinned.corrections
    parts = (case_part(given[root]) for root in CASE_ROOTS)
    return CaseData(pinned.name, pinned.run.program_version.program.name, *parts)


@requires_writing
def retire(pinned: Pin) -> None:
    Pin.objects.filter(pk=pinned.pk).update(retired=True)


@requires_writing
def supersede(pinned: Pin, *, name: str, run: Run, corrections: Mapping[str, JSON]) -> Pin:
    retire(pinned)
    return Pin.objects.create(name=name, run=run, corrections=dict(corrections))


@requires_writing
def store_pinned_cases() -> None:
    """Make the dataset's current version that of the pins as they are. Without any, it is archived."""
    imported = import_cases(map(pinned_case, all_pins()), name=PINNED, origin="pinned runs", owner=Owner.PRODUCT)
    if not imported.version.size:
        Dataset.objects.filter(name=PINNED).update(archived=True)


@requires_writing
def move_pin(old: Run, new: Run) -> None:
    """A pin follows its run to the attempt that replaces it."""
    if pinned := old.pins.first():
        moved = supersede(pinned, name=pinned.name, run=new, corrections=pinned.corrections)
        if pinned_case(moved) != pinned_case(pinned):
            store_pinned_cases()
