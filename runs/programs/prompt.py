"""A program that is a prompt on a model."""

from pathlib import Path

from gauges.core import template
from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers import structured
from gauges.core.providers.limit import Limit
from gauges.core.providers.prices import split_model
from gauges.core.record import MissingPath, Record
from runs.programs.contract import Launch, Outcome, Runner, Source


def paths(program: ProgramConfig) -> tuple[str, ...]:
    """The paths that the system message and the prompt name."""
    return template.placeholders(f"{program.system or ''}\n{program.prompt}")


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    if not (program.prompt or "").strip():
        raise Refused("The prompt is empty.", field="prompt")
    for path in paths(program):
        if path.partition(".")[0] != "input":
            raise Refused(
                f"The prompt names {{{{ {path} }}}}, but a program sees only its input, as in {{{{ input.text }}}}.",
                field="prompt",
            )
    if program.returns == {}:
        raise Refused("returns names no field. Leave it out to get the reply's text.", field="returns")
    if reserved := program.extra.keys() & {"model", "messages", "stream"}:
        raise Refused(f"extra cannot set {min(reserved)}.", field="extra")
    split_model(config, _model(program))
    return Source(uses_model=True)


def open_runner(program: ProgramConfig, launch: Launch) -> Runner:
    launch.models.prepare(split_model(launch.config, _model(program))[0])
    return _PromptRunner(program, launch)


def _model(program: ProgramConfig) -> str:
    if not program.model:
        raise Refused('A prompt program needs model = "provider/model".', field="model")
    return program.model


class _PromptRunner:
    def __init__(self, program: ProgramConfig, launch: Launch) -> None:
        self._program = program
        self._models = launch.models
        self._model = _model(program)
        self._settings = program.sampling()
        self._schema = structured.response_schema(program.returns) if program.returns else None
        instruction = structured.format_instruction(program.returns) if program.returns else None
        system = "\n\n".join(filter(None, (program.system, instruction)))
        self._templates = [(role, text) for role, text in (("system", system), ("user", program.prompt)) if text]
        self._slots = Limit(launch.concurrency)

    async def run(self, input: JSON) -> Outcome:
        record = Record(input=input)
        try:
            messages = [{"role": role, "content": template.fill(text, record.at)} for role, text in self._templates]
        except MissingPath as fault:
            error = f"The prompt names {fault.path}, which this input does not have."
            return Outcome(error=error, model=self._model, settings=self._settings)
        async with self._slots:
            try:
                reply = await self._models.chat(
                    self._model, messages, self._settings, self._schema, self._program.timeout
                )
            except Unavailable as outage:
                self._slots.turn_away(str(outage))
                raise
        outcome = Outcome(
            error=reply.error,
            latency_ms=reply.latency_ms,
            model=self._model,
            usage=reply.usage,
            spend=reply.spend,
            settings=self._settings,
            log=reply.warning,
            thinking=reply.thinking or structured.split_thinking(reply.text)[0] or None,
            served_model=reply.served_model,
        )
        try:
            outcome.output = None if reply.error else self._read(reply.text)
        except ValueError as fault:
            outcome.error = str(fault)
        if outcome.error:
            outcome.log = "\n\n".join(filter(None, (reply.warning, reply.text)))
        return outcome

    async def close(self) -> None:
        """The model client belongs to the caller."""

    def _read(self, text: str) -> JSON:
        if not (fields := self._program.returns):
            return structured.without_thinking(text)
        found = structured.find_object(text, fields)
        structured.require_fields(found, fields)
        return {name: found[name] for name in fields}
