"""A run's steps in the order of their tree, with where each lies in time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, parsed
from gauges.core.steps import Step
from runs.models import Run

TEXT_KEYS = ("text", "content", "page_content", "passage", "chunk", "snippet")
SCORE_KEYS = ("score", "relevance_score", "similarity")


@dataclass(slots=True)
class Node:
    """`number` is its place among the run's steps, from 1, and `place` its row, from 0.

    The rows before `end` are its own and its descendants'. `start_ms` counts from the run's first step.
    `call` is a tool step's place among the run's calls, from 1, as checks count them.
    """

    step: Step
    number: int
    place: int
    depth: int
    end: int
    start_ms: float | None
    spend: float | None
    call: int | None

    @property
    def tokens(self) -> int | None:
        usage = self.step["usage"] or {}
        counts = [count for key in ("input_tokens", "output_tokens") if (count := usage.get(key)) is not None]
        return sum(counts) if counts else None

    @property
    def passages(self) -> list["Passage"] | None:
        return passages_in(self.step["output"]) if self.step["kind"] == "retrieval" else None


@dataclass(frozen=True)
class Passage:
    """`text` is the whole entry if nothing in it is plainly its text. `rest` has its other keys."""

    text: JSON
    id: JSON = None
    score: float | None = None
    rest: dict[str, JSON] | None = None


class StepTree:
    """`is_stated` unless the steps were read from a conversation."""

    def __init__(self, steps: list[Step], spend: Mapping[str, float] | None = None, *, is_stated: bool = True) -> None:
        self.is_stated, self.nodes = is_stated, _nodes(steps, spend or {})

    @cached_property
    def length_ms(self) -> float:
        return max(((node.start_ms or 0) + (node.step["latency_ms"] or 0) for node in self.nodes), default=0)

    @cached_property
    def calls(self) -> list[Node]:
        return sorted((node for node in self.nodes if node.call), key=lambda node: node.number)

    @cached_property
    def retrievals(self) -> list[Node]:
        return [node for node in self.nodes if node.step["kind"] == "retrieval"]

    @cached_property
    def failed(self) -> list[Node]:
        """Those with no failure under them come first: an error is handed up from its cause."""
        failed = [node for node in self.nodes if node.step["error"] is not None]
        handed_up = {node.place for node, after in pairwise(failed) if after.place < node.end}
        return sorted(failed, key=lambda node: node.place in handed_up)

    def numbered(self, number: int) -> Node:
        if found := next((node for node in self.nodes if node.number == number), None):
            return found
        raise NotFound(f"There is no step {number}: the run has {len(self.nodes):,}.")

    def opened(self, number: int | None) -> Node | None:
        """The step that is asked for, or else the first that failed, or else the first."""
        if number and number <= len(self.nodes):
            return self.numbered(number)
        return next(iter(self.failed or self.nodes), None)


def step_tree(run: Run) -> StepTree:
    return StepTree(run.record().steps, run.step_spend, is_stated=bool(run.stated_steps))


def passages_in(output: JSON) -> list[Passage] | None:
    """Of a list, or of an object that has only a list. None for any other value."""
    if isinstance(output := parsed(output), dict) and len(output) == 1:
        (output,) = output.values()
    return list(map(_passage, output)) if isinstance(output, list) else None


def _passage(entry: JSON) -> Passage:
    if not isinstance(entry, dict):
        return Passage(entry)
    rest = {key: part for key, part in entry.items() if part not in (None, {})}
    text = next((rest.pop(key) for key in TEXT_KEYS if isinstance(rest.get(key), str)), None)
    score = next((rest.pop(key) for key in SCORE_KEYS if type(rest.get(key)) in (int, float)), None)
    id = rest.pop("id", None)
    return Passage(rest or None, id, score) if text is None else Passage(text, id, score, rest)


def _nodes(steps: list[Step], spend: Mapping[str, float]) -> list[Node]:
    """Without recursion, since steps may nest thousands deep."""
    ids, children = {step["id"] for step in steps}, defaultdict(list)
    for index, step in enumerate(steps):
        children[step["parent"] if step["parent"] in ids else None].append(index)
    starts = [datetime.fromisoformat(step["started_at"]) if step["started_at"] else None for step in steps]
    first = min(filter(None, starts), default=None)
    tools = (index for index, step in enumerate(steps) if step["kind"] == "tool")
    calls = {index: number for number, index in enumerate(tools, 1)}
    nodes: list[Node] = []
    waiting: list[tuple[int, int] | Node] = [(index, 0) for index in reversed(children.pop(None, []))]
    while waiting:
        if isinstance(entry := waiting.pop(), Node):
            entry.end = len(nodes)
            continue
        index, depth = entry
        step, start = steps[index], starts[index]
        start_ms = 1000 * (start - first).total_seconds() if start and first else None
        nodes.append(Node(step, index + 1, len(nodes), depth, 0, start_ms, spend.get(step["id"]), calls.get(index)))
        waiting.append(nodes[-1])
        waiting += [(child, depth + 1) for child in reversed(children.pop(step["id"], []))]
    return nodes
