"""Storing a run's steps, and what runs are found by."""

from collections.abc import Iterable, Iterator, Mapping

from gauges.core.jsontext import dumps, storable
from gauges.core.steps import Step
from gauges.database import insert, requires_writing
from runs.models import RunSteps, RunTool

LONGEST_TOOL = 200


def tool_key(name: str) -> str:
    return storable(name)[:LONGEST_TOOL]


def tools_of(steps: list[Step]) -> Iterator[tuple[str | None, bool]]:
    """The name and `failed` of each `RunTool`."""
    failed: dict[str | None, bool] = {}
    for step in steps:
        name = tool_key(step["name"]) if step["kind"] == "tool" else None
        failed[name] = failed.get(name, False) or step["error"] is not None
    return ((name, has_failed) for name, has_failed in failed.items() if has_failed or name is not None)


@requires_writing
def store_steps(stated: Iterable[tuple[int, list[Step], Mapping[str, float]]]) -> None:
    """Each is a run's id, its steps and their spend."""
    insert(RunSteps, ("run_id", "steps", "spend"), ((id, dumps(steps), dumps(spend)) for id, steps, spend in stated))


@requires_writing
def index_steps(steps: Mapping[int, list[Step]]) -> None:
    """By run id."""
    rows = [(id, *tool) for id, own in steps.items() for tool in tools_of(own)]
    insert(RunTool, ("run_id", "name", "failed"), rows)
