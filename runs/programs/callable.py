"""A program that lives in a caller of `evaluate`. Only the process that serves that caller can run it."""

import asyncio
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.secrets import Secrets
from runs.programs.contract import Outcome

if TYPE_CHECKING:
    from runs.models import Evaluation, ProgramVersion


class CallableConfig(ProgramConfig):
    """No file or page can declare one. `unseen` says what it depends on that its version could not take in."""

    callable: str
    unseen: list[str] = []

    def _kinds(self) -> list[str]:
        return [*super()._kinds(), "callable"]


class Answer(NamedTuple):
    """`reply` is JSON, as a declared Python program's host gives it, and `steps` has a step on each line."""

    reply: str
    steps: str


class Caller(Protocol):
    def ask(self, **question: JSON) -> Future[Answer]: ...


_callers: dict[int, Caller] = {}


def connect(version: "ProgramVersion", caller: Caller) -> None:
    _callers[version.pk] = caller


def read_declaration(declaration: JSON) -> ProgramConfig:
    """Of a stored version, whatever its kind."""
    is_callable = isinstance(declaration, dict) and "callable" in declaration
    return (CallableConfig if is_callable else ProgramConfig).model_validate(declaration)


def lives_elsewhere(name: str) -> str:
    return f"Program {name} is a callable that was given to evaluate(), and only the Python that has it can run it."


def require_caller(evaluation: "Evaluation") -> None:
    """Before work goes on. Runs that are stored can be judged anywhere."""
    if not evaluation.needs_caller or evaluation.program.pk in _callers:
        return
    if slot := evaluation.slots.filter(done=False, run=None).first():
        name, way = evaluation.program.program.name, "retry" if slot.replaces else "resume"
        raise Refused(f"{lives_elsewhere(name)} There, call evaluate({name}, {way}={evaluation.pk}).")


class CalledBack:
    """The Runner. It has no timeout, since nothing may end a call in someone else's process."""

    def __init__(self, version: "ProgramVersion", program: CallableConfig, config: Config, concurrency: int) -> None:
        from runs.programs.replies import Replies

        if version.pk not in _callers:
            raise Unavailable(lives_elsewhere(version.program.name))
        self._caller, self._alone = _callers[version.pk], concurrency == 1
        self._places = asyncio.Semaphore(concurrency)
        self._replies = Replies(program, config, Secrets(config))
        self._outage: str | None = None

    async def run(self, input: JSON) -> Outcome:
        async with self._places:
            if self._outage is None:
                answer = await asyncio.wrap_future(self._caller.ask(input=input, alone=self._alone))
                if "unavailable" not in (reply := self._replies.parse(answer.reply)):
                    return self._replies.outcome(reply, answer.steps, ended=True)
                self._outage = reply["unavailable"]
        raise Unavailable(self._outage)

    async def close(self) -> None:
        """The caller outlives a pass."""
