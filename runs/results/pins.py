"""Pinned runs."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count

from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, storable
from runs.datasets.pinned import all_pins, pinned_case
from runs.evidence.attempts import attempt_ids
from runs.models import Evaluation, Pin, Run
from runs.models.datasets import PINNED
from runs.results.lists import Listing

PROGRAM = "run__program_version__program__name"


@dataclass(frozen=True)
class PinEntry:
    """`program` made the run. `corrected` says which of `input` and `reference` differ from the run's."""

    name: str
    run: int
    created_at: datetime
    program: str
    input: JSON
    reference: JSON
    corrected: list[str]


def pin_entry(pin: Pin) -> PinEntry:
    case = pinned_case(pin)
    return PinEntry(
        pin.name, pin.run_id, pin.created_at, case.split or "", case.input, case.reference, sorted(pin.corrections)
    )


def find_pin(name: str) -> Pin:
    if found := all_pins().filter(name=storable(name)).first():
        return found
    known = ", ".join(Pin.objects.order_by("-id").values_list("name", flat=True)[:20]) or "none"
    raise NotFound(f"No run is pinned as {name}. Pinned: {known}.", field="name")


def pin_of(run: Run) -> PinEntry | None:
    """Whichever attempt of the run it was made on."""
    return next(map(pin_entry, all_pins().filter(run__in=attempt_ids(run))), None) if run.live else None


def list_pins() -> Listing[PinEntry]:
    """The last to be made or changed first."""
    return Listing(all_pins().order_by("-id")).map(pin_entry)


def pin_counts() -> dict[str, int]:
    """How many runs of each program are pinned, by its name."""
    return dict(Pin.objects.values_list(PROGRAM).annotate(Count("id")).order_by(PROGRAM))


def pinned_peers(program: str) -> list[str]:
    """The programs with pins that do this one's task: both have been evaluated on one dataset."""
    name, dataset = "program_version__program__name", "dataset_version__dataset"
    evaluations = Evaluation.objects.exclude(dataset_version__dataset__name=PINNED)
    tasks = evaluations.filter(**{name: storable(program)}).values(dataset)
    peers = set(evaluations.filter(**{f"{dataset}__in": tasks}).values_list(name, flat=True))
    return [each for each in pin_counts() if each in peers]
