"""A judge's pass rate on one program's runs, corrected by a review gauge's labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.judges import KINDS, REVIEW
from gauges.core.stats.correction import Correction, Verdict
from gauges.core.stats.intervals import Interval
from gauges.core.wording import counted
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge
from runs.models import Evaluation, ProgramVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.labelled_runs import LabelledRuns, labelled_among
from runs.results.picks import Picks
from runs.results.scopes import RunScope, gauge_scope
from runs.results.selections import Part, parts_within

# Runs beyond all labels are pointed out once they are this share, and random labels would hardly have missed them.
BEYOND_SHARE, BY_CHANCE = 0.2, 0.01


@dataclass(frozen=True)
class CorrectedBar:
    """`more_labels` would decide it, if they fell as these did. It is null if none would, and 0 once it is decided."""

    text: str
    state: Verdict
    more_labels: int | None
    explanation: str


@dataclass(frozen=True)
class CorrectedRate:
    """The share of `runs` that the person would pass, where the judge passes `judge_rate`.

    `labels` are those that count. `runs` has the program errors, as failures, and not the judge errors.
    `provenance` is null if the runs are of both, and then so is `bar`.
    """

    mean: float
    interval: Interval
    labels: int
    judge: str
    review: str
    program: str
    provenance: str | None
    runs: int
    judge_rate: float
    program_errors: int
    judge_errors: int
    bar: CorrectedBar | None
    notes: list[str]


@dataclass(frozen=True)
class Corrected:
    """Without a `rate`, `lack` says why."""

    judge: str
    review: str
    rate: CorrectedRate | None = None
    lack: str | None = None
    program: str | None = None
    provenance: str | None = None


def corrected_rate(
    first: Gauge, second: Gauge, scope: RunScope, evaluation: Evaluation | None = None, threshold: float | None = None
) -> Corrected | None:
    """None unless one gauge has a judge and the other takes labels."""
    judge, review = (second, first) if first.version.kind == REVIEW else (first, second)
    if review.version.kind != REVIEW or judge.version.kind not in KINDS:
        return None
    snapshot = Snapshot()
    programs = _by_program(snapshot, judge, review, scope, evaluation)
    if len(programs) == 1:
        program, traffic = programs.popitem()
        return _corrected(program, LabelledRuns(snapshot, Picks(snapshot), judge, review, traffic, threshold))
    lack = f"A corrected rate needs labels on runs that {judge.name} has scored. Give some in Review."
    if programs:
        lack = f"A corrected rate is about one program. Choose one of {', '.join(programs)}."
    return Corrected(judge.name, review.name, lack=lack)


def corrected_rates(judge: Gauge, scope: RunScope) -> list[Corrected]:
    """By each review gauge, for each program with its labels, live and regen apart."""
    if judge.version.kind not in KINDS:
        return []
    snapshot, found = Snapshot(), []
    for review in active_gauges().filter(current__kind=REVIEW).order_by("name"):
        picks = Picks(snapshot)
        for live in (True, False) if scope.live is None else (scope.live,):
            for program, traffic in _by_program(snapshot, judge, review, replace(scope, live=live), None).items():
                found.append(_corrected(program, LabelledRuns(snapshot, picks, judge, review, traffic)))
    return found


def _by_program(
    snapshot: Snapshot, judge: Gauge, review: Gauge, scope: RunScope, evaluation: Evaluation | None
) -> dict[str, Sequence[Part]]:
    """The runs of each program that has a label on a run which the judge has seen."""
    if not len(snapshot.observations(review.version)):
        return {}
    scope = gauge_scope(review, gauge_scope(judge, scope))
    rows = labelled_among(parts_within(snapshot, scope, evaluation, review.version), review.version)
    rows = rows[snapshot.attempts(snapshot.observations(judge.version), rows) >= 0]
    labelled = ProgramVersion.objects.filter(id__in=np.unique(snapshot.runs["program_version_id"][rows]).tolist())
    own = ProgramVersion.objects.filter(program__in=labelled.values("program")).order_by("program__name", "id")
    versions: dict[str, list[int]] = {}
    for id, name in own.values_list("id", "program__name"):
        if scope.program_versions is None or id in scope.program_versions:
            versions.setdefault(name, []).append(id)
    scopes = {name: replace(scope, program_versions=tuple(ids)) for name, ids in versions.items()}
    return {name: parts_within(snapshot, each, evaluation) for name, each in scopes.items()}


def _corrected(program: str, runs: LabelledRuns) -> Corrected:
    judge, review, provenance, left_out = runs.judge.name, runs.review.name, runs.provenance, list(_left_out(runs))
    if not len(runs.counting):
        lack = f"No label of {review} on {program} counts towards a corrected rate. Give some in Review."
        return Corrected(judge, review, None, " ".join([lack, *left_out]), program, provenance)
    found, judged, notes = runs.correction, runs.judged, [*_cautions(runs), *left_out]
    if provenance is None:
        notes.append("It mixes live and regen runs, so it judges no bar. Keep to one provenance or evaluation.")
    elif provenance == "live" and (tilt := runs.tilt()):
        notes.append(tilt)
    rate = CorrectedRate(
        mean=found.mean,
        interval=found.interval(),
        labels=len(runs.counting),
        judge=judge,
        review=review,
        program=program,
        provenance=provenance,
        runs=found.runs,
        judge_rate=found.judge_rate,
        program_errors=judged.count(judged.examples.having(Status.PROGRAM_ERROR)),
        judge_errors=judged.count(judged.examples.having(Status.JUDGE_ERROR)),
        bar=_judge_bar(found, bar, runs.unlabelled()) if (bar := runs.bar) else None,
        notes=notes,
    )
    return Corrected(judge, review, rate)


def least_rate(bar: Bar) -> float:
    """The share of runs that must pass."""
    return bar.threshold if bar.side == "at least" else 1 - bar.threshold


def _judge_bar(found: Correction, bar: Bar, unlabelled: int) -> CorrectedBar:
    least = least_rate(bar)
    state, more = found.verdict(least), found.more_labels(least, unlabelled)
    if state != "undetermined":
        why = f"The whole interval {'clears' if state == 'established' else 'misses'} the bar."
    elif more:
        outcome = "establish" if found.mean >= least else "refute"
        why = f"About {counted(more, 'more label')} like these would {outcome} it."
    elif found.unknown and replace(found, unknown=0).more_labels(least, unlabelled) is not None:
        why = f"No more labels would decide it: the {counted(found.unknown, 'run')} with no verdict could change it."
    else:
        why = "No more labels on these runs would decide it: the rate is too near the bar for so few judged runs."
    return CorrectedBar(bar.text, state, more, why)


def _cautions(runs: LabelledRuns) -> Iterator[str]:
    found = runs.correction
    for side, verb in ((found.passes, "passed"), (found.fails, "failed")):
        if side.runs and not side.labels:
            yield (
                f"No label is on the {counted(side.runs, 'run')} that the judge {verb}. "
                "The rate takes half of them to pass, and the interval allows for none or all."
            )
    if found.crashed:
        yield f"It counts {counted(found.crashed, 'program error')} as failing."
    if found.unknown:
        yield f"It leaves out {counted(found.unknown, 'run')} with an error and no verdict."
    for when, beyond in zip(("before", "after"), runs.beyond_the_labels(), strict=True):
        if (share := beyond / found.judged) >= BEYOND_SHARE and (1 - share) ** len(runs.counting) < BY_CHANCE:
            yield f"{share:.0%} of these runs came {when} all the labelled ones. The judge may err differently there."


def _left_out(runs: LabelledRuns) -> Iterator[str]:
    reasons = {
        "on runs that Review's order has not come to among these": len(np.setdiff1d(runs.on_scored, runs.chosen)),
        "on runs that the judge has not scored, or that were picked for it": len(runs.given) - len(runs.on_scored),
        "with no answer": len(runs.chosen) - len(runs.counting),
    }
    if parts := [f"{counted(count, 'label')} {why}" for why, count in reasons.items() if count]:
        yield f"Not counted: {'; '.join(parts)}."
