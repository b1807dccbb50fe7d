"""Checks of JSON."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from gauges.core.jsontext import JSON, dumps, loads
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.matching import compile_pattern, search
from gauges.core.metrics.text import Texts, quoted


class JsonValid(Check):
    """The candidate is an object, list, number or boolean, or a text that is strict JSON."""

    def measure(self, texts: Texts) -> Result:
        candidate = texts[self.candidate]
        try:
            value = loads(candidate.text) if isinstance(candidate.value, str | None) else candidate.value
        except ValueError as fault:
            return 0.0, f"not JSON: {fault}"
        return self.measure_value(value)

    def measure_value(self, value: JSON) -> Result:
        return PASSED


class JsonSchema(JsonValid):
    """The candidate is JSON that fits a JSON Schema."""

    json_schema: dict[str, Any] = Field(alias="schema", description="The schema, as a table or as JSON text.")

    @field_validator("json_schema", mode="before")
    @classmethod
    def _is_a_schema(cls, schema: JSON) -> JSON:
        from jsonschema import SchemaError

        try:
            schema = loads(schema if isinstance(schema, str) else dumps(schema))
            _dialect(schema).check_schema(schema)
        except (TypeError, AttributeError, SchemaError) as fault:
            raise ValueError(f"not a JSON Schema: {getattr(fault, 'message', fault)}") from None
        if outside := next(_outside_references(schema), None):
            raise ValueError(f"$ref {quoted(outside)} is never fetched; put that schema under $defs")
        return schema

    @cached_property
    def validator(self) -> Any:
        from jsonschema.validators import extend
        from referencing import Registry

        # An empty registry fetches nothing; the library's default one would.
        return extend(_dialect(self.json_schema), {"pattern": _timed_pattern})(self.json_schema, registry=Registry())

    def measure_value(self, value: JSON) -> Result:
        from referencing.exceptions import Unresolvable

        try:
            fault = next(self.validator.iter_errors(value), None)
        except Unresolvable as unknown:
            raise Unscorable(f"the schema has no {unknown.ref}") from None
        except RecursionError:
            raise Unscorable("the schema or the output is nested too deeply") from None
        return PASSED if fault is None else (0.0, f"{fault.json_path}: {fault.message[:200]}")


def _dialect(schema: JSON) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    return validator_for(schema, default=Draft202012Validator)


def _outside_references(schema: JSON) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(target := schema.get("$ref"), str) and not target.startswith("#"):
            yield target
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _outside_references(part)


def _timed_pattern(validator: Any, pattern: str, instance: JSON, schema: JSON) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(instance, str) and not search(compile_pattern(pattern), instance):
        yield ValidationError(f"{quoted(instance)} does not match {quoted(pattern)}")
