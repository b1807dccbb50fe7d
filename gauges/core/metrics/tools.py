"""Checks of what a run did with its tools."""

from dataclasses import asdict

from pydantic import Field

from gauges.core.jsontext import JSON
from gauges.core.metrics.call_faults import Match, holds, shortfall
from gauges.core.metrics.calls import Call, expected_calls, made_calls
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.text import Texts
from gauges.core.record import Record
from gauges.core.wording import counted, quoted

STEPS = "steps"
NO_STEPS = "the run has no steps"
HOW_TO_GET_STEPS = "Have the program record its steps, or return its conversation"


class OnSteps(Check):
    """Its candidate is the run's steps, or else a field that holds a conversation or a list of calls."""

    def calls(self, record: Record) -> list[Call] | None:
        """None if the candidate is none of those."""
        is_own = self.candidate.removeprefix("record.").partition(".")[0] == STEPS
        return made_calls(record.at(self.candidate), record.input, settled=is_own)

    def lacks_steps(self, record: Record) -> bool:
        return self.candidate == STEPS and not record.steps

    @property
    def unreadable(self) -> str:
        return f"{self.candidate} is not a conversation, or a list of steps or of calls"


class ToolCalls(OnSteps):
    """The run made the tool calls that the reference lists."""

    needs = ("reference",)

    match: Match = Field("subset", description="subset allows other calls and any order, ordered other calls.")
    arguments: bool = Field(True, description="Compare the arguments, and not the names alone.")

    def expected(self, record: Record) -> list[Call]:
        try:
            return expected_calls(record.at(self.reference), arguments=self.arguments)
        except ValueError as fault:
            raise Unscorable(f"{self.reference} {fault}") from None

    def measure(self, texts: Texts) -> Result:
        expected = self.expected(texts.record)
        if self.match != "exact" and not expected:
            return PASSED
        if (made := self.calls(texts.record)) is None:
            return 0.0, self.unreadable
        if holds(expected, made, self.match):
            return PASSED
        unrecorded = not made and self.lacks_steps(texts.record)
        return 0.0, f"{NO_STEPS}: " * unrecorded + shortfall(expected, made, self.match).text

    def faults(self, record: Record) -> JSON:
        """Of a run that failed this check. None if its calls cannot be read."""
        if (made := self.calls(record)) is None:
            return None
        return {"match": self.match} | asdict(shortfall(self.expected(record), made, self.match))

    def right_answer(self, texts: Texts) -> JSON:
        return [
            {"name": call.name} | ({} if call.arguments is None else {"arguments": call.arguments})
            for call in self.expected(texts.record)
        ]


class NoToolErrors(OnSteps):
    """No tool call of the run failed."""

    def measure(self, texts: Texts) -> Result:
        if (made := self.calls(texts.record)) is None:
            raise Unscorable(self.unreadable)
        if not made and self.lacks_steps(texts.record):
            raise Unscorable(f"it has no steps, so nothing shows whether a tool failed. {HOW_TO_GET_STEPS}")
        if not (failed := [call for call in made if call.error]):
            return PASSED
        first, share = failed[0], f"{len(failed):,} of {counted(len(made), 'call')} failed"
        return 0.0, f"{share}, first call {first.number}, to {quoted(first.name)}: {(first.error or '')[:200]}"
