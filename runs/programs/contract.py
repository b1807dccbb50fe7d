"""What a kind of program provides.

A kind that executes is a module, free of Django, with two functions:

    freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source     raises Refused
    open_runner(program: ProgramConfig, launch: Launch) -> Runner                 raises Refused
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from gauges.core.config import Config
from gauges.core.jsontext import JSON
from gauges.core.record import Record
from gauges.core.steps import Step
from gauges.core.usage import Usage

if TYPE_CHECKING:
    from gauges.core.providers.bill import Refusal
    from gauges.core.providers.client import ModelClient


@dataclass(frozen=True)
class Source:
    """A program's bytes, and what can be told of its model without running it.

    `uses_model` is False only if the program is known to call none, and None if nobody can tell.
    """

    files: Mapping[str, bytes] = field(default_factory=dict)
    uses_model: bool | None = None


@dataclass(frozen=True)
class Launch:
    """One pass of a program. `verify` raises Unavailable if the source has changed: call it before loading any."""

    workspace: Path
    config: Config
    models: "ModelClient"
    concurrency: int
    verify: Callable[[], None]
    seed: int = 0
    repeat: int = 1


@dataclass(slots=True)
class Outcome:
    """One execution. It failed if `error` is set.

    `settings` are the model settings seen while it ran, and `libraries` the versions of its model libraries.
    `served_model` is the one that the server says answered. `costs` are those of the calls seen inside a program, with
    None for an unknown one, and `refusal` says that its error came from a server. `steps` are those that it stated,
    and `step_spend` has what each cost, by id, where that is known. If it `is_traced`, its usage was only read from its
    spans, and so has no say in which model it is taken to use, nor in whether a spend cap can be kept.
    """

    output: JSON = None
    error: str | None = None
    facts: list[dict[str, JSON]] = field(default_factory=list)
    eligible: bool = True
    latency_ms: float | None = None
    model: str | None = None
    usage: Usage | None = None
    spend: float | None = None
    log: str = ""
    settings: dict[str, JSON] | None = None
    libraries: dict[str, str] | None = None
    thinking: str | None = None
    served_model: str | None = None
    costs: list[float | None] | None = None
    refusal: "Refusal | None" = None
    steps: list[Step] | None = None
    step_spend: dict[str, float] | None = None
    is_traced: bool = False

    def note(self, said: str) -> None:
        self.log = f"{self.log}\n{said}".lstrip()

    def added_to(self, case: Record) -> Record:
        return replace(case, output=self.output, facts=self.facts, stated_steps=self.steps)


class Runner(Protocol):
    """Made outside the event loop, then used on one.

    Many calls may wait at once: a runner holds to `Launch.concurrency`, and a timeout counts from a call's real start.
    A fault of one case is an Outcome with an error. Only Unavailable is raised.
    """

    async def run(self, input: JSON) -> Outcome: ...

    async def close(self) -> None: ...
