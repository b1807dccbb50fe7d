"""A Python or exec program calls its model itself. This paces its runs, and enters them on the bill."""

import asyncio
from dataclasses import replace

from gauges.core.config import ProgramConfig
from gauges.core.errors import Unavailable
from gauges.core.jsontext import JSON
from gauges.core.judges.contract import Runtime
from gauges.core.providers.bill import Bill, Refusal, UnknownCost, current_bill
from gauges.core.providers.retries import Pace, Traffic, Tries
from gauges.core.steps import with_calls_of
from gauges.core.traces.limit import within_limit
from runs.programs.contract import Outcome, Runner
from runs.programs.envelope import price_of
from runs.programs.processes import timed_out


class OutsideCalls:
    """A program's own library does the quick retries, so a case is run again only for a quota or a broken reply."""

    def __init__(
        self, runner: Runner, program: ProgramConfig, runtime: Runtime, provider: str | None, uses_model: bool | None
    ) -> None:
        self._uses_model = uses_model
        self._runner, self._program, self._config = runner, program, runtime.config
        self._pace = runtime.models.paces[provider] if provider else Pace(None)
        self._traffic = Traffic(retries=1, patient=False)

    async def run(self, input: JSON) -> Outcome:
        if (bill := current_bill()) is None:
            outcome = await self._run(input)
            if outcome.refusal and outcome.refusal.pauses_alone:
                raise Unavailable(outcome.refusal.pause)
            return outcome
        tries = Tries(self._traffic)
        while True:
            await self._pace.turn()
            tries.begin()
            try:
                outcome = await self._run(input)
            except asyncio.CancelledError:
                bill.silent = True
                raise
            self._enter(outcome, bill)
            if (refusal := outcome.refusal) is None:
                bill.answered = outcome.error is None
                if bill.answered:
                    tries.answered()
                return outcome
            again = refusal.limited or refusal.kind == "cut"
            if not again or (wait := tries.wait_after(limited=refusal.limited)) is None:
                bill.refusal = replace(refusal, confirmed=tries.singled_out)
                bill.silent = bill.silent and not (refusal.limited or refusal.kind == "account")
                return outcome
            await asyncio.sleep(wait)

    async def _run(self, input: JSON) -> Outcome:
        outcome = await self._runner.run(input)
        if outcome.steps:
            outcome.steps = within_limit(with_calls_of(outcome.steps, outcome.output, input))
        if outcome.error == timed_out(self._program.timeout):
            outcome.refusal = Refusal("slow", f"{outcome.error} Check its model's server.", vague=True)
        if (refusal := outcome.refusal) and not (self._uses_model or refusal.limited):
            outcome.refusal = None if refusal.vague or self._uses_model is False else refusal
        return outcome

    def _enter(self, outcome: Outcome, bill: Bill) -> None:
        usage = None if outcome.is_traced else outcome.usage
        # Some gateways fill in zeros for what they do not count.
        usage = usage if usage and (usage.input_tokens or usage.output_tokens) else None
        bill.silent = usage is None and not outcome.costs
        if bill.silent:
            return
        costs = outcome.costs or [outcome.spend]
        bill.usd += sum(filter(None, costs))
        counted = usage is not None and usage.input_tokens is not None and usage.output_tokens is not None
        price = price_of(outcome.model, self._program, self._config)
        if price is None or price.input or price.output:
            unpriced = (outcome.model or "a model") if counted and outcome.spend is None else None
            bill.unknown += [UnknownCost(unpriced=unpriced)] * costs.count(None)
