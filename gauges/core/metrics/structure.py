"""Checks of JSON."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from gauges.core.jsontext import JSON, dumps, loads
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.matching import compile_pattern, search
from gauges.core.metrics.text import Texts
from gauges.core.wording import quoted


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
        parts = list(_objects_in(schema))
        for part in parts:
            if isinstance(target := part.get("$ref"), str) and not target.startswith("#"):
                raise ValueError(f"$ref {quoted(target)} is never fetched; put that schema under $defs")
            if part is not schema and isinstance(part.get("$schema"), str):
                raise ValueError("$schema may stand only at the top")
        if {"patternProperties", "unevaluatedProperties"} <= {keyword for part in parts for keyword in part}:
            raise ValueError("beside patternProperties, use additionalProperties in place of unevaluatedProperties")
        return schema

    @cached_property
    def validator(self) -> Any:
        from jsonschema.validators import extend
        from referencing import Registry

        dialect = _dialect(self.json_schema)
        # Wherever the library meets a $schema, it goes back to its own keywords.
        schema = {keyword: value for keyword, value in self.json_schema.items() if keyword != "$schema"}
        # An empty registry fetches nothing; the library's default one would.
        return extend(dialect, _timed_keywords(dialect.VALIDATORS))(schema, registry=Registry())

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


def _objects_in(value: JSON) -> Iterator[dict[str, JSON]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from _objects_in(part)


def _timed_keywords(own: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that search with a pattern. The library's searches have no time limit."""
    from jsonschema import ValidationError

    def matching(expression: str, instance: JSON) -> list[str]:
        return [key for key in instance if search(compile_pattern(expression), key)] if type(instance) is dict else []

    def pattern(validator: Any, expression: str, instance: JSON, schema: JSON) -> Iterator[Exception]:
        if isinstance(instance, str) and not search(compile_pattern(expression), instance):
            yield ValidationError(f"{quoted(instance)} does not match {quoted(expression)}")

    def by_pattern(validator: Any, rules: JSON, instance: JSON, schema: JSON) -> Iterator[Exception]:
        for expression, rule in rules.items():
            yield from own["properties"](validator, dict.fromkeys(matching(expression, instance), rule), instance, {})

    def additional(validator: Any, rule: JSON, instance: JSON, schema: JSON) -> Iterator[Exception]:
        matched = {key for expression in schema.get("patternProperties", ()) for key in matching(expression, instance)}
        known = {"properties": dict.fromkeys({*schema.get("properties", ()), *matched})}
        yield from own["additionalProperties"](validator, rule, instance, known)

    return {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
