"""A live run as its sender states it."""

import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.providers.usage import read_usage
from gauges.core.stated_steps import read_steps
from runs.programs.envelope import read_facts

LONGEST_KEY = 500
YEAR_2200 = 7_258_118_400


def _key(value: object) -> object:
    """An id may arrive as a number, and is kept as its digits."""
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _plain(text: str) -> str:
    if storable(text) != text:
        raise ValueError("it cannot hold a NUL character")
    return text


@lru_cache
def _program(name: str) -> str:
    try:
        return check_name(name, "program")
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


def _moment(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 0 <= moment.timestamp() < YEAR_2200:
        raise ValueError("it must lie between 1970 and 2200")
    return moment


Key = Annotated[str, Field(min_length=1, max_length=LONGEST_KEY), BeforeValidator(_key), AfterValidator(_plain)]


class LiveRun(BaseModel):
    """Only `program` is needed. `usage` is taken as OpenAI or Anthropic send it. A time without a zone is UTC."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    program: Annotated[str, AfterValidator(_program)]
    id: Key | None = None
    scenario: Key | None = None
    status: Literal["completed", "failed"] = "completed"
    error: str | None = None
    input: Any = None
    output: Any = None
    facts: Annotated[list[Any] | dict[str, Any] | None, AfterValidator(read_facts)] = []
    reference: Any = None
    meta: Any = None
    started_at: Annotated[datetime, AfterValidator(_moment)] | None = None
    latency_ms: float | None = Field(None, ge=0, le=1e12)
    model: str | None = Field(None, max_length=LONGEST_KEY)
    usage: Annotated[dict[str, Any] | None, AfterValidator(read_usage)] = None
    eligible: bool = True
    steps: Annotated[list[Any] | None, AfterValidator(read_steps)] = None

    @property
    def started(self) -> float:
        return self.started_at.timestamp() if self.started_at else time.time() - (self.latency_ms or 0) / 1000
