"""The dataset `pinned`, which has a case for each pinned run."""

from django.db.models import QuerySet

from gauges.core.case import CaseData
from gauges.core.jsontext import JSON
from runs.models import Pin


def all_pins() -> QuerySet[Pin]:
    return Pin.objects.select_related("run__program_version__program").defer("run__output", "run__log").order_by("id")


def pinned_case(pinned: Pin) -> CaseData:
    given = pinned.run.given
    parts: list[JSON] = [{} if given[root] is None else given[root] for root in ("input", "reference", "meta")]
    return CaseData(pinned.name, pinned.run.program_version.program.name, *parts)
