"""A metric version: from what is declared to the canonical definition that is fingerprinted and stored."""

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gauges.core.config import Section
from gauges.core.config_file import check_name, keys_at
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical, loads
from gauges.core.metrics.check import EDITION, ROLES, Check, RecordPath
from gauges.core.metrics.comparing import Comparing
from gauges.core.metrics.registry import CHECKS
from gauges.core.metrics.tools import STEPS, OnSteps
from gauges.core.record import Record
from gauges.core.wording import suggestion

_NOTHING: Mapping[str, dict[str, JSON]] = MappingProxyType({})
_UNSTORED_KEYS = ("extends", "known_defects")


class Use(Section):
    """A check by name. Its other keys are that check's options."""

    model_config = ConfigDict(extra="allow")

    check: str

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.check not in CHECKS:
            close = difflib.get_close_matches(self.check, CHECKS, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the checks are {', '.join(CHECKS)}"
            raise ValueError(f'there is no check "{self.check}"; {advice}')
        try:
            self.build()
        except ValidationError as error:
            fault = _describe(error, CHECKS[self.check].model, type(self).model_fields)
            raise ValueError(f"{self.check}: {fault}") from None
        return self

    def build(self, **roles: str) -> Check:
        return CHECKS[self.check].model.model_validate(roles | (self.model_extra or {}))

    @property
    def is_on_steps(self) -> bool:
        return issubclass(CHECKS[self.check].model, OnSteps)

    @property
    def options(self) -> dict[str, JSON]:
        return self.build().model_dump(exclude_defaults=True, by_alias=True)

    def to_json(self) -> dict[str, JSON]:
        return self.model_dump(include=set(type(self).model_fields), exclude_defaults=True) | self.options


class GateCheck(Use):
    at_least: float = Field(1.0, gt=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"check": given} if isinstance(given, str) else given


class Component(Use):
    weight: float = Field(ge=0, le=1)


class Semantic(Section):
    """`wording` is set when a gauge is frozen: it numbers the prompt that asks for the verdicts."""

    constraints: RecordPath
    model: str | None = Field(None, pattern=r"^[^/\s]+/\S+$")
    cap: float = Field(0.3, ge=0, le=1)
    wording: int | None = None


class MetricDefinition(Section):
    edition: int = Field(1, ge=1, le=EDITION, strict=True)
    candidate: RecordPath = "output"
    unwrap: str | None = Field(None, min_length=1)
    source: RecordPath | None = None
    reference: RecordPath | None = None
    gate: list[GateCheck] = []
    weights: dict[str, Component] = {}
    pass_at: float | None = Field(None, gt=0, le=1)
    semantic: Semantic | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(given.get("weights"), dict)):
            return given
        weights = {
            name: {"check": name} | (entry if isinstance(entry, dict) else {"weight": entry})
            for name, entry in given["weights"].items()
        }
        return given | {"weights": dict(sorted(weights.items()))}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.gate or self.weights or self.semantic):
            raise ValueError("it needs a gate or weights, such as weights = { exact_match = 1 }")
        if self.unwrap and (self.semantic or any(check.candidate != "output" for check in self.checks)):
            raise ValueError("unwrap is for a metric whose checks all judge the whole output, with no semantic factor")
        total = math.fsum(component.weight for component in self.weights.values())
        if self.weights and abs(total - 1) > 1e-6:
            raise ValueError(f"the weights add up to {total:.7g}, and must add up to 1")
        for use in self.uses:
            check = self.bind(use)
            if isinstance(check, Comparing) and use.model_extra and check.any_of == (self.edition > 1):
                # The edition's default, which is left out of the definition like any other.
                use.model_extra.pop("any_of", None)
            for role in check.required_roles():
                if not getattr(check, role):
                    answer = "reference.calls" if use.is_on_steps else "reference.answer"
                    example = "input.text" if role == "source" else answer
                    raise ValueError(f'{use.check} needs a {role}: add its path, such as {role} = "{example}"')
        return self

    def bind(self, use: Use) -> Check:
        """The check, reading this metric's paths wherever it names none of its own."""
        roles = {role: path for role in ROLES if (path := getattr(self, role))}
        check = use.build(**roles | ({"candidate": self._steps_path} if use.is_on_steps else {}))
        if isinstance(check, Comparing) and check.any_of is None:
            return check.model_copy(update={"any_of": self.edition > 1})
        return check

    @property
    def _steps_path(self) -> str:
        """A check of tools takes the metric's candidate only if that names a field, and nothing else would read it."""
        is_theirs = not self.semantic and all(use.is_on_steps for use in self.uses)
        return self.candidate if is_theirs and self.candidate != "output" else STEPS

    @property
    def uses(self) -> tuple[Use, ...]:
        return *self.gate, *self.weights.values()

    @property
    def checks(self) -> list[Check]:
        """All of them, bound, and the weighted ones first."""
        return [self.bind(use) for use in (*self.weights.values(), *self.gate)]

    @property
    def paths(self) -> tuple[str, ...]:
        """The paths that scoring reads."""
        paths = [path for use in self.uses for path in self.bind(use).paths()]
        if self.semantic:
            paths += filter(None, (self.candidate, self.source, self.semantic.constraints))
        return tuple(dict.fromkeys(paths))

    def to_json(self) -> dict[str, JSON]:
        """Options at their defaults are left out, so that an option added later changes no fingerprint."""
        parts = self.model_dump(include={*ROLES, "unwrap", "pass_at", "semantic"}, exclude_none=True)
        if self.edition > 1:
            parts["edition"] = self.edition
        if self.gate:
            parts["gate"] = [use.to_json() for use in self.gate]
        if self.weights:
            parts["weights"] = {
                name: use.weight if use.check == name and not use.options else use.to_json()
                for name, use in self.weights.items()
            }
        return loads(canonical(parts))


