"""Turns the model calls that were seen inside a Python program into its outcome's model, settings, usage and spend."""

from typing import TypeVar

from gauges.core import jsontext
from gauges.core.config import Config, ProgramConfig
from gauges.core.jsontext import JSON
from gauges.core.providers.bill import Refusal
from gauges.core.providers.prices import spend
from gauges.core.providers.reply import Reply, read_reply
from gauges.core.providers.usage import read_usage
from gauges.core.usage import Usage
from runs.programs.contract import Outcome
from runs.programs.envelope import price_of

_Number = TypeVar("_Number", int, float)


def account(outcome: Outcome, calls: list[dict[str, JSON]], program: ProgramConfig, config: Config) -> None:
    """Each call is {model, settings, usage: [...]}. Usage that the program reported itself is left as it is."""
    setups = sorted({jsontext.canonical({"model": call["model"]} | call["settings"]) for call in calls})
    outcome.settings = calls[0]["settings"] if len(setups) == 1 else {"calls": list(map(jsontext.loads, setups))}
    if outcome.usage is not None and outcome.model is not None:
        return
    outcome.model = " + ".join(sorted({call["model"] for call in calls}))
    if outcome.usage is not None:
        outcome.spend = spend(price_of(outcome.model, program, config), outcome.usage)
    elif used := [(call["model"], _read(raw)) for call in calls for raw in call["usage"]]:
        cached = [usage.cached_tokens for _, usage in used if usage.cached_tokens is not None]
        total = Usage(
            _total([usage.input_tokens for _, usage in used]),
            _total([usage.output_tokens for _, usage in used]),
            sum(cached) if cached else None,
        )
        outcome.usage = None if total.input_tokens is None else total
        outcome.costs = [spend(price_of(model, program, config), usage) for model, usage in used]
        outcome.spend = _total(outcome.costs)
        if outcome.refusal and outcome.refusal.kind == "slow":
            outcome.costs.append(None)


def check_completions(outcome: Outcome, seen: list[dict[str, JSON]], program: ProgramConfig, config: Config) -> None:
    """What the openai SDK received, without its content. The run's model and usage stay as the program gave them."""
    replies = [read_reply(each) or Reply() for each in seen]
    outcome.served_model = replies[-1].served_model
    prices = [price_of(each["asked"], program, config) for each in seen]
    if outcome.usage is None and None not in prices:
        outcome.costs = [spend(price, reply.usage) for price, reply in zip(prices, replies, strict=True)]
        outcome.costs += [None] * bool(outcome.refusal and outcome.refusal.kind == "slow")
    # A program that noticed a broken reply has called again, so only the last one counts.
    if how := replies[-1].broke_off or (seen[-1].get("error") and jsontext.as_text(seen[-1]["error"])[:300]):
        outcome.error = f"The model's server broke off its reply, with {how}."
        outcome.refusal = Refusal("cut", f"{outcome.error} Check it, or wait until it recovers.")


def _read(raw: JSON) -> Usage:
    try:
        return read_usage(raw) or Usage()
    except ValueError:
        return Usage()


def _total(parts: list[_Number | None]) -> _Number | None:
    """Unknown if any part is."""
    return None if None in parts else sum(part for part in parts if part is not None)
