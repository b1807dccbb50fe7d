"""Giving an outcome its steps, with what they cost."""

from collections.abc import Callable
from functools import cache

from gauges.core.config import Price
from gauges.core.providers.prices import spend
from gauges.core.steps import Step
from gauges.core.usage import Usage
from runs.programs.contract import Outcome


def attach_steps(outcome: Outcome, steps: list[Step], price_of: Callable[[str | None], Price | None]) -> None:
    """A step that names no model is priced by the run's."""
    price = cache(price_of)
    costs = {
        step["id"]: spend(price(step["model"] or outcome.model), Usage(**usage))
        for step in steps
        if (usage := step["usage"])
    }
    outcome.steps = steps or None
    outcome.step_spend = {id: cost for id, cost in costs.items() if cost is not None} if steps else None
