"""From live to regen: pinned runs become cases, on which programs can be tried."""

from collections.abc import Sequence

from gauges.core.errors import Action, Advice, NotFound, Refused
from gauges.core.jsontext import storable
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from gauges.models import Owner
from gauges.selection import free_gauges
from runs.actions.evaluations import start_planned
from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.datasets.importing import import_cases
from runs.datasets.pinned import all_pins, pinned_case
from runs.evidence.picks import note_picks
from runs.live.ingest import queue_for_scoring
from runs.models import Evaluation, Pin, Run
from runs.models.datasets import PINNED as PINNED
from runs.results.pins import PinEntry, pin_entry
from runs.work.foreground import score_now

LONGEST_NAME = 100


def pin(run: Run, name: str) -> PinEntry:
    """The case's id is the name, and its split is the program that made the run."""
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refused(f"A pin's name is 1 to {LONGEST_NAME} printable characters.", field="name")
    if not run.live:
        raise Refused(f"Run {run.pk} is a regen run: its case is in a dataset already.", field="run")
    if not isinstance(run.given["input"], dict):
        raise Refused(f"Run {run.pk} has no object as its input, so no program could be given it.", field="run")
    with writing():
        if (taken := Pin.objects.filter(name=name).first()) and taken.run_id != run.pk:
            raise Refused(f"The name {name} is taken by run {taken.run_id}.", field="name")
        if twin := run.pins.exclude(name=name).first():
            raise Refused(f"Run {run.pk} is pinned as {twin.name}. A second case would count it twice.", field="run")
        pinned = taken or Pin.objects.create(name=name, run=run)
        import_cases(map(pinned_case, all_pins()), name=PINNED, origin="pinned runs", owner=Owner.PRODUCT)
    return pin_entry(pinned)


def suppose(
    name: str,
    *,
    program: str,
    gauges: Sequence[str] = (),
    repeats: int = 1,
    spend_cap: float | None = None,
    attended: bool = False,
) -> Evaluation:
    """Start a program on one pinned case. Read the result with `against_pins`."""
    if (pinned := Pin.objects.filter(name=storable(name)).first()) is None:
        known = ", ".join(Pin.objects.order_by("-id").values_list("name", flat=True)[:20]) or "none"
        raise NotFound(f"No run is pinned as {name}. Pinned: {known}.", field="name")
    require_sync()
    # Old and new must meet the same gauge versions, and some may be newer than the old run.
    with writing():
        note_picks([pinned.run_id], free_gauges(pinned.run.program_version.program.name))
        queue_for_scoring([pinned.run_id])
    score_now(pinned.run_id, pinned.run_id)
    request = EvaluationRequest(program, PINNED, gauges=gauges, repeats=repeats, spend_cap=spend_cap, case_ids=[name])
    return start_planned(request, plan(request, sync=False), attended=attended)


def start_settling(
    gauge: str,
    *,
    program: str,
    split: str | None = None,
    repeats: int = 1,
    spend_cap: float | None = None,
    attended: bool = False,
) -> Evaluation:
    """Start a program on all the pinned cases, or those from one program. Read the result with `settlement`."""
    require_sync()
    if find_gauge(gauge, "gauge").spec.bar is None:
        raise Refused(
            f"Gauge {gauge} has no bar to settle. Give it one, such as `expect P(ok) at least 0.9`.", field="gauge"
        )
    if not Pin.objects.exists():
        raise Refused("No run is pinned yet.", field="gauge", advice=[Advice(Action.PIN, "Pin some live runs")])
    request = EvaluationRequest(program, PINNED, split=split, gauges=[gauge], repeats=repeats, spend_cap=spend_cap)
    return start_planned(request, plan(request, sync=False), attended=attended)
