"""The record that every judge receives, and the paths that name its parts."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Self

from gauges.core.case import CaseData
from gauges.core.jsontext import JSON
from gauges.core.steps import Step, conversation_steps
from gauges.core.wording import quoted

CASE_ROOTS = ("input", "reference", "meta")
ROOTS = ("record", "input", "output", "reference", "meta", "facts", "steps")
MOST_KEYS = 12
# The fact of a run whose trace left out what was said.
NO_CONTENT = {"name": "Trace", "key": None, "value": "no content captured"}
# The only fact of a run whose content retention has dropped.
EXPIRED = {"name": "Retention", "key": None, "value": "content expired"}


class MissingPath(LookupError):
    """A path names nothing. `root` is the value of its first step, which is searched only if the message is read."""

    def __init__(self, path: str, root: JSON = None) -> None:
        super().__init__(path)
        self.path, self._root = path, root

    def __str__(self) -> str:
        steps, problem = self.path.split("."), f"{self.path} names nothing on this run"
        for cut in range(len(steps) - 1, 0, -1):
            try:
                found = descend(self._root, ".".join(steps[1:cut]))
            except LookupError:
                continue
            if not (found and isinstance(found, dict)):
                break
            keys = ", ".join(map(quoted, islice(found, MOST_KEYS))) + (" and more" if len(found) > MOST_KEYS else "")
            return f"{problem}, where {'.'.join(steps[:cut])} has {keys}"
        return problem


@dataclass(slots=True)
class Record:
    """`stated_steps` are those that the program or its trace gave."""

    scenario: str | None = None
    status: str = "completed"
    input: JSON = None
    output: JSON = None
    reference: JSON = None
    meta: JSON = None
    facts: list[dict[str, JSON]] = field(default_factory=list)
    inputs: dict[str, float] = field(default_factory=dict)
    stated_steps: list[Step] | None = None

    @classmethod
    def of_case(cls, case: CaseData) -> Self:
        """Before any program has run on it."""
        return cls(case.id, input=case.input, reference=case.reference, meta=case.meta)

    @property
    def steps(self) -> list[Step]:
        return self.stated_steps or conversation_steps(self.output, self.input)

    @property
    def lacks_content(self) -> bool:
        return self.output is None and NO_CONTENT in self.facts

    @property
    def is_expired(self) -> bool:
        return self.output is None and self.facts == [EXPIRED]

    def to_json(self) -> dict[str, JSON]:
        return self._without_steps() | {"steps": self.steps}

    def _without_steps(self) -> dict[str, JSON]:
        """What the path `record` names, which a stored prompt judge sends to its model."""
        return {
            "scenario": self.scenario,
            "status": self.status,
            "input": self.input,
            "output": self.output,
            "reference": {} if self.reference is None else self.reference,
            "meta": {} if self.meta is None else self.meta,
            "facts": self.facts,
            "inputs": self.inputs,
        }

    def has(self, path: str) -> bool:
        try:
            self.at(path)
        except MissingPath:
            return False
        return True

    def at(self, path: str) -> JSON:
        """The value at a path such as `input.ticket.title` or `facts.Reply.text`. Raises MissingPath."""
        root, _, rest = path.partition(".")
        if root == "record":
            value = self.to_json() if rest else self._without_steps()
        elif root == "facts":
            value = {fact["name"]: fact["value"] for fact in self.facts}
        elif root in ROOTS:
            value = getattr(self, root)
        else:
            raise MissingPath(path)
        try:
            return descend(value, rest)
        except LookupError:
            raise MissingPath(path, value) from None


def descend(value: JSON, path: str) -> JSON:
    """Follow a dotted path through objects and lists. A key may itself hold dots. Raises LookupError."""
    if not path:
        return value
    if isinstance(value, dict):
        if path in value:
            return value[path]
        steps = path.split(".")
        for cut in range(1, len(steps)):
            if (key := ".".join(steps[:cut])) in value:
                return descend(value[key], ".".join(steps[cut:]))
    elif isinstance(value, list):
        index, _, rest = path.partition(".")
        if index.isascii() and index.isdigit():
            return descend(value[int(index)], rest)
    raise KeyError(path)
