"""The errors that are shown to people, without a traceback, and the advice that comes with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Action(Enum):
    """What advice tells someone to do. Each front end words it as its own link, route or command."""

    EDIT_CONFIG = auto()
    IMPORT_DATASET = auto()
    NAME_INPUT = auto()
    LIST_EVALUATIONS = auto()
    SET_CAP = auto()
    RESUME = auto()
    RETRY = auto()
    REPEAT = auto()
    SET_REPEATS = auto()
    RESCORE = auto()
    SCORE = auto()
    SET_BASELINE = auto()
    REPLACE_BASELINE = auto()
    SHARE_CASES = auto()
    VARY_MODEL = auto()
    EXPORT_BUNDLE = auto()
    PIN = auto()


@dataclass(frozen=True)
class Advice:
    """`text` suits every front end and has no full stop. `lines` are for evalsite.toml."""

    action: Action
    text: str
    evaluations: tuple[int, ...] = ()
    gauges: tuple[str, ...] = ()
    lines: str = ""
    repeats: int = 0

    def __str__(self) -> str:
        return f"{self.text}:\n{self.lines}" if self.lines else f"{self.text}."


class Refused(Exception):
    """Bad input or a failed check. `field` names the form field or JSON key at fault, if one is."""

    def __init__(self, message: str, *, field: str | None = None, advice: Sequence[Advice] = ()) -> None:
        super().__init__(message)
        self.message, self.field, self.advice = message, field, advice

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, word: Callable[[Advice], str]) -> str:
        """The message, followed by its advice in a front end's words."""
        return ("\n" if "\n" in self.message else " ").join([self.message, *map(word, self.advice)])


class NotFound(Refused):
    """A name or id that nothing has."""


class Unavailable(Exception):
    """Something outside the case is wrong, such as a provider that is down. Work pauses rather than score zeros."""
