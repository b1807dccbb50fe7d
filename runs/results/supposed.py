"""What an evaluation on pinned cases shows: old against new, and whether a bar is settled."""

from dataclasses import dataclass

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges import STD
from gauges.core.stats.comparison import Difference
from gauges.core.stats.settling import Settlement, settle
from gauges.models import GaugeVersion
from runs.datasets.pinned import all_pins, pinned_case
from runs.models import Case, Pin, Run
from runs.results.evaluation_results import EvaluationResults
from runs.results.lists import Listing
from runs.results.pairs import compare_on
from runs.results.readings import scale_of


@dataclass(frozen=True)
class RunOutput:
    run: int
    output: JSON
    error: str | None


@dataclass(frozen=True)
class OldAndNew:
    """`old` is the live run, null if it was pinned in another workspace. `new` is the first repeat, once it has run.

    `corrected` names the parts of the case that the live run did not have.
    """

    name: str
    input: JSON
    reference: JSON
    corrected: list[str]
    old: RunOutput | None
    new: RunOutput | None


def against_pins(results: EvaluationResults) -> dict[str, Difference]:
    """Each gauge, from the live runs that were pinned to the new regen runs."""
    frame, pins = results.frame, _pins(results)
    differences = {}
    for name, use in frame.gauges.items():
        if use.version.kind != "labels":
            ids = [pin.run_id if pin and _still_counts(use.version, pin) else 0 for pin in pins]
            rows = frame.snapshot.rows_of(np.array(ids, np.int64))
            old = frame.snapshot.sample(use.version, rows, np.arange(len(rows)))
            differences[name] = compare_on(
                use.spec, old, frame.sample(name), candidate_uses_model=results.evaluation.may_call_model
            )
    return differences


def old_and_new(results: EvaluationResults) -> Listing[OldAndNew]:
    """In the order of the dataset."""
    frame, pins = results.frame, _pins(results)
    case_ids, new_ids = frame.case_ids.tolist(), frame.run_ids[frame.repeat == 1].tolist()
    old_ids = [pin.run_id if pin else 0 for pin in pins]

    def load(places: list[int]) -> list[OldAndNew]:
        cases = Case.objects.in_bulk([case_ids[at] for at in places])
        runs = Run.objects.filter(id__in=[ids[at] for at in places for ids in (old_ids, new_ids)])
        outputs = {
            id: RunOutput(id, output, error or None) for id, output, error in runs.values_list("id", "output", "error")
        }
        found = []
        for at in places:
            case, corrected = cases[case_ids[at]], sorted(pin.corrections) if (pin := pins[at]) else []
            sides = outputs.get(old_ids[at]), outputs.get(new_ids[at])
            found.append(OldAndNew(case.key, case.input, case.reference, corrected, *sides))
        return found

    return Listing(np.arange(len(pins)), load)


def settlement(results: EvaluationResults, gauge: str) -> Settlement:
    spec = results.spec(gauge)
    if spec.bar is None:
        raise Refused(f"Gauge {gauge} had no bar in evaluation {results.evaluation.pk}.", field="gauge")
    return settle(results.frame.sample(gauge), spec.bar, **scale_of(spec))


def _pins(results: EvaluationResults) -> list[Pin | None]:
    """Each case's pin as it was when the runs were made."""
    evaluation = results.evaluation
    if not evaluation.is_on_pins:
        raise Refused(f"Evaluation {evaluation.pk} did not run on pinned cases.")
    made = (evaluation.rescore_of or evaluation).created_at
    # By content, since a bundle may hold another workspace's pin of the same name.
    pins: dict[str, Pin] = {}
    for pin in all_pins(with_retired=True):
        if (digest := fingerprint(pinned_case(pin).to_json())) not in pins or pin.created_at <= made:
            pins[digest] = pin
    digests = dict(Case.objects.filter(version=evaluation.dataset_version).values_list("id", "digest"))
    return [pins.get(digests[id]) for id in results.frame.case_ids.tolist()]


def _still_counts(version: GaugeVersion, pin: Pin) -> bool:
    """Whether the live run's score is about the corrected case too. A script may read any part of the record."""
    if "input" in pin.corrections:
        return False
    if "reference" not in pin.corrections or version.kind == STD:
        return True
    roots = {path.partition(".")[0] for path in version.paths}
    return bool(roots) and not roots & {"reference", "record"} and not version.spec.inputs
