"""Reading the steps that a program or a sender states."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from gauges.core.conversations import error_in
from gauges.core.jsontext import JSON
from gauges.core.providers.usage import read_usage
from gauges.core.steps import Kind, Step, new_step

MOST_STEPS = 10_000
LONGEST_NAME = 500
LONGEST_MS = 1e12


def _digits(value: object) -> object:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


_Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), BeforeValidator(_digits)]


class StatedStep(BaseModel):
    """Only `name` is needed. The id is by default the step's place, from 1. A time without a zone is UTC.

    A tool without an `error` has failed if its output says so, unless `error` is false.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    id: _Name | None = None
    parent: _Name | None = None
    kind: Kind = "other"
    name: _Name
    input: Any = None
    output: Any = None
    error: str | Literal[False] | None = None
    started_at: datetime | None = None
    latency_ms: float | None = Field(None, ge=0, le=LONGEST_MS)
    model: str | None = Field(None, max_length=LONGEST_NAME)
    usage: dict[str, Any] | None = None


def read_steps(raw: JSON) -> list[Step]:
    """Raises ValueError, naming the step and its key."""
    steps = read_stored_steps(raw)
    for step, stated in zip(steps, raw or (), strict=True):
        if step["kind"] == "tool" and stated.get("error") is not False:
            step["error"] = step["error"] or error_in(step["output"])
    return steps


def read_stored_steps(raw: JSON) -> list[Step]:
    """Whether these failed is settled. Raises ValueError."""
    if raw is None:
        return []
    if not isinstance(raw, list):
        raise ValueError(f"steps must be a list, but it was {raw!r:.80}")
    if len(raw) > MOST_STEPS:
        raise ValueError(f"steps has {len(raw):,} entries, and a run has at most {MOST_STEPS:,} steps")
    steps = [_read_step(index, stated) for index, stated in enumerate(raw)]
    _require_tree(steps)
    return steps


def _read_step(index: int, raw: JSON) -> Step:
    if not isinstance(raw, dict):
        raise ValueError(f"steps.{index} must be an object, but it was {raw!r:.80}")
    try:
        stated = StatedStep.model_validate(raw)
        usage = read_usage(stated.usage)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
        keys = f"a step has only {', '.join(StatedStep.model_fields)}"
        problem = keys if fault["type"] == "extra_forbidden" else fault["msg"]
        raise ValueError(f"steps.{index}.{fault['loc'][0]!s:.80}: {problem}") from None
    except ValueError as fault:
        raise ValueError(f"steps.{index}.{fault}") from None
    started = stated.started_at
    read: dict[str, Any] = {
        "id": stated.id or str(index + 1),
        "error": stated.error or None,
        "started_at": started and started.replace(tzinfo=started.tzinfo or UTC).isoformat(),
        "usage": usage and asdict(usage),
    }
    return new_step(**dict(stated) | read)


def _require_tree(steps: list[Step]) -> None:
    parents: dict[str | None, str | None] = {}
    for index, step in enumerate(steps):
        if step["id"] in parents:
            raise ValueError(f"steps.{index} has the id {step['id']!r:.80}, as an earlier step has")
        parents[step["id"]] = step["parent"]
    rooted: set[str | None] = {None}
    for index, step in enumerate(steps):
        if step["parent"] is not None and step["parent"] not in parents:
            raise ValueError(f"steps.{index}.parent is {step['parent']!r:.80}, which is no step's id")
    for index, step in enumerate(steps):
        line: set[str | None] = set()
        id: str | None = step["id"]
        while id not in rooted:
            if id in line:
                raise ValueError(f"steps.{index} has parents that go round in a circle")
            line.add(id)
            id = parents[id]
        rooted |= line
