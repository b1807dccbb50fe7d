"""Two runs side by side, and the first tool call at which they part."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from gauges.core.jsontext import JSON
from gauges.core.metrics.calls import ABSENT, Call, made_calls
from gauges.core.record import Record
from gauges.core.steps import Step, tool_calls
from runs.evidence.steps import tool_key
from runs.models import Evaluation, Observation, Run
from runs.results.repeats import repeat_slot
from runs.results.runs import latest_verdicts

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

    `call` leaves out the calls that are skipped. `numbers` has its place among all the calls of each run, or null.
    """

    call: int
    reason: Literal["tool", "arguments", "error", "ended"]
    arguments: list[DifferingArgument]
    numbers: list[int | None]


@dataclass(frozen=True)
class RunCalls:
    id: int
    calls: list[Step]


@dataclass(frozen=True)
class RunPair:
    """`parting` is null if they make the same calls. Results may differ without that, since they hold ids and times.

    Calls of the `skipped` tools are listed, and not compared.
    """

    first: RunCalls
    second: RunCalls
    parting: Parting | None
    skipped: list[str]


class NumberedCall(NamedTuple):
    number: int
    step: Step


@dataclass(frozen=True)
class RunSide:
    """`repeat` and `verdicts` are those of the evaluation, if it holds the run. Else `repeat` is its latest."""

    run: Run
    record: Record
    calls: list[Step]
    evaluation: Evaluation | None
    repeat: int | None
    verdicts: list[tuple[str, Observation]]


def runs_beside(first: Run, second: Run, skip: Iterable[str] = ()) -> RunPair:
    one, other = (RunCalls(run.pk, tool_calls(run.record().steps)) for run in (first, second))
    skipped = list(dict.fromkeys(filter(None, (tool_key(name).strip() for name in skip))))
    calls = zip_longest(*(_compared_calls(side.calls, skipped) for side in (one, other)))
    partings = (_parting(number, *both) for number, both in enumerate(calls, 1))
    return RunPair(one, other, next(filter(None, partings), None), skipped)


def tool_name(step: Step) -> str:
    """As `skip` names it."""
    return tool_key(step["name"]).strip()


def compared(calls: list[Step], skipped: Collection[str]) -> list[NumberedCall]:
    return [NumberedCall(number, step) for number, step in enumerate(calls, 1) if tool_name(step) not in skipped]


def run_side(run: Run, evaluation: Evaluation | None, pair: RunPair) -> RunSide:
    holder = evaluation if evaluation and evaluation.slots.filter(run=run).exists() else None
    versions = list(holder.gauges.values_list("version", flat=True)) if holder else None
    verdicts = latest_verdicts(run.pk, versions)
    calls = (pair.first if pair.first.id == run.pk else pair.second).calls
    repeat = slot.repeat if (slot := repeat_slot(run, holder)) else None
    return RunSide(run, run.record(steps=False), calls, holder, repeat, sorted(verdicts.items()))


def _compared_calls(calls: list[Step], skipped: Collection[str]) -> list[Call]:
    made = made_calls(calls, settled=True) or []
    return [call for call in made if tool_name(calls[call.number - 1]) not in skipped]


def _parting(number: int, one: Call | None, other: Call | None) -> Parting | None:
    numbers = [call.number if call else None for call in (one, other)]
    if not (one and other):
        return Parting(number, "ended", [], numbers)
    if one.name != other.name:
        return Parting(number, "tool", [], numbers)
    if differing := [_argument(*each) for each in islice(one.differences(other), MOST_ARGUMENTS)]:
        return Parting(number, "arguments", differing, numbers)
    return Parting(number, "error", [], numbers) if (one.error is None) != (other.error is None) else None


def _argument(path: str, first: JSON, second: JSON) -> DifferingArgument:
    if first is ABSENT:
        return DifferingArgument(path, None, second, "second")
    if second is ABSENT:
        return DifferingArgument(path, first, None, "first")
    return DifferingArgument(path, first, second, None)
