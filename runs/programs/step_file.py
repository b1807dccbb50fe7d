"""The file to which a Python or exec program adds its steps while it runs, so that they outlast a crash.

Each line is a step. Our own code writes {"begun": step} and {"ended": its other keys} from the client, and
{"opened": span} and {"closed": span} from the host.
"""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from gauges.core import jsontext
from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.providers.secrets import Secrets
from gauges.core.stated_steps import MOST_STEPS, read_steps
from gauges.core.steps import Step, joined
from gauges.core.traces.limit import left_out, within_limit
from gauges.core.traces.otlp import Span
from gauges.core.traces.steps import steps_of
from runs.programs import envelope
from runs.programs.contract import Outcome
from runs.programs.steps import attach_steps, billed_steps, costs_of, models_of, take_total

VARIABLE = "EVALSITE_STEPS"
MOST_BYTES = 64 * 2**20
UNFINISHED = "The run ended before this step did."


class StepFile:
    def __init__(self) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="evalsite-steps-")
        self._file = open(descriptor, "r+b", buffering=0)  # noqa: SIM115

    def read(self) -> str:
        """A byte more than the limit shows that it was passed."""
        size = min(self._file.seek(0, os.SEEK_END), MOST_BYTES + 1)
        return os.pread(self._file.fileno(), size, 0).decode(errors="surrogateescape")

    def trim(self) -> None:
        """Keep a program that adds steps without end from filling the disk."""
        if self._file.seek(0, os.SEEK_END) > 2 * MOST_BYTES:
            self._file.truncate(MOST_BYTES + 1)

    def close(self) -> None:
        self._file.close()
        with suppress(FileNotFoundError):
            os.unlink(self.path)


@dataclass
class Trail:
    """What one case left. It is `whole` unless some of it may be missing, and `fault` is why the rest is not read."""

    stated: list[JSON] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    whole: bool = True
    fault: str | None = None
    is_cut: bool = False


def read_trail(text: str, secrets: Secrets, *, ended: bool) -> Trail:
    """A program that has not `ended` by itself may have left half a line. What an earlier case began is passed over."""
    is_cut = len(text.encode(errors="surrogateescape")) > MOST_BYTES
    trail = Trail(whole=ended and not is_cut, is_cut=is_cut)
    begun: dict[str, dict[str, JSON]] = {}
    spans: dict[str, Span] = {}
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry: JSON = jsontext.loads(line)
            match secrets.hide_within(entry) if secrets.appear_in(line) else entry:
                case {"begun": {"id": id, "parent": parent} as step}:
                    if parent is None or parent in begun:
                        trail.stated.append(begun.setdefault(id, step))
                case {"ended": {"id": id} as step}:
                    begun.get(id, {}).update(step)
                case {"opened": {"span_id": id} as span}:
                    spans[id] = replace(Span.from_json(span), error=UNFINISHED)
                case {"closed": {"span_id": id} as span}:
                    if id in spans:
                        spans[id] = Span.from_json(span)
                case step:
                    trail.stated.append(step)
        except (ValueError, TypeError, RecursionError) as fault:
            if trail.whole or number < len(lines):
                trail.fault = f"line {number:,} of {VARIABLE} is not one JSON value: {fault}"
            break
    trail.spans = list(spans.values())
    if is_cut and trail.stated:
        trail.fault = f"{VARIABLE} is larger than {MOST_BYTES >> 20} MiB"
    return trail


def give_steps(outcome: Outcome, trail: Trail, program: ProgramConfig, config: Config, *, seen: int = 0) -> None:
    """Bad steps are a program error, which keeps its output. `seen` counts the model calls that were watched inside it.

    Spans are never an error, since the program did not mean them for us.
    """
    stated: list[Step] = []
    try:
        if trail.fault:
            raise ValueError(trail.fault)
        stated = joined(read_steps(trail.stated), outcome.steps or [])
    except ValueError as fault:
        trail.whole = False
        said = f"In the steps that the program stated, {fault}."
        if outcome.error:
            outcome.note(said)
        outcome.error = outcome.error or said
    traced = _traced(outcome, trail)
    seen = max(seen, len(billed_steps(traced)))
    steps = joined(stated, _without_repeats(traced, stated))
    price_of = partial(envelope.price_of, program=program, config=config)
    attach_steps(outcome, steps, price_of)
    if outcome.usage is None and (calls := billed_steps(steps)):
        outcome.is_traced = not any(step["usage"] for step in stated)
        _account(outcome, calls, are_all=trail.whole and len(calls) >= seen)
    if len(steps) > MOST_STEPS:
        attach_steps(outcome, within_limit(steps), price_of)


def _account(outcome: Outcome, calls: list[Step], *, are_all: bool) -> None:
    """The cap counts either the steps' costs or those of the calls that were watched, whichever lists more."""
    timed_out = outcome.refusal is not None and outcome.refusal.kind == "slow"
    is_total = are_all and not timed_out and take_total(outcome, calls)
    if not any(call["usage"] for call in calls):
        return
    costs, watched = costs_of(outcome, calls), len(outcome.costs or ())
    if not outcome.is_traced:
        outcome.model = outcome.model or models_of(calls)
    elif not is_total or None in costs:
        # Spans never make the cap pause for want of an estimate: what they leave unknown goes by what was paid.
        if len(paid := list(filter(None, costs))) > watched:
            outcome.costs = [*paid, None]
        return
    if is_total or len(calls) > watched:
        outcome.costs = costs if is_total or None in costs else [*costs, None]


def _traced(outcome: Outcome, trail: Trail) -> list[Step]:
    try:
        steps = steps_of(trail.spans)
    except Refused as refusal:
        outcome.note(f"Its spans give no steps. {refusal}")
        return []
    if trail.is_cut and steps:
        steps.append(left_out(f"Later spans were not recorded: they are larger than {MOST_BYTES >> 20} MiB."))
    return steps


def _without_repeats(traced: list[Step], stated: Sequence[Step]) -> list[Step]:
    """Where a program states its model calls, or a tool's calls, their spans must not count them again."""
    tools = {step["name"] for step in stated if step["kind"] == "tool"}
    counts = any(step["usage"] for step in stated)
    for step in traced:
        if (step["kind"] == "tool" and step["name"] in tools) or (step["kind"] == "model" and counts):
            step["kind"] = "other"
        if counts:
            step["usage"] = None
    return traced