@dataclass(frozen=True)
class Resolved:
    definition: dict[str, JSON]
    known_defects: list[str]


def resolve_versions(
    name: str, declared: Mapping[str, dict[str, JSON]], stored: Mapping[str, dict[str, JSON]] = _NOTHING
) -> dict[str, Resolved]:
    """Resolve each declared version. `extends` looks among the declared versions first, then the stored."""
    check_name(name, "metric")
    for version in declared:
        check_name(version, "metric version", "version")
    if "latest" in declared:
        raise Refused(f'{name}@latest: a version never moves, so name it like "v1".', field="version")
    return {version: _resolve(name, version, declared, stored) for version in declared}


def unwrapped(record: Record, key: str | None) -> Record:
    """The record as a metric with that `unwrap` reads it."""
    is_wrapped = key is not None and isinstance(record.output, dict) and key in record.output
    return replace(record, output=record.output[key]) if is_wrapped else record


def without_semantic(definition: dict[str, JSON]) -> dict[str, JSON]:
    """The part of a version that calls no model."""
    rest = {key: value for key, value in definition.items() if key != "semantic"}
    if not (rest.get("gate") or rest.get("weights")):
        raise Refused("This metric has only a semantic factor, so nothing of it works without a model.")
    return rest


def in_newest_edition(definition: dict[str, JSON]) -> dict[str, JSON]:
    return MetricDefinition.model_validate(definition | {"edition": EDITION}).to_json()


def _resolve(name: str, version: str, declared: Mapping[str, JSON], stored: Mapping[str, JSON]) -> Resolved:
    parts = _inherit(name, [version], declared, stored)
    defects = declared[version].get("known_defects", [])
    if not (isinstance(defects, list) and all(isinstance(note, str) for note in defects)):
        raise Refused(f"{name}@{version}: known_defects must be a list of texts.", field="known_defects")
    try:
        return Resolved(MetricDefinition.model_validate(parts).to_json(), list(defects))
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        fault = _describe(error, MetricDefinition, _UNSTORED_KEYS)
        raise Refused(f"{name}@{version}: {fault}", field=str(where[0]) if where else None) from None


def _inherit(name: str, chain: list[str], declared: Mapping[str, JSON], stored: Mapping[str, JSON]) -> dict[str, JSON]:
    label, given = f"{name}@{chain[-1]}", declared[chain[-1]]
    if not isinstance(given, dict):
        raise Refused(f"{label} must be a table of keys, such as candidate and weights.")
    own = {key: value for key, value in given.items() if key not in _UNSTORED_KEYS}
    if (parent := given.get("extends")) is None:
        return own
    if parent in chain:
        raise Refused(f"{label}: extends goes in a circle: {' → '.join([*chain, parent])}.", field="extends")
    if not isinstance(parent, str) or parent not in {*declared, *stored}:
        others = ", ".join(sorted({*declared, *stored} - {chain[-1]})) or "none"
        raise Refused(f'{label} extends "{parent}", which is not among its other versions ({others}).', field="extends")
    return (_inherit(name, [*chain, parent], declared, stored) if parent in declared else stored[parent]) | own


def _describe(error: ValidationError, model: type[BaseModel], more_keys: Iterable[str]) -> str:
    """`more_keys` may stand beside the model's own."""
    fault = error.errors()[0]
    # A union's branches show in the location as "list[str]" or "function-after[…]"; they are not the user's keys.
    steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in fault["loc"] if "[" not in str(step)]
    where = ", ".join(steps)
    if fault["type"] == "extra_forbidden":
        *table, key = fault["loc"]
        return f"unknown key {where}.{suggestion(str(key), [*keys_at(model, table), *(() if table else more_keys)])}"
    if fault["type"] == "missing":
        return f"{where} is missing"
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch":
        message = 'write it as provider/model, such as "local/qwen3:latest"'
    return f"{where}: {message}" if where else message
