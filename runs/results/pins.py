"""Pinned runs, and what an evaluation on them shows."""

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import fingerprint
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.settling import Settlement, settle
from runs.comparisons.matching import may_call_model
from runs.datasets.pinned import all_pins, pinned_case
from runs.models import Case, Evaluation
from runs.results.arrays.frame import Frame
from runs.results.readings import scale_of


def against_pins(evaluation: Evaluation) -> dict[str, Difference]:
    """For an evaluation on pinned cases: each gauge, from the live runs that were pinned to the new regen runs."""
    if not (evaluation.dataset_version and evaluation.dataset_version.dataset.is_pinned):
        raise Refused(f"Evaluation {evaluation.pk} did not run on pinned cases.")
    frame = Frame(evaluation)
    # By content, since a bundle may hold another workspace's pin of the same name.
    digests = dict(Case.objects.filter(version=evaluation.dataset_version).values_list("id", "digest"))
    pinned = {fingerprint(pinned_case(each).to_json()): each.run_id for each in all_pins()}
    rows = frame.snapshot.rows_of(np.array([pinned.get(digests[id], 0) for id in frame.case_ids.tolist()], np.int64))
    return {
        name: compare(
            frame.snapshot.sample(use.version, rows, np.arange(len(rows))),
            frame.sample(name),
            lower_is_better=use.spec.lower_is_better,
            candidate_uses_model=may_call_model(evaluation),
            pass_rates=scale_of(use.spec)["pass_rates"],
        )
        for name, use in frame.gauges.items()
        if use.version.kind != "labels"
    }


def settlement(evaluation: Evaluation, gauge: str) -> Settlement:
    frame = Frame(evaluation)
    spec = frame.gauge(gauge).spec
    if spec.bar is None:
        raise Refused(f"Gauge {gauge} had no bar in evaluation {evaluation.pk}.", field="gauge")
    return settle(frame.sample(gauge), spec.bar, **scale_of(spec))
