"""Lists, a page at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from gauges.core.jsontext import JSON

Item = TypeVar("Item")
MOST_ITEMS = 1000


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_ITEMS)
    offset: int = Field(0, ge=0, le=2**53)

    def page(self, whole: QuerySet | Sequence[Any], present: Callable[[list[Any]], Iterable[JSON]] = list) -> JSON:
        """`present` gets the page's items together, so that it can fetch what they need in one query."""
        total = whole.count() if isinstance(whole, QuerySet) else len(whole)
        end = self.offset + self.limit
        items = list(present(list(whole[self.offset : end])))
        return {"items": items, "total": total, "next_offset": end if end < total else None}

    def each(self, whole: QuerySet | Sequence[Any], present: Callable[[Any], JSON]) -> JSON:
        return self.page(whole, lambda items: map(present, items))


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_offset: int | None = Field(description="The offset of the next page, or null on the last.")
