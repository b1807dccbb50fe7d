"""Pinned runs, and what an evaluation on them shows."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import fingerprint
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.settling import Settlement, settle
from runs.datasets.pinned import all_pins, pinned_case
from runs.models import Case, Pin, Run
from runs.results.evaluation_results import EvaluationResults
from runs.results.lists import Listing
from runs.results.readings import scale_of


@dataclass(frozen=True)
class PinEntry:
    name: str
    run: int
    created_at: datetime


def pin_entry(pin: Pin) -> PinEntry:
    return PinEntry(pin.name, pin.run_id, pin.created_at)


def pin_of(run: Run) -> PinEntry | None:
    return next(map(pin_entry, run.pins.all()), None)


def list_pins() -> Listing[PinEntry]:
    """Newest first."""
    return Listing(Pin.objects.order_by("-id")).map(pin_entry)


def against_pins(results: EvaluationResults) -> dict[str, Difference]:
    """For an evaluation on pinned cases: each gauge, from the live runs that were pinned to the new regen runs."""
    evaluation, frame = results.evaluation, results.frame
    if not evaluation.is_on_pins:
        raise Refused(f"Evaluation {evaluation.pk} did not run on pinned cases.")
    # By content, since a bundle may hold another workspace's pin of the same name.
    digests = dict(Case.objects.filter(version=evaluation.dataset_version).values_list("id", "digest"))
    pinned = {fingerprint(pinned_case(each).to_json()): each.run_id for each in all_pins()}
    rows = frame.snapshot.rows_of(np.array([pinned.get(digests[id], 0) for id in frame.case_ids.tolist()], np.int64))
    return {
        name: compare(
            frame.snapshot.sample(use.version, rows, np.arange(len(rows))),
            frame.sample(name),
            lower_is_better=use.spec.lower_is_better,
            candidate_uses_model=evaluation.may_call_model,
            pass_rates=scale_of(use.spec)["pass_rates"],
        )
        for name, use in frame.gauges.items()
        if use.version.kind != "labels"
    }


def settlement(results: EvaluationResults, gauge: str) -> Settlement:
    spec = results.spec(gauge)
    if spec.bar is None:
        raise Refused(f"Gauge {gauge} had no bar in evaluation {results.evaluation.pk}.", field="gauge")
    return settle(results.frame.sample(gauge), spec.bar, **scale_of(spec))
