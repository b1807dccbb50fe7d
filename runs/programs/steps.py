"""Giving an outcome its steps, with what they cost, and the total that they make."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from gauges.core.config import Price
from gauges.core.providers.prices import spend
from gauges.core.steps import Step
from gauges.core.usage import Usage
from runs.programs.contract import Outcome

PriceOf: TypeAlias = Callable[[str | None], Price | None]


def attach_steps(outcome: Outcome, steps: list[Step], price_of: PriceOf) -> None:
    """A step that names no model is priced by the run's."""
    price = cache(price_of)
    costs = {
        step["id"]: spend(price(step["model"] or outcome.model), Usage(**usage))
        for step in steps
        if (usage := step["usage"])
    }
    outcome.steps = steps or None
    outcome.step_spend = {id: cost for id, cost in costs.items() if cost is not None} if steps else None


def billed_steps(steps: list[Step]) -> list[Step]:
    """Each model call once. A call that failed and reported nothing was not billed.

    A step's usage includes that of the steps within it, except for the tools that a model step asked for.
    """
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in steps:
        children[step["parent"]].append(step)
    ordered = list(children[None])
    for step in ordered:
        ordered.extend(children[step["id"]])
    billed: dict[str, list[Step]] = {}
    for step in reversed(ordered):
        within, apart = list[Step](), list[Step]()
        for child in children[step["id"]]:
            (apart if (step["kind"], child["kind"]) == ("model", "tool") else within).extend(billed.pop(child["id"]))
        if step["usage"]:
            is_explained = within and all(map(_is_counted, within)) and sum(map(_tokens, within)) >= _tokens(step)
            within = within if is_explained else [step]
        elif step["kind"] == "model" and (_never_ended(step) or not step["error"]):
            within = within if any(call["kind"] == "model" for call in within) else [step, *within]
        billed[step["id"]] = within + apart
    return [call for step in children[None] for call in billed[step["id"]]]


def take_total(outcome: Outcome, calls: list[Step]) -> bool:
    """Make the `billed_steps` of an outcome's steps its usage and spend, unless they may be only a part."""
    if not calls or not all(map(_is_counted, calls)) or any(map(_never_ended, outcome.steps or ())):
        return False
    read, written, cached = (
        [count for call in calls if (count := (call["usage"] or {})[part]) is not None]
        for part in ("input_tokens", "output_tokens", "cached_tokens")
    )
    if max(sum(read), sum(written)) >= 2**53:
        return False
    outcome.usage = Usage(sum(read), sum(written) if written else None, sum(cached) if cached else None)
    costs = costs_of(outcome, calls)
    outcome.spend = None if None in costs else sum(filter(None, costs))
    return True


def costs_of(outcome: Outcome, calls: list[Step]) -> list[float | None]:
    return [(outcome.step_spend or {}).get(call["id"]) for call in calls]


def models_of(calls: list[Step]) -> str | None:
    return " + ".join(sorted({call["model"] for call in calls if call["model"]})) or None


def _is_counted(call: Step) -> bool:
    """An embedding, which is no model step, writes no tokens."""
    usage = call["usage"] or {}
    return usage.get("input_tokens") is not None and (usage["output_tokens"] is not None or call["kind"] != "model")


def _tokens(step: Step) -> int:
    usage = step["usage"] or {}
    return (usage.get("input_tokens") or 0) + (usage.get("output_tokens") or 0)


def _never_ended(step: Step) -> bool:
    return bool(step["error"] and step["started_at"]) and step["latency_ms"] is None
