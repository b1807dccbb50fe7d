"""What a request may hold: strict JSON, known keys, and names that a database can look up."""

from typing import Annotated, Any

from django.http import HttpRequest
from ninja.parser import Parser
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gauges.core.jsontext import JSON, MAX_DEPTH, as_text, is_too_deep, loads, storable
from gauges.core.record import Record
from gauges.core.stated_steps import read_steps

Id = Annotated[int, Field(ge=1, le=2**53)]
Dollars = Annotated[float, Field(ge=0, description="The most that may be spent, in USD. A paid judge needs it.")]


class Malformed(Exception):
    """A body that is not JSON."""


def read_json(request: HttpRequest) -> JSON:
    try:
        text = request.body.decode("utf-8-sig")
        value = loads(text)
    except ValueError as fault:
        raise Malformed(f"The body is not valid JSON in UTF-8: {fault}.") from None
    if is_too_deep(value, text):
        raise Malformed(f"The body is nested more than {MAX_DEPTH} levels deep.")
    return value


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> JSON:
        return read_json(request)


def _plain(text: str) -> str:
    if storable(text) != text:
        raise ValueError("it cannot hold a NUL character or half of a surrogate pair")
    return text


def _writable(table: dict[str, JSON]) -> dict[str, JSON]:
    _plain(as_text(table))
    return table


TomlTable = Annotated[dict[str, Any], AfterValidator(_writable)]
Text = Annotated[str, AfterValidator(_plain)]
Name = Annotated[str, Field(max_length=1000), AfterValidator(_plain)]
Names = Annotated[list[Name], Field(max_length=1000)]


class Body(BaseModel):
    """A misspelt key is refused, since ignoring it would run another experiment than the one that was meant."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Capped(Body):
    spend_cap: Dollars | None = None


class Defect(Body):
    text: Text


class Fact(Body):
    name: str
    key: Any = None
    value: Any


class MadeUpRecord(Body):
    """The record that a judge gets."""

    scenario: Name | None = None
    input: Any = None
    output: Any
    reference: Any = None
    meta: Any = None
    facts: list[Fact] = []
    steps: Annotated[list[Any] | None, AfterValidator(read_steps)] = Field(None, description="As a live run's.")

    def record(self) -> Record:
        return Record(**self.model_dump(exclude={"steps"}), stated_steps=self.steps)
