"""A trace may have more spans than a run may have steps."""

from gauges.core.stated_steps import MOST_STEPS
from gauges.core.steps import Step, joined, new_step

LEFT_OUT = "left-out"
KEPT_FIRST = ("tool", "model", "retrieval", "other")


def within_limit(steps: list[Step]) -> list[Step]:
    """Failed steps are kept first, then by kind, the earliest first. A last, failed step counts the others."""
    if len(steps) <= MOST_STEPS:
        return steps
    ranked = sorted(steps, key=lambda step: (not step["error"], KEPT_FIRST.index(step["kind"])))
    kept: set[str | None] = {None, *(step["id"] for step in ranked[: MOST_STEPS - 1])}
    parents: dict[str | None, str | None] = {step["id"]: step["parent"] for step in steps}

    def nearest_kept(id: str | None) -> str | None:
        passed = []
        while id not in kept:
            passed.append(id)
            id = parents[id]
        parents.update(dict.fromkeys(passed, id))
        return id

    error = f"{len(steps) - MOST_STEPS + 1:,} steps were not recorded: a run has at most {MOST_STEPS:,} steps."
    shown = [step | {"parent": nearest_kept(step["parent"])} for step in steps if step["id"] in kept]
    return joined(shown, [left_out(error)])


def left_out(error: str) -> Step:
    return new_step(LEFT_OUT, "other", "Steps left out", error=error)
