"""The steps of a run, and those that a conversation shows."""

from typing import Any, Literal, TypeAlias

from typing_extensions import TypedDict  # Before Python 3.12, pydantic takes no other.

from gauges.core.conversations import Turn, messages_in, turns_of
from gauges.core.jsontext import JSON

Kind: TypeAlias = Literal["model", "tool", "retrieval", "other"]


class Step(TypedDict):
    """`parent` is the id of another step of the run. `started_at` is ISO 8601, and `usage` has a run's three counts.

    A tool's `input` is its arguments, and its `output` its result. A step has failed if `error` is set.
    """

    id: str
    parent: str | None
    kind: Kind
    name: str
    input: JSON
    output: JSON
    error: str | None
    started_at: str | None
    latency_ms: float | None
    model: str | None
    usage: dict[str, int | None] | None


def new_step(id: str, kind: Kind, name: str, **known: Any) -> Step:
    blank = dict.fromkeys(Step.__annotations__)
    return blank | {"id": id, "kind": kind, "name": name} | known  # type: ignore[return-value]


def tool_calls(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step["kind"] == "tool"]


def conversation_steps(output: JSON, input: JSON = None) -> list[Step]:
    """A model step for each reply, and under it a tool step for each call. The input's history is left out."""
    if (messages := messages_in(output)) is None:
        return []
    history = messages_in(input) or []
    if len(history) < len(messages) and messages[: len(history)] == history:
        messages = messages[len(history) :]
    steps: list[Step] = []
    asked: Turn | None = None
    for turn in turns_of(messages) or ():
        if turn.role == "assistant":
            id = str(len(steps) + 1)
            steps.append(new_step(id, "model", "assistant", input=asked and asked.text, output=turn.text or None))
            for call in turn.calls:
                made = {"parent": id, "input": call.arguments, "output": call.result, "error": call.error}
                steps.append(new_step(str(len(steps) + 1), "tool", call.name, **made))
        asked = turn if turn.role == "user" else None
    return steps
