"""Whose failure a stuck group is, told from its rows and from probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, TypeAlias

from gauges.core.audit.probes import empty_like, make_probes, same
from gauges.core.audit.target import Target
from gauges.core.audit.trial import Trial, score_text, try_output
from gauges.core.decision import TOLERANCE
from gauges.core.judges.contract import JudgeFunction
from gauges.core.record import Record

Rows: TypeAlias = Sequence[tuple[Record, float]]


@dataclass(frozen=True)
class Stuck:
    """`score` is the group's mean."""

    blame: Literal["program", "metric"]
    score: float
    text: str


async def explain_stuck(rows: Rows, target: Target, judge: JudgeFunction) -> Stuck | None:
    """None if the group is neither's failure. The judge is called only once the rows leave that open."""
    if not rows or any(record.status != "completed" or target.reference_of(record) is None for record, _ in rows):
        return None
    scores = [score for _, score in rows]
    if target.maximum is not None and not all(target.beats(target.maximum, score) for score in scores):
        return None
    correct = [same(target.answer_of(record), target.reference_of(record)) for record, _ in rows]
    if all(correct):
        return await _blame_metric(rows, target, judge)
    if any(correct):
        return None
    unedited = all(
        (source := target.source_of(record)) is not None and same(target.answer_of(record), source)
        for record, _ in rows
    )
    if unedited or max(scores) - min(scores) <= TOLERANCE:
        return await _blame_program(rows, target, judge, unedited=unedited)
    return None


async def _blame_metric(rows: Rows, target: Target, judge: JudgeFunction) -> Stuck | None:
    causes = set()
    for record, _ in rows:
        trial = await try_output(record, target.reference_of(record), target, judge)
        if not (isinstance(trial, Trial) and await _falls_short(trial, record, target, judge)):
            return None
        causes.add(trial.cause)
    scores = [score for _, score in rows]
    text = f"Every output equals its reference, yet scores {score_text(scores)}"
    if len(causes) == 1 and (cause := causes.pop()):
        text += f", because {cause}"
    return Stuck("metric", fmean(scores), f"{text}: no correct answer could score better.")


async def _falls_short(reference: Trial, record: Record, target: Target, judge: JudgeFunction) -> bool:
    if target.maximum is not None:
        return target.beats(target.maximum, reference.score)
    if reference.rejected:
        return True
    # With no known maximum, only a worse output that scores better shows that points were withheld.
    padded = make_probes(None, reference.output).get("padded")
    trial = None if padded is None else await try_output(record, padded, target, judge)
    return isinstance(trial, Trial) and target.beats(trial.score, reference.score)


async def _blame_program(rows: Rows, target: Target, judge: JudgeFunction, *, unedited: bool) -> Stuck | None:
    possible = []
    for record, score in rows:
        source, reference = target.source_of(record), target.reference_of(record)
        if not unedited:
            floor = await try_output(record, empty_like(reference) if source is None else source, target, judge)
            if not isinstance(floor, Trial) or target.beats(score, floor.score):
                return None
        best = await try_output(record, reference, target, judge)
        if not (isinstance(best, Trial) and target.beats(best.score, score)):
            return None
        possible.append(best.score)
    scores = [score for _, score in rows]
    if unedited:
        text = f"The program left every source unedited, and {score_text(scores)} is what doing nothing earns"
    else:
        text = f"Every output scores {score_text(scores)}, no better than doing nothing"
    return Stuck("program", fmean(scores), f"{text}; the references would score {score_text(possible)}.")
