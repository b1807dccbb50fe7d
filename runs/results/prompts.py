"""The requests that a prompt program or a model judge would send, found by running it with a client that sends none."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from django.conf import settings

from gauges.core import judges
from gauges.core.config import Config, ProgramConfig
from gauges.core.jsontext import JSON, as_text, dumps
from gauges.core.judges.contract import Runtime
from gauges.core.providers.client import ModelClient
from gauges.core.providers.forecast import TOKENS_PER_MESSAGE, Range, size_of
from gauges.core.providers.messages import text_of
from gauges.core.record import MissingPath, Record
from gauges.models import GaugeVersion
from runs.programs import prompt
from runs.programs.contract import Launch

MADE_ROOTS = ("output", "facts", "steps")
VERDICT, CLAIMS = Range(10, 100, 500), Range(10, 300, 2000)
_BLANKS: dict[str, JSON] = {"bool": True, "int": 1, "float": 0.5, "list": [], "object": {}}


@dataclass(frozen=True)
class Prompt:
    """Sizes are in tokens. Only some vendors bill for the schema."""

    size: float
    schema_size: float
    settings: Mapping[str, JSON]


@dataclass(slots=True)
class Unmade(Record):
    """A case whose run is yet to be made. Any path into the output gives a blank, of the type in `types`."""

    types: Mapping[str, str] = field(default_factory=dict)

    def at(self, path: str) -> JSON:
        if path.removeprefix("record.").partition(".")[0] in MADE_ROOTS:
            return _BLANKS.get(self.types.get(path, ""), "…")
        return Record.at(self, path)


class _Asked(Exception):
    def __init__(self, request: Prompt) -> None:
        self.request = request


class _Unsent(ModelClient):
    def prepare(self, provider: str) -> None:
        """No key is read, and no connection made."""

    async def chat(
        self,
        model: str,
        messages: Sequence[Mapping[str, JSON]],
        settings: Mapping[str, JSON],
        schema: JSON = None,
        *_: Any,
        tools: Sequence[JSON] = (),
        **__: Any,
    ) -> NoReturn:
        size = sum(size_of(text_of(message)) + TOKENS_PER_MESSAGE for message in messages)
        size += size_of(as_text(tools)) if tools else 0
        raise _Asked(Prompt(size, size_of(dumps(schema)) if schema else 0, settings))


def program_prompts(config: Config, program: ProgramConfig, records: Sequence[Record]) -> list[Prompt | None]:
    """One for each record, or None where no call would be made."""
    runner = prompt.open_runner(program, Launch(settings.WORKSPACE, config, _Unsent(config), 1, lambda: None))
    return _collect(lambda record: runner.run(record.input), records)


def judge_prompts(config: Config, version: GaugeVersion, records: Sequence[Record]) -> list[Prompt | None]:
    """One for each record, or None where no call would be made."""
    models = _Unsent(config)
    judge = judges.open_judge(version.spec, version.frozen(), Runtime(config, models, settings.WORKSPACE))
    types = {binding["path"]: binding["type"] for binding in version.definition.get("bindings", ())}

    def ask(record: Record) -> Awaitable[object]:
        record = replace(record, inputs=dict.fromkeys(version.spec.inputs, 0.5))
        if not isinstance(record, Unmade):
            return judge.judge(record)
        record.types = types
        return _past_the_gate(models, version, record) if version.kind == "metric" else judge.judge(record)

    return _collect(ask, records)


def usual_reply(version: GaugeVersion) -> Range:
    """The tokens of a judge's reply without thinking, for as long as no call has shown them."""
    if version.kind == "rubric":
        return VERDICT * Range.around(len(version.definition["criteria"]))
    return CLAIMS if version.kind == "claims" else VERDICT


async def _past_the_gate(models: ModelClient, version: GaugeVersion, record: Unmade) -> None:
    """A blank output would fail a metric's gate, which the real one may pass."""
    from gauges.core.judges.semantic import check_constraints

    metric = version.definition
    stated = record.at(metric["semantic"]["constraints"])
    await check_constraints(
        models,
        version.model or "",
        source=as_text(record.at(metric["source"])) if metric.get("source") else None,
        candidate="",
        constraints=[as_text(one) for one in (stated if isinstance(stated, list) else [stated]) if one],
        timeout=version.spec.timeout,
    )


def _collect(ask: Callable[[Record], Awaitable[object]], records: Sequence[Record]) -> list[Prompt | None]:
    async def one(record: Record) -> Prompt | None:
        try:
            await ask(record)
        except _Asked as asked:
            return asked.request
        except MissingPath:
            pass
        return None

    async def each() -> list[Prompt | None]:
        return [await one(record) for record in records]

    return asyncio.run(each())
