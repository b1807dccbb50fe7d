"""Removing live runs: one transaction takes them out of sight, and then their rows go in steps."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from gauges import space
from gauges.core.errors import Refused
from gauges.core.jsontext import canonical, fingerprint
from gauges.database import in_chunks, listed, remove, requires_writing, writing
from runs.datasets.pinned import all_pins, pinned_case, store_pinned_cases
from runs.evidence import deletion
from runs.evidence.closed_traces import close_traces
from runs.evidence.hiding import Spans, ids_in, joined, note_change, spans_of, within
from runs.evidence.try_results import remove_cases, remove_copies
from runs.models import (
    Case,
    DatasetVersion,
    Evaluation,
    Forgetting,
    Pin,
    Playground,
    PlaygroundCase,
    Run,
    Slot,
)
from runs.models.datasets import PINNED
from runs.models.evaluations import Submission

REASON_GONE = "Its reason was removed together with some of its runs, which it may have quoted."


@dataclass(frozen=True)
class PinTrail:
    """The ids of some pins, of the versions of `pinned` that hold their cases, and of the evaluations on those."""

    pins: tuple[int, ...] = ()
    versions: tuple[int, ...] = ()
    evaluations: tuple[int, ...] = ()


@dataclass(frozen=True)
class Doomed:
    """`spans` has every attempt of the runs up to the id `last`. `traces` have made no run."""

    spans: Spans
    last: int
    traces: Collection[str] = ()
    trail: PinTrail = PinTrail()


class Changed(Refused):
    def __init__(self) -> None:
        super().__init__("These runs or their pins have changed since they were counted, so none was forgotten.")


def pin_trail(spans: Spans) -> PinTrail:
    """Retired pins too, since earlier versions keep their cases. A case that another run gave as well is that one's."""
    runs = ids_in(Pin.with_retired.all(), "run_id")
    if not (pinned := set(runs[within(spans, runs)].tolist())):
        return PinTrail()
    pins = list(all_pins(with_retired=True))
    own = [pin for pin in pins if pin.run_id in pinned]
    inputs = {(pin.name, canonical(pinned_case(pin).input)) for pin in own}
    others = {fingerprint(pinned_case(pin).to_json()) for pin in pins if pin.run_id not in pinned}
    versions = set()
    for names in in_chunks({pin.name for pin in own}):
        cases = Case.objects.filter(version__dataset__name=PINNED, key__in=names)
        for version, name, input, digest in cases.values_list("version", "key", "input", "digest"):
            if digest not in others and (name, canonical(input)) in inputs:
                versions.add(version)
    evaluations = Evaluation.objects.filter(dataset_version__in=versions).order_by("id").values_list("id", flat=True)
    return PinTrail(tuple(pin.pk for pin in own), tuple(sorted(versions)), tuple(evaluations))


@requires_writing
def withdraw(doomed: Doomed, *, scrubs: bool) -> None:
    """From now on no reading counts these runs. Raises Refused, and changes nothing, if work is using them."""
    spans = _as_of_now(doomed)
    if (trail := pin_trail(spans)) != doomed.trail:
        raise Changed
    deletion.require_unjudged(spans)
    for evaluation in Evaluation.objects.filter(id__in=trail.evaluations):
        _require_idle(evaluation)
    close_traces(doomed.traces)
    if Pin.objects.filter(id__in=trail.pins).update(retired=True):
        store_pinned_cases()
    Forgetting.objects.create(scrubs=scrubs, spans=[list(span) for span in spans], versions=list(trail.versions))
    note_change()


def _as_of_now(doomed: Doomed) -> Spans:
    """With the runs and attempts that spans have made since the count."""
    traces, more = set(doomed.traces), set()
    newer = Run.objects.filter(live=True, id__gt=doomed.last).order_by("id")
    found = list(newer.values_list("id", "replaces", "external_id"))
    for id, earlier, _ in found:
        if earlier and (earlier in more or any(first <= earlier <= last for first, last in doomed.spans)):
            more.add(id)
    for id, earlier, trace in reversed(found):
        if trace in traces or id in more:
            more.update(filter(None, (id, earlier)))
    return joined([*doomed.spans, *spans_of(more)])


def _require_idle(evaluation: Evaluation) -> None:
    if evaluation.is_open or evaluation.leases.exists():
        raise Refused(f"Evaluation {evaluation.pk} is at work on these pins. Cancel it first.")


def remove_versions(version_ids: list[int]) -> None:
    """With the evaluations on them. A playground on one keeps its drafts."""
    if not version_ids:
        return
    # A rescore is newer than its source.
    on_them = Evaluation.with_partial.filter(dataset_version__in=version_ids).order_by("-id")
    for id in list(on_them.values_list("id", flat=True)):
        deletion.discard(on_them.filter(pk=id), _require_idle)
    deletion.finish_deletions(silent_for=timedelta(0))
    with writing():
        cases = Case.objects.filter(version__in=version_ids)
        if on_them.exists() or Slot.objects.filter(case__in=cases).exists():
            raise Refused("Work has begun on a version of the pins that is to go. Cancel it first.")
        remove_cases(PlaygroundCase.objects.filter(case__in=cases))
        Playground.objects.filter(dataset_version__in=version_ids).update(dataset_version=None)
        DatasetVersion.objects.filter(id__in=version_ids).delete()


@requires_writing
def remove_live_runs(run_ids: list[int]) -> None:
    """With all that refers to them, or was copied from them. It may be done twice."""
    if not run_ids:
        return
    runs = Run.objects.filter(id__in=listed(run_ids))
    # A judge's warning and a provider's refusal may quote a run.
    scorings = Evaluation.objects.filter(id__in=Slot.objects.filter(run__in=listed(run_ids)).values("evaluation"))
    scorings.exclude(warnings=[]).update(warnings=[])
    scorings.exclude(reason="").update(reason=REASON_GONE)
    close_traces([id for id in runs.values_list("external_id", flat=True) if id])
    remove_copies(run_ids)
    remove(Pin.with_retired.filter(run__in=listed(run_ids)))
    deletion.remove_runs(run_ids)
    space.shrink(deletion.PAGES_PER_STEP)


@requires_writing
def forget_forms() -> None:
    """The address that a form led to may name a value that runs were chosen by."""
    Submission.objects.filter(answer__contains="?").delete()
