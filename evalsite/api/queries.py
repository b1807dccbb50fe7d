"""What a query string may ask for: a page of a list, and which runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Generic, Literal, TypeVar

from django.http import HttpRequest
from pydantic import BaseModel, BeforeValidator, Field

from evalsite.api.bodies import Name
from gauges.core.selection import conditions_in, parse_moment, span_seconds
from runs.results.lists import Listing
from runs.results.scopes import RunScope

Item = TypeVar("Item")
MOST_ITEMS = 1000


@dataclass(frozen=True)
class Page(Generic[Item]):
    """`next_offset` is the offset of the next page, or null on the last."""

    items: list[Item]
    total: int
    next_offset: int | None


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_ITEMS)
    offset: int = Field(0, ge=0, le=2**53)

    def page(self, whole: Listing[Item]) -> Page[Item]:
        total, end = len(whole), self.offset + self.limit
        return Page(whole[self.offset : end], total, end if end < total else None)


class Shelved(Paging):
    archived: bool = Field(False, description="List the archived ones instead.")


def _from_span(given: object) -> object:
    is_span = isinstance(given, str) and span_seconds(given) is not None
    return datetime.fromtimestamp(parse_moment(str(given)), UTC) if is_span else given


# A time, or a span back from now such as 24h.
Moment = Annotated[datetime, BeforeValidator(_from_span)]


class ScopeQuery(BaseModel):
    program: Name | None = None
    provenance: Literal["live", "regen"] | None = None
    since: Moment | None = Field(None, description="A time, UTC without a zone, or a span back from now such as 24h.")
    until: Moment | None = Field(None, description="This moment itself is left out.")

    def scope(self, where: Iterable[tuple[str, str]] = ()) -> RunScope:
        since, until = _seconds(self.since), _seconds(self.until)
        return RunScope.of(self.program, provenance=self.provenance, since=since, until=until, where=where)


class WhereQuery(ScopeQuery):
    """For a route that also takes `meta.NAME`, which no schema can list."""

    model: str | None = Field(None, description="The runs of this model.")

    def scope_in(self, request: HttpRequest) -> RunScope:
        return self.scope(conditions_in(request.GET.items()))


def _seconds(moment: datetime | None) -> float | None:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None
