"""A judge's pass rate on one program's runs, corrected by a review gauge's labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.judges import KINDS, REVIEW
from gauges.core.stats.correction import Correction, Verdict
from gauges.core.stats.intervals import Interval
from gauges.core.stats.sample import Ints, Mask, Sample, is_binary
from gauges.core.wording import counted
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge
from runs.models import Evaluation, ProgramVersion
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.passing import passes
from runs.results.picks import Picks
from runs.results.queue_labels import chosen_by_queue
from runs.results.scopes import RunScope, gauge_scope, rows_in
from runs.results.tilt import runs_by_day, tilt_of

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
    labelled = LabelledRuns(snapshot, judge, review, Picks(snapshot))
    programs = labelled.by_program(scope, evaluation)
    if len(programs) == 1:
        return labelled.correct(*programs.popitem(), threshold)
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
        labelled = LabelledRuns(snapshot, judge, review, Picks(snapshot))
        for live in (True, False) if scope.live is None else (scope.live,):
            programs = labelled.by_program(replace(scope, live=live), None)
            found += [labelled.correct(program, rows, None) for program, rows in programs.items()]
    return found


class LabelledRuns:
    def __init__(self, snapshot: Snapshot, judge: Gauge, review: Gauge, picks: Picks) -> None:
        self.snapshot, self.judge, self.review, self.picks = snapshot, judge, review, picks

    def by_program(self, scope: RunScope, evaluation: Evaluation | None) -> dict[str, Ints]:
        """The runs of each program that has a label on a run which the judge has seen."""
        snapshot = self.snapshot
        if not len(snapshot.observations(self.review.version)):
            return {}
        rows = rows_in(snapshot, gauge_scope(self.review, gauge_scope(self.judge, scope)))
        if evaluation:
            rows = rows[np.isin(rows, Frame(evaluation, snapshot).rows)]
        of_run = snapshot.runs["program_version_id"][rows]
        both = (snapshot.judged(self.judge.version) & snapshot.judged(self.review.version))[rows]
        labelled = ProgramVersion.objects.filter(id__in=np.unique(of_run[both]).astype(int).tolist())
        versions: dict[str, list[int]] = {}
        own = ProgramVersion.objects.filter(program__in=labelled.values("program")).order_by("program__name")
        for id, name in own.values_list("id", "program__name"):
            versions.setdefault(name, []).append(id)
        return {name: rows[np.isin(of_run, ids)] for name, ids in versions.items()}

    def among(self, rows: Ints) -> int:
        """How many have a label, whether it counts or not."""
        return int(np.count_nonzero(self.snapshot.judged(self.review.version).take(rows)))

    def rate(self, program: str, rows: Ints) -> CorrectedRate | None:
        return self.correct(program, rows, None).rate if self.among(rows) else None

    def correct(self, program: str, rows: Ints, threshold: float | None) -> Corrected:
        gauges = (self.judge, self.review)
        stamps = [(self.snapshot.stamp(each.version), self.picks.count(each.version), each.spec) for each in gauges]
        key = ("corrected", *stamps, threshold, hash(rows.tobytes()))
        return self.snapshot.remember(key, lambda: self._correct(program, rows, threshold))

    def _correct(self, program: str, traffic: Ints, threshold: float | None) -> Corrected:
        snapshot, judge, review = self.snapshot, self.judge, self.review
        seen = traffic[snapshot.judged(judge.version)[traffic] & ~self.picks.apart(judge.version, traffic)]
        whole = snapshot.sample(judge.version, seen, seen)
        rows, verdicts = seen[whole.having(Status.SCORED)], whole.where(whole.having(Status.SCORED))
        given = snapshot.judged(review.version)
        chosen = given[rows]
        if chosen.any():
            chosen = chosen_by_queue(snapshot, self.picks, judge, review.version, rows)
        labels = snapshot.sample(review.version, rows[chosen], rows[chosen])
        counts, approved = np.zeros((2, len(rows)), bool)
        counts[chosen], approved[chosen] = labels.having(Status.SCORED), labels.ok == 1
        left_out = list(_left_out(int(given[traffic].sum()), given[rows], chosen, counts))
        provenance = "live" if whole.live.all() else None if whole.live.any() else "regen"
        if not counts.any():
            lack = f"No label of {review.name} on {program} counts towards a corrected rate. Give some in Review."
            return Corrected(judge.name, review.name, None, " ".join([lack, *left_out]), program, provenance)
        crashed = int((whole.having(Status.PROGRAM_ERROR) & whole.scored).sum())
        passed = passes(judge, verdicts, threshold)[0]
        found = Correction.of(passed, counts, approved, crashed, int(whole.unscored.sum()))
        notes = [*_cautions(found, snapshot.ids_of(rows), counts), *left_out]
        if provenance is None:
            notes.append("It mixes live and regen runs, so it judges no bar. Keep to one provenance or evaluation.")
        elif provenance == "live":
            started, values = snapshot.runs["started"], passed.astype(np.float64)
            notes += filter(
                None, [tilt_of(runs_by_day(started[traffic]), started[rows], values, "the judge's pass rate")]
            )
        answers = labels.where(counts[chosen])
        bar = _bar_on_passes(judge, verdicts, passed) or _bar_on_passes(review, answers, answers.ok == 1)
        rate = CorrectedRate(
            mean=found.mean,
            interval=found.interval(),
            labels=int(counts.sum()),
            judge=judge.name,
            review=review.name,
            program=program,
            provenance=provenance,
            runs=found.runs,
            judge_rate=found.passes.runs / found.runs,
            program_errors=int(whole.having(Status.PROGRAM_ERROR).sum()),
            judge_errors=int(whole.having(Status.JUDGE_ERROR).sum()),
            bar=_judge_bar(found, bar, int((~given & ~snapshot.expired)[rows].sum())) if bar and provenance else None,
            notes=notes,
        )
        return Corrected(judge.name, review.name, rate)


def _bar_on_passes(gauge: Gauge, sample: Sample, passed: Mask) -> Bar | None:
    """A label says pass or fail, and so nothing of a percentile, or of the mean of graded scores."""
    if (bar := gauge.spec.bar) is None:
        return None
    if bar.statistic != "mean":
        return bar if bar.statistic == "P" else None
    good = sample.score == (bar.side == "at least")
    return bar if is_binary(sample.score).all() and (good == passed).all() else None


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


def _cautions(found: Correction, ids: Ints, counts: Mask) -> Iterator[str]:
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
    for when, beyond in (("before", ids < ids[counts].min()), ("after", ids > ids[counts].max())):
        if (share := float(beyond.mean())) >= BEYOND_SHARE and (1 - share) ** counts.sum() < BY_CHANCE:
            yield f"{share:.0%} of these runs came {when} all the labelled ones. The judge may err differently there."


def _left_out(total: int, given: Mask, chosen: Mask, counts: Mask) -> Iterator[str]:
    reasons = {
        "on runs that Review's order has not come to among these": int((given & ~chosen).sum()),
        "on runs that the judge has not scored, or that were picked for it": total - int(given.sum()),
        "with no answer": int((chosen & ~counts).sum()),
    }
    if parts := [f"{counted(count, 'label')} {why}" for why, count in reasons.items() if count]:
        yield f"Not counted: {'; '.join(parts)}."
