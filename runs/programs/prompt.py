"""A program that is a prompt on a model."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from gauges.core import template
from gauges.core.config import Config, ProgramConfig
from gauges.core.conversations import turns_of
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON, as_text, storable
from gauges.core.providers import structured
from gauges.core.providers.limit import Limit
from gauges.core.providers.messages import Message, chat_messages, chat_tools, text_of
from gauges.core.providers.prices import split_model
from gauges.core.providers.reply import Reply
from gauges.core.record import MissingPath, Record
from gauges.core.stated_steps import LONGEST_NAME, MOST_STEPS
from gauges.core.steps import Step, new_step
from runs.programs.contract import Launch, Outcome, Runner, Source

_Part = TypeVar("_Part")


def paths(program: ProgramConfig) -> tuple[str, ...]:
    """The paths that the system message and the prompt name, and those of the conversation and the tools."""
    named = template.placeholders(f"{program.system or ''}\n{program.prompt or ''}")
    return tuple(dict.fromkeys([*named, *_whole_parts(program).values()]))


def _whole_parts(program: ProgramConfig) -> dict[str, str]:
    return {key: path for key in ("messages", "tools") if isinstance(path := getattr(program, key), str)}


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    if not (program.prompt or "").strip() and not (program.prompt is None and program.messages is not None):
        raise Refused("The prompt is empty.", field="prompt")
    for key, path in _whole_parts(program).items():
        if path.partition(".")[0] != "input":
            raise Refused(f'{key} must be a path into the input, such as "input.{key}", without braces.', field=key)
    if isinstance(program.tools, list):
        try:
            if not chat_tools(program.tools):
                raise ValueError("is empty. Leave it out to offer none")
            if storable(text := as_text(program.tools)) != text:
                raise ValueError("holds half of a surrogate pair")
        except ValueError as fault:
            raise Refused(f"tools {fault}.", field="tools") from None
    for path in paths(program):
        if path.partition(".")[0] != "input":
            raise Refused(
                f"The prompt names {{{{ {path} }}}}, but a program sees only its input, as in {{{{ input.text }}}}.",
                field="prompt",
            )
    if program.returns == {}:
        raise Refused("returns names no field. Leave it out to get the reply's text.", field="returns")
    if reserved := program.extra.keys() & {"model", "messages", "stream", *["tools"] * (program.tools is not None)}:
        raise Refused(f"extra cannot set {min(reserved)}.", field="extra")
    split_model(config, _model(program))
    return Source(uses_model=True)


def open_runner(program: ProgramConfig, launch: Launch) -> Runner:
    launch.models.prepare_for(_model(program))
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
        self._instruction = structured.format_instruction(program.returns) if program.returns else None
        self._tools = chat_tools(program.tools) if isinstance(program.tools, list) else []
        self._slots = Limit(launch.concurrency)

    async def run(self, input: JSON) -> Outcome:
        record = Record(input=input)
        try:
            messages, offered = self._messages(record), self._program.tools
            tools = _part(record, offered, chat_tools) if isinstance(offered, str) else self._tools
        except MissingPath as fault:
            error = f"The prompt names {fault.path}, which this input does not have."
            return Outcome(error=error, model=self._model, settings=self._settings)
        except ValueError as fault:
            return Outcome(error=str(fault), model=self._model, settings=self._settings)
        async with self._slots:
            try:
                reply = await self._models.chat(
                    self._model, messages, self._settings, self._schema, self._program.timeout, tools=tools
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
            outcome.output = None if reply.error else self._read(reply)
        except ValueError as fault:
            outcome.error = str(fault)
        if outcome.error:
            outcome.log = "\n\n".join(filter(None, (reply.warning, reply.text)))
        if offered is not None:
            outcome.steps = _steps(messages, reply, outcome)
            outcome.step_spend = {} if reply.spend is None else {outcome.steps[0]["id"]: reply.spend}
        return outcome

    async def close(self) -> None:
        """The model client belongs to the caller."""

    def _messages(self, record: Record) -> list[Message]:
        """The program's system message takes the place of the conversation's own. Raises MissingPath and ValueError."""
        program = self._program
        turns = _part(record, program.messages, chat_messages) if program.messages else []
        system = "\n\n".join(filter(None, (program.system, self._instruction)))
        system = template.fill(system, record.at)
        if has_system := bool(program.system or self._instruction):
            own = list(takewhile(lambda turn: turn["role"] in ("system", "developer"), turns))
            del turns[: len(own)]
            system = system if program.system else "\n\n".join([*map(text_of, own), system])
        if program.prompt:
            turns.append({"role": "user", "content": template.fill(program.prompt, record.at)})
        if not turns:
            raise ValueError(f"{program.messages} holds no message to answer.")
        return [{"role": "system", "content": system}, *turns] if has_system else turns

    def _read(self, reply: Reply) -> JSON:
        if len(reply.tool_calls) >= MOST_STEPS:
            raise ValueError(
                f"The reply has {len(reply.tool_calls):,} tool calls, and a run at most {MOST_STEPS:,} steps."
            )
        if reply.tool_calls:
            return _said(reply)
        if not (fields := self._program.returns):
            return structured.without_thinking(reply.text)
        found = structured.find_object(reply.text, fields)
        structured.require_fields(found, fields)
        return {name: found[name] for name in fields}


def _part(record: Record, path: str, read: Callable[[JSON], _Part]) -> _Part:
    try:
        return read(record.at(path))
    except ValueError as fault:
        raise ValueError(f"{path} {fault}.") from None


def _said(reply: Reply) -> dict[str, JSON]:
    text = structured.split_thinking(reply.text)[1].strip()
    return {"role": "assistant", "content": text or None} | (
        {"tool_calls": reply.tool_calls} if reply.tool_calls else {}
    )


def _steps(messages: list[Message], reply: Reply, outcome: Outcome) -> list[Step]:
    """The call of the model, and beneath it each call that it asks for. No tool is run, so none has a result."""
    started = datetime.now(UTC) - timedelta(milliseconds=reply.latency_ms or 0)
    asked = new_step("1", "model", outcome.model or "model", input={"messages": messages}, output=_said(reply))
    asked["error"], asked["started_at"], asked["latency_ms"] = reply.error, started.isoformat(), reply.latency_ms
    asked["model"], asked["usage"] = outcome.model, asdict(reply.usage) if reply.usage else None
    calls = [] if outcome.error else [call for turn in turns_of(asked["output"]) or () for call in turn.calls]
    return [asked] + [
        new_step(
            str(number), "tool", call.name[:LONGEST_NAME] or "tool", parent="1", input=call.arguments, error=call.error
        )
        for number, call in enumerate(calls, 2)
    ]
