"""Tool calls as a reference lists them and as a run made them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gauges.core.conversations import error_in, messages_in
from gauges.core.jsontext import JSON, as_text, parsed
from gauges.core.metrics.text import is_blank, spelled
from gauges.core.steps import Step, conversation_steps, new_step
from gauges.core.wording import quoted

ARGUMENT_KEYS = ("arguments", "args", "kwargs", "input", "parameters")
EXAMPLE = '[{"name": "search", "arguments": {"query": "…"}}]'
ABSENT = object()


@dataclass(frozen=True)
class Call:
    """`number` counts from 1. An expected call whose `arguments` are None may be made with any."""

    number: int
    name: str
    arguments: JSON
    error: str | None = None

    @cached_property
    def key(self) -> tuple[str, str]:
        return self.name, spelled([self.arguments])

    def accepts(self, made: "Call") -> bool:
        return self.name == made.name and (self.arguments is None or self.key == made.key)

    def differences(self, other: "Call") -> Iterator[tuple[str, JSON, JSON]]:
        """Each argument's dotted path, which is empty for the whole, and its two values. One may be ABSENT."""
        return _differences("", self.arguments, other.arguments)


def _differences(path: str, one: JSON, other: JSON) -> Iterator[tuple[str, JSON, JSON]]:
    if type(one) is type(other) and isinstance(one, dict | list):
        ours, theirs = (side if isinstance(side, dict) else dict(enumerate(side)) for side in (one, other))
        for key in ours | theirs:
            yield from _differences(f"{path}.{key}", ours.get(key, ABSENT), theirs.get(key, ABSENT))
    elif one != other or isinstance(one, bool) != isinstance(other, bool):
        yield path.removeprefix("."), one, other


def expected_calls(value: JSON, *, arguments: bool = True) -> list[Call]:
    """Raises ValueError, with words that follow the reference's path."""
    if not isinstance(listed := parsed(value), list):
        if is_blank(listed):
            raise ValueError("is blank; where no call is expected, write []")
        if not (isinstance(listed, dict) and _name(listed)):
            raise ValueError(f"is {quoted(as_text(value))}, and must be a list of calls such as {EXAMPLE}")
        listed = [listed]
    calls = []
    for number, entry in enumerate(listed, 1):
        try:
            calls.append(_expected(number, parsed(entry), arguments))
        except ValueError as fault:
            raise ValueError(f"has an entry, number {number}, {fault}") from None
    return calls


def _expected(number: int, entry: JSON, arguments: bool) -> Call:
    if isinstance(entry, str) and entry.strip() and set(entry).isdisjoint("({["):
        return Call(number, entry.strip(), None)
    if not isinstance(entry, dict):
        raise ValueError(f"that is {quoted(as_text(entry))}, and not a name or an object with name and arguments")
    if not (name := _name(entry)):
        raise ValueError('without a "name"')
    return Call(number, name, _expected_arguments(_function(entry)) if arguments else None)


def _expected_arguments(entry: dict[str, JSON]) -> JSON:
    """Arguments under a key that is not known would go unchecked, and let any call pass."""
    if entry.keys().isdisjoint(ARGUMENT_KEYS):
        if strays := [key for key in entry if key not in ("name", "id", "type")]:
            raise ValueError(f'with the key {quoted(strays[0])} and no "arguments"')
        return None
    if len(filled := [key for key in ARGUMENT_KEYS if not is_blank(parsed(entry.get(key)))]) > 1:
        raise ValueError(f'with both "{filled[0]}" and "{filled[1]}"; give all the arguments under one')
    if isinstance(stated := _arguments(entry), str) and stated.lstrip().startswith(("{", "[")):
        raise ValueError(f"whose arguments {quoted(stated)} are not JSON")
    return stated


def made_calls(value: JSON, input: JSON = None, *, settled: bool = False) -> list[Call] | None:
    """Of a list of steps, a conversation, a list of calls or one call. None for any other value.

    For a run's own steps it is `settled` which have failed.
    """
    listed = parsed(value)
    if messages_in(listed):
        listed, settled = conversation_steps(listed, input), True
    entries = listed if isinstance(listed, list) else [] if is_blank(listed) else [listed]
    if not all(isinstance(entry, dict) and ("kind" in entry or _name(entry)) for entry in entries):
        return None
    tools = (entry for entry in entries if entry.get("kind", "tool") == "tool")
    return [
        Call(number, _name(entry), _arguments(_function(entry)), _error(entry, settled))
        for number, entry in enumerate(tools, 1)
    ]


def _error(entry: dict[str, JSON], settled: bool) -> str | None:
    if error := entry.get("error"):
        return as_text(error)
    return None if settled or error is False else error_in(entry.get("output", entry.get("result")))


def steps_making(calls: list[Call]) -> list[Step]:
    """Those of a run that makes just these calls, without an error."""
    made = [new_step(str(call.number + 1), "tool", call.name, parent="1", input=call.arguments) for call in calls]
    return [new_step("1", "model", "assistant"), *made]


def _function(entry: dict[str, JSON]) -> dict[str, JSON]:
    """OpenAI's shape has the name and the arguments one level down."""
    return entry["function"] if isinstance(entry.get("function"), dict) else entry


def _name(entry: dict[str, JSON]) -> str:
    return name.strip() if isinstance(name := _function(entry).get("name"), str) else ""


def _arguments(entry: dict[str, JSON]) -> JSON:
    stated = (parsed(entry.get(key)) for key in ARGUMENT_KEYS)
    return next((each for each in stated if not is_blank(each)), {})
