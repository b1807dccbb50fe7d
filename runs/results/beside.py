"""Two runs side by side, and the first tool call at which they part."""

from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Literal

from gauges.core.jsontext import JSON
from gauges.core.metrics.calls import ABSENT, Call, made_calls
from gauges.core.record import Record
from gauges.core.steps import Step, tool_calls
from runs.models import Evaluation, Observation, Run
from runs.results.runs import latest_observations

MOST_ARGUMENTS = 20


@dataclass(frozen=True)
class DifferingArgument:
    """`path` is dotted, and empty for the arguments as a whole. `only` names the one run that has it."""

    path: str
    first: JSON
    second: JSON
    only: Literal["first", "second"] | None


@dataclass(frozen=True)
class Parting:
    """`call` counts from 1. The runs call another `tool`, or the same with other `arguments`, or get an `error` on one
    side alone, or one has `ended` its calls.
    """

    call: int
    reason: Literal["tool", "arguments", "error", "ended"]
    arguments: list[DifferingArgument]


@dataclass(frozen=True)
class RunCalls:
    id: int
    calls: list[Step]


@dataclass(frozen=True)
class RunPair:
    """`parting` is null if they make the same calls. Results may differ without that, since they hold ids and times."""

    first: RunCalls
    second: RunCalls
    parting: Parting | None


@dataclass(frozen=True)
class RunSide:
    """`repeat` and `verdicts` are those of the evaluation, if it holds the run."""

    run: Run
    record: Record
    calls: list[Step]
    evaluation: Evaluation | None
    repeat: int | None
    verdicts: list[tuple[str, Observation]]


def runs_beside(first: Run, second: Run) -> RunPair:
    one, other = (RunCalls(run.pk, tool_calls(run.record().steps)) for run in (first, second))
    calls = zip_longest(*(made_calls(side.calls, settled=True) or [] for side in (one, other)))
    partings = (_parting(number, *both) for number, both in enumerate(calls, 1))
    return RunPair(one, other, next(filter(None, partings), None))


def run_side(run: Run, evaluation: Evaluation | None, pair: RunPair) -> RunSide:
    slot = evaluation.slots.filter(run=run).first() if evaluation else None
    holder = evaluation if slot else None
    versions = list(holder.gauges.values_list("version", flat=True)) if holder else None
    verdicts = latest_observations([run.pk], versions)[run.pk]
    calls = (pair.first if pair.first.id == run.pk else pair.second).calls
    repeat = slot.repeat if slot and holder and holder.repeats > 1 else None
    return RunSide(run, run.record(steps=False), calls, holder, repeat, sorted(verdicts.items()))


def _parting(number: int, one: Call | None, other: Call | None) -> Parting | None:
    if not (one and other):
        return Parting(number, "ended", [])
    if one.name != other.name:
        return Parting(number, "tool", [])
    if differing := [_argument(*each) for each in islice(one.differences(other), MOST_ARGUMENTS)]:
        return Parting(number, "arguments", differing)
    return Parting(number, "error", []) if (one.error is None) != (other.error is None) else None


def _argument(path: str, first: JSON, second: JSON) -> DifferingArgument:
    if first is ABSENT:
        return DifferingArgument(path, None, second, "second")
    if second is ABSENT:
        return DifferingArgument(path, first, None, "first")
    return DifferingArgument(path, first, second, None)
