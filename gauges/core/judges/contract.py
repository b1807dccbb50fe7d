"""What a kind of judge provides.

A kind is a module with two functions:

    freeze(gauge: GaugeSpec, sources: Sources) -> Frozen                    raises Refused
    open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge  raises Refused
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

from gauges.core.config import Config
from gauges.core.decision import Judgment
from gauges.core.jsontext import JSON
from gauges.core.record import Record

if TYPE_CHECKING:
    from gauges.core.providers.client import ModelClient


@dataclass(frozen=True)
class Sources:
    """Where a declaration's parts are found.

    `uploads` holds files that were typed or uploaded on a page; they come before the workspace's.
    `metric` gives the definition of a stored metric version by name and version, or raises Refused.
    """

    workspace: Path
    config: Config
    metric: Callable[[str, str], dict[str, JSON]]
    uploads: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Frozen:
    """All that decides a judge's judgments, equal on any machine: no secret, time or absolute path.

    `model` is the provider/model that it calls, which makes it paid. `paths` are the record's paths that it binds.
    `from_page` says that a file was typed or uploaded. It decides where a judge may run, and is no part of a version.
    """

    definition: dict[str, JSON]
    files: Mapping[str, bytes] = field(default_factory=dict)
    model: str | None = None
    paths: tuple[str, ...] = ()
    from_page: bool = False


@dataclass(frozen=True)
class Runtime:
    config: Config
    models: "ModelClient"
    workspace: Path = field(default_factory=Path.cwd)


class Judge(Protocol):
    """Made outside the event loop, then used on one. Many calls may wait at once; a judge bounds its own work.

    A fault of the judge is a Judgment with that status. Only Unavailable is raised, and MissingPath for a bound path.
    """

    async def judge(self, record: Record) -> Judgment: ...

    async def close(self) -> None: ...


JudgeFunction: TypeAlias = Callable[[Record], Awaitable[Judgment]]
