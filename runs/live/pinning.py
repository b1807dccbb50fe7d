"""From live to regen: pinned runs become cases, on which programs can be tried."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet

from gauges.core.case import CaseData
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.settling import Settlement, settle
from gauges.database import storable, writing
from gauges.declaring import find_gauge
from gauges.models import Owner
from runs.comparisons.matching import may_call_model
from runs.datasets.importing import import_cases
from runs.evaluations.frame import Frame
from runs.evaluations.starting import Request, start
from runs.evidence.readings import scale_of
from runs.live.ingesting import queue_for_scoring
from runs.models import Case, Evaluation, Pin, Run
from runs.models.datasets import PINNED
from runs.work.attending import score_now

LONGEST_NAME = 100


def pin(run: Run, name: str) -> Pin:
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
        import_cases(map(_case, _pins()), name=PINNED, origin="pinned runs", owner=Owner.PRODUCT)
    return pinned


def _pins() -> QuerySet[Pin]:
    return Pin.objects.select_related("run__program_version__program").defer("run__output", "run__log").order_by("id")


def _case(pinned: Pin) -> CaseData:
    given = pinned.run.given
    parts: list[JSON] = [{} if given[root] is None else given[root] for root in ("input", "reference", "meta")]
    return CaseData(pinned.name, pinned.run.program_version.program.name, *parts)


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
    # Old and new must meet the same gauge versions, and some may be newer than the old run.
    with writing():
        queue_for_scoring([pinned.run_id])
    score_now(pinned.run_id, pinned.run_id)
    request = Request(program, PINNED, gauges=gauges, repeats=repeats, spend_cap=spend_cap, case_ids=[name])
    return start(request, attended=attended)


def against_pins(evaluation: Evaluation) -> dict[str, Difference]:
    """For an evaluation on pinned cases: each gauge, from the live runs that were pinned to the new regen runs."""
    if not (evaluation.dataset_version and evaluation.dataset_version.dataset.is_pinned):
        raise Refused(f"Evaluation {evaluation.pk} did not run on pinned cases.")
    frame = Frame(evaluation)
    # By content, since a bundle may hold another workspace's pin of the same name.
    digests = dict(Case.objects.filter(version=evaluation.dataset_version).values_list("id", "digest"))
    pinned = {fingerprint(_case(each).to_json()): each.run_id for each in _pins()}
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
    if find_gauge(gauge, "gauge").spec.bar is None:
        raise Refused(
            f"Gauge {gauge} has no bar to settle. Give it one, such as `expect P(ok) at least 0.9`.", field="gauge"
        )
    if not Pin.objects.exists():
        raise Refused("No run is pinned yet. Pin some live runs: evalsite pin RUN --as NAME", field="gauge")
    request = Request(program, PINNED, split=split, gauges=[gauge], repeats=repeats, spend_cap=spend_cap)
    return start(request, attended=attended)


def settlement(evaluation: Evaluation, gauge: str) -> Settlement:
    frame = Frame(evaluation)
    spec = frame.gauge(gauge).spec
    if spec.bar is None:
        raise Refused(f"Gauge {gauge} had no bar in evaluation {evaluation.pk}.", field="gauge")
    return settle(frame.sample(gauge), spec.bar, **scale_of(spec))
