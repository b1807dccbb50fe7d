"""How the calls that a run made fall short of the expected ones, as data for a page and as a sentence."""

import json
from collections import defaultdict, deque
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, TypeAlias

from gauges.core.jsontext import JSON
from gauges.core.metrics.calls import ABSENT, Call
from gauges.core.wording import counted, shortened

Match: TypeAlias = Literal["subset", "ordered", "exact"]

MOST_FAULTS, MOST_DIFFERENCES, MOST_IN_REASON = 10, 12, 3
LONGEST_KEPT, LONGEST_IN_REASON = 600, 120


@dataclass(frozen=True)
class ShownCall:
    """`number` is its place among the expected calls, or among the run's. `arguments` is JSON text, cut if long."""

    number: int
    name: str
    arguments: str | None

    @property
    def text(self) -> str:
        return f"{shortened(self.name, LONGEST_IN_REASON)} {shortened(self.arguments or '', LONGEST_IN_REASON)}".strip()


@dataclass(frozen=True)
class WrongArgument:
    """A side that lacks the argument has None."""

    argument: str
    expected: str | None
    made: str | None

    @property
    def text(self) -> str:
        path, expected, made = (side and shortened(side, LONGEST_IN_REASON) for side in vars(self).values())
        if made is None:
            return f"{path} is absent, and should be {expected}"
        return f"{path} is {made}, " + ("and should be absent" if expected is None else f"not {expected}")


@dataclass(frozen=True)
class Fault:
    """`call` is an expected call, but for an `unexpected` one. `nearest` is the run's call that is most like it.

    `too_few`: it was made, but less often than it is listed. `out_of_order`: it was made, but not in its turn.
    """

    kind: Literal["missing", "too_few", "out_of_order", "unexpected"]
    call: ShownCall
    nearest: ShownCall | None = None
    differences: tuple[WrongArgument, ...] = ()
    more_differences: int = 0

    @property
    def text(self) -> str:
        if self.kind == "unexpected":
            return f"call {self.call.number}, {self.call.text}, was not expected"
        if self.nearest is None:
            return f"missing {self.call.text}; that tool was never called"
        if self.kind == "too_few":
            return f"missing {self.call.text}, which was made less often than it is listed"
        if self.kind == "out_of_order":
            place = f"it is number {self.call.number} of those expected, and was made as call {self.nearest.number}"
            return f"{self.call.text} is out of order: {place}"
        text = f"missing {self.call.text}; the nearest is call {self.nearest.number}"
        if self.nearest.name != self.call.name:
            text += f", to {shortened(self.nearest.name, LONGEST_IN_REASON)}"
        said = [each.text for each in self.differences[:MOST_IN_REASON]]
        if more := len(self.differences) + self.more_differences - len(said):
            said.append(f"and {counted(more, 'more difference')}")
        return f"{text}, where {'; '.join(said)}" if said else text


@dataclass(frozen=True)
class Shortfall:
    """`found` counts the expected calls that were made. `faults` are the first of them, and `more` counts the rest."""

    expected: int
    made: int
    found: int
    faults: list[Fault]
    more: int

    @property
    def text(self) -> str:
        text = self.faults[0].text if self.made else f"missing {self.faults[0].call.text}; no tool was called"
        others = len(self.faults) - 1 + self.more
        return f"{text} (and {counted(others, 'more fault')})" if others else text


def holds(expected: list[Call], made: list[Call], match: Match) -> bool:
    if match == "exact":
        return len(expected) == len(made) and all(map(Call.accepts, expected, made))
    if match == "ordered":
        return _out_of_turn(expected, made) is None
    return len(_paired(expected, made)) == len(expected)


def shortfall(expected: list[Call], made: list[Call], match: Match) -> Shortfall:
    """For calls of which `holds` is false."""
    pairs = _paired(expected, made)
    used = {call.number for call in pairs.values()}
    missing = [call for call in expected if call.number not in pairs]
    spare = {call.number: call for call in made if call.number not in used}
    faults = []
    for call in missing[:MOST_FAULTS]:
        faults.append(fault := _missing(call, list(spare.values()), made))
        spare.pop(fault.nearest.number if fault.nearest else 0, None)
    unexpected = list(spare.values()) if match == "exact" else []
    faults += [Fault("unexpected", _shown(call)) for call in unexpected[: MOST_FAULTS - len(faults)]]
    more = len(missing) + len(unexpected) - len(faults)
    if not faults:
        late = _out_of_turn(expected, made)
        assert late is not None
        faults = [Fault("out_of_order", _shown(late), _shown(pairs[late.number]))]
    return Shortfall(len(expected), len(made), len(pairs), faults, more)


def _paired(expected: list[Call], made: list[Call]) -> dict[int, Call]:
    """A largest matching, by the expected calls' numbers. One that takes any arguments picks last."""
    pairs: dict[int, Call] = {}
    for by_name in (False, True):
        wanted = [call for call in expected if (call.arguments is None) == by_name]
        names, used = {call.name for call in wanted}, {call.number for call in pairs.values()}
        free: dict[object, deque[Call]] = defaultdict(deque)
        for call in made:
            if call.name in names and call.number not in used:
                free[call.name if by_name else call.key].append(call)
        for call in wanted:
            if fitting := free[call.name if by_name else call.key]:
                pairs[call.number] = fitting.popleft()
    return pairs


def _out_of_turn(expected: list[Call], made: list[Call]) -> Call | None:
    """The first expected call that was not made after those before it."""
    rest = iter(made)
    return next((call for call in expected if not any(map(call.accepts, rest))), None)


def _missing(call: Call, spare: list[Call], made: list[Call]) -> Fault:
    """The nearest is a call to that tool, and by preference one that nothing else explains; else to a tool like it."""
    rivals = _named(call.name, spare) or _named(call.name, made)
    if not rivals:
        alike = get_close_matches(call.name[:100], {each.name for each in spare}, n=1, cutoff=0.8)
        rivals = [each for each in spare if each.name in alike or (call.arguments and each.key[1] == call.key[1])]
    if not rivals:
        return Fault("missing", _shown(call))
    found = ((each, [] if call.arguments is None else list(call.differences(each))) for each in rivals)
    nearest, differences = min(found, key=lambda pair: len(pair[1]))
    kept = tuple(
        WrongArgument(_kept(path) or "the input", _json(a), _json(b)) for path, a, b in differences[:MOST_DIFFERENCES]
    )
    kind: Literal["too_few", "missing"] = "too_few" if call.accepts(nearest) else "missing"
    return Fault(kind, _shown(call), _shown(nearest), kept, len(differences) - len(kept))


def _named(name: str, calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.name == name]


def _shown(call: Call) -> ShownCall:
    return ShownCall(call.number, _kept(call.name), None if call.arguments is None else _json(call.arguments))


def _json(value: JSON) -> str | None:
    return None if value is ABSENT else _kept(json.dumps(value, ensure_ascii=False))


def _kept(text: str) -> str:
    return shortened(text, LONGEST_KEPT)
