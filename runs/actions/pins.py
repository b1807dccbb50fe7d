"""From live to regen: pinned runs become cases, on which programs can be tried."""

from collections.abc import Mapping, Sequence

from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import JSON, canonical
from gauges.core.wording import counted
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.evaluations import start_planned
from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.datasets.gauge_fit import live_gauges
from runs.datasets.pinned import case_part, retire, store_pinned_cases, supersede
from runs.evidence.attempts import latest_attempt
from runs.evidence.expiry import require_content
from runs.evidence.picks import note_picks
from runs.live.ingest import queue_for_scoring
from runs.models import Evaluation, Pin, Run
from runs.models.datasets import PINNED as PINNED
from runs.programs.versions import find_program
from runs.results.pins import PinEntry, find_pin, pin_counts, pin_entry, pin_of, pinned_peers
from runs.work.foreground import score_now

LONGEST_NAME = 100


def pin(run: Run, name: str, parts: Mapping[str, JSON] | None = None) -> PinEntry:
    """The case's id is the name, and its split is the program that made the run. `parts` are as in `correct_pin`."""
    if not run.live:
        raise Refused(f"Run {run.pk} is a regen run: its case is in a dataset already.", field="run")
    with writing():
        require_content(run := latest_attempt(run))
        twin = pin_of(run)
        name = _free_name(name, twin)
        if twin and twin.name != name:
            raise Refused(f"Run {run.pk} is pinned as {twin.name}. A second case would count it twice.", field="run")
        if twin:
            return correct_pin(name, parts=parts)
        pinned = Pin.objects.create(name=name, run=run, corrections=_corrections(run, parts or {}))
        store_pinned_cases()
    return pin_entry(pinned)


def correct_pin(name: str, *, new_name: str | None = None, parts: Mapping[str, JSON] | None = None) -> PinEntry:
    """`parts` may give the case another "input" or "reference". The live run keeps its own."""
    with writing():
        pinned = find_pin(name)
        name = pinned.name if new_name is None else _free_name(new_name, pin_entry(pinned))
        corrections = _corrections(pinned.run, pinned.corrections | dict(parts or {}))
        if name != pinned.name or canonical(corrections) != canonical(pinned.corrections):
            pinned = supersede(pinned, name=name, run=pinned.run, corrections=corrections)
        store_pinned_cases()
    return pin_entry(pinned)


def unpin(name: str) -> PinEntry:
    """Its run is kept, and so are the dataset's earlier versions and the evaluations on them."""
    with writing():
        retire(pinned := find_pin(name))
        store_pinned_cases()
    return pin_entry(pinned)


def _free_name(name: str, own: PinEntry | None) -> str:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refused(f"A pin's name is 1 to {LONGEST_NAME} printable characters.", field="name")
    if (taken := Pin.objects.filter(name=name).first()) and not (own and own.name == name):
        raise Refused(f"The name {name} is taken by run {taken.run_id}.", field="name")
    return name


def _corrections(run: Run, parts: Mapping[str, JSON]) -> dict[str, JSON]:
    """Those of the parts that differ from the run's own."""
    own = run.record()
    if parts.get("input", own.input) is None:
        if "input" in parts:
            raise Refused("A pin needs an input to give to a program.", field="input")
        raise Refused(f"Run {run.pk} has no input, so no program could be given it.", field="run")
    stated = {root: case_part(value) for root, value in parts.items()}
    return {
        root: value for root, value in stated.items() if canonical(value) != canonical(case_part(getattr(own, root)))
    }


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
    pinned = find_pin(name)
    require_sync()
    # Old and new must meet the same gauge versions, and some may be newer than the old run.
    with writing():
        note_picks([pinned.run_id], live_gauges(pinned.run.program_version.program.name))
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
    """Start a program on its own pins, or on those of the program `split`. Read the result with `settlement`."""
    require_sync()
    if find_gauge(gauge, "gauge").spec.bar is None:
        raise Refused(
            f"Gauge {gauge} has no bar to settle. Give it one, such as `expect P(ok) at least 0.9`.", field="gauge"
        )
    split = _whose_pins(find_program(program).name, split)
    request = EvaluationRequest(program, PINNED, split=split, gauges=[gauge], repeats=repeats, spend_cap=spend_cap)
    return start_planned(request, plan(request, sync=False), attended=attended)


def _whose_pins(program: str, chosen: str | None) -> str:
    """A program that is not in use yet has no pins. It takes those of the one other that does its task."""
    if not (counts := pin_counts()):
        raise Refused("No run is pinned yet.", field="gauge", advice=[Advice(Action.PIN, "Pin some live runs")])
    if (wanted := chosen or program) in counts:
        return wanted
    if not chosen and len(peers := pinned_peers(program)) == 1:
        return peers[0]
    held = ", ".join(f"{name} has {counted(count, 'pin')}" for name, count in counts.items())
    choice = "To settle on another program's pins, choose that program as the split."
    raise Refused(f"No run of {wanted} is pinned: {held}. {choice}", field="split")
