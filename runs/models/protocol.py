"""An evaluation's protocol: all that its numbers depend on, fingerprinted part by part.

No part holds a secret, a time, an absolute path or a number that only this workspace knows. Every field has a default,
which stands in where a protocol was stored before that field or its part existed.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Self, TypeVar

from gauges.core.jsontext import JSON, fingerprint
from gauges.core.wording import counted
from gauges.database import JSONText

T = TypeVar("T")


@dataclass(frozen=True)
class CasesPart:
    count: int = 0
    content: str = ""

    @property
    def text(self) -> str:
        return f"{counted(self.count, 'case')} ({self.content[:12]})"


@dataclass(frozen=True)
class GaugeIdentity:
    version: str = ""
    kind: str = ""
    model: str | None = None
    metric: str | None = None


@dataclass(frozen=True)
class GaugesPart:
    versions: dict[str, GaugeIdentity] = field(default_factory=dict)
    failure_score: float | None = None


@dataclass(frozen=True)
class ModelPart:
    """`uses_model` is None where that is unknown."""

    uses_model: bool | None = None
    provider: str | None = None
    model: str | None = None
    settings: dict[str, JSON] = field(default_factory=dict)


@dataclass(frozen=True)
class ProgramPart:
    name: str = ""
    version: str = ""
    git_revision: str | None = None
    git_dirty: bool | None = None


@dataclass(frozen=True)
class OptimizationPart:
    optimization_allowed: bool = False


@dataclass(frozen=True)
class DatasetPart:
    name: str = ""
    version: str = ""
    split: str | None = None
    limit: int | None = None


@dataclass(frozen=True)
class SelectionPart:
    """Only an evaluation whose cases were drawn with a `seed`, or `named` one by one, has this part."""

    sample: int | None = None
    seed: int | None = None
    named: bool = False


@dataclass(frozen=True)
class SettingsPart:
    seed: int | None = None
    repeats: int | None = None
    spend_cap: float | None = None
    timeout: float | None = None
    concurrency: int | None = None


@dataclass(frozen=True)
class EnvironmentPart:
    evalsite: str | None = None
    python: str | None = None


@dataclass(frozen=True)
class StoredPart:
    name: str
    fingerprint: str
    content: dict[str, JSON]


@dataclass(frozen=True)
class Protocol:
    """`stored` is the JSON as it was sealed, which is never rewritten. A scoring's is empty."""

    stored: dict[str, JSON] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.stored)

    @classmethod
    def sealed(cls, contents: Mapping[str, dict[str, JSON]]) -> Self:
        """The parts, each with its fingerprint, and the fingerprint of them all."""
        parts = {name: {"fingerprint": fingerprint(content)} | content for name, content in contents.items()}
        return cls({"fingerprint": fingerprint(contents)} | parts)

    def having(self, **parts: Any) -> Self:
        """Sealed anew, with these parts added or replaced."""
        kept = {part.name: part.content for part in self.parts}
        return self.sealed(kept | {name: asdict(part) for name, part in parts.items()})

    @property
    def fingerprint(self) -> str:
        return self.stored.get("fingerprint", "")

    @cached_property
    def parts(self) -> list[StoredPart]:
        """Those that it was stored with, whether or not this release knows them."""
        return [
            StoredPart(name, part["fingerprint"], {key: value for key, value in part.items() if key != "fingerprint"})
            for name, part in self.stored.items()
            if name != "fingerprint"
        ]

    @property
    def cases(self) -> CasesPart:
        return _typed(CasesPart, self.stored.get("cases", {}))

    @property
    def gauges(self) -> GaugesPart:
        part = self.stored.get("gauges", {})
        versions = {name: _typed(GaugeIdentity, gauge) for name, gauge in part.get("versions", {}).items()}
        return _typed(GaugesPart, part | {"versions": versions})

    @property
    def model(self) -> ModelPart:
        return _typed(ModelPart, self.stored.get("model", {}))

    @property
    def program(self) -> ProgramPart:
        return _typed(ProgramPart, self.stored.get("program", {}))

    @property
    def optimization(self) -> OptimizationPart:
        return _typed(OptimizationPart, self.stored.get("optimization", {}))

    @property
    def dataset(self) -> DatasetPart:
        return _typed(DatasetPart, self.stored.get("dataset", {}))

    @property
    def selection(self) -> SelectionPart:
        return _typed(SelectionPart, self.stored.get("selection", {}))

    @property
    def settings(self) -> SettingsPart:
        return _typed(SettingsPart, self.stored.get("settings", {}))

    @property
    def environment(self) -> EnvironmentPart:
        return _typed(EnvironmentPart, self.stored.get("environment", {}))


def _typed(shape: type[T], stored: dict[str, JSON]) -> T:
    known = {each.name for each in fields(shape)}  # type: ignore[arg-type]
    return shape(**{key: value for key, value in stored.items() if key in known})


class ProtocolField(JSONText):
    """Migrations see a plain JSONText, so that they do not depend on the classes above."""

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "gauges.database.JSONText", arguments, options | {"default": dict}

    def from_db_value(self, value: str | None, expression: object, connection: object) -> Protocol:
        return Protocol(super().from_db_value(value, expression, connection))

    def get_prep_value(self, value: Any) -> str | None:
        return super().get_prep_value(value.stored)
