"""The steps of a run, and those that a conversation shows."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from typing_extensions import TypedDict  # Before Python 3.12, pydantic takes no other.

from gauges.core.conversations import Turn, turns_of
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


def number_calls(turns: list[Turn], steps: Sequence[Step]) -> bool:
    """Numbers a run's calls in its output, as checks count them. False, and none is, if the output holds others."""
    names = [step["name"] for step in steps if step["kind"] == "tool"]
    made = [call for turn in turns for call in turn.calls]
    # The calls of the input's history come first, and are not the run's.
    own = made[max(0, len(made) - len(names)) :]
    if [call.name for call in own] != names:
        return False
    for number, call in enumerate(own, 1):
        call.number = number
    return True


def with_calls_of(stated: list[Step], output: JSON, input: JSON) -> list[Step]:
    """Steps without a tool call, such as an HTTP client's spans, must not hide the calls of a returned conversation."""
    if tool_calls(stated) or not (calls := tool_calls(conversation_steps(output, input))):
        return stated
    return joined(stated, [call | {"parent": None} for call in calls])


def joined(first: list[Step], second: list[Step]) -> list[Step]:
    """Each list has ids of its own, so those of the second may have to change."""
    if {step["id"] for step in first}.isdisjoint(step["id"] for step in second):
        return first + second
    mark = "+" * max(len(step["id"]) for step in first)
    return first + [
        step | {"id": mark + step["id"], "parent": step["parent"] and mark + step["parent"]} for step in second
    ]


def conversation_steps(output: JSON, input: JSON = None) -> list[Step]:
    """A model step for each reply, and under it a tool step for each call. The input's history is left out."""
    if not (turns := _dialogue(output)):
        return []
    steps: list[Step] = []
    asked: Turn | None = None
    for turn in turns[_history_length(turns, input) :]:
        if turn.role == "assistant":
            id = str(len(steps) + 1)
            steps.append(new_step(id, "model", "assistant", input=asked and asked.text, output=turn.text or None))
            for call in turn.calls:
                made = {"parent": id, "input": call.arguments, "output": call.result, "error": call.error}
                steps.append(new_step(str(len(steps) + 1), "tool", call.name, **made))
        asked = turn if turn.role == "user" else None
    return steps


def _dialogue(value: JSON) -> list[Turn]:
    return [turn for turn in turns_of(value) or () if turn.role != "system"]


def _history_length(turns: list[Turn], input: JSON) -> int:
    """The input or a field of it may be the history, to which a program adds ids and a system prompt of its own."""
    histories = map(_dialogue, [input, *(input.values() if isinstance(input, dict) else ())])
    fitting = (each for each in histories if len(each) < len(turns) and all(map(_is_same, each, turns)))
    return max(map(len, fitting), default=0)


def _is_same(given: Turn, returned: Turn) -> bool:
    calls = [[(call.name, call.arguments) for call in turn.calls] for turn in (given, returned)]
    return (given.role, given.text, calls[0]) == (returned.role, returned.text, calls[1])
