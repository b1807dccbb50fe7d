"""Lists, a page at a time."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from gauges.core.jsontext import JSON
from gauges.core.stats.sample import Ints

Item = TypeVar("Item")
MOST_ITEMS = 1000


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_ITEMS)
    offset: int = Field(0, ge=0, le=2**53)

    def page(self, whole: QuerySet | Ints | list[int], present: Callable[[list[Any]], Iterable[JSON]]) -> JSON:
        """`present` gets the page's items together, so that it can fetch what they need in one query."""
        total = whole.count() if isinstance(whole, QuerySet) else len(whole)
        end = self.offset + self.limit
        part = whole[self.offset : end]
        items = list(present(part.tolist() if isinstance(part, np.ndarray) else list(part)))
        return {"items": items, "total": total, "next_offset": end if end < total else None}

    def each(self, whole: QuerySet, present: Callable[[Any], JSON]) -> JSON:
        return self.page(whole, lambda items: map(present, items))


class Listing(Paging):
    archived: bool = Field(False, description="List the archived ones instead.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_offset: int | None = Field(description="The offset of the next page, or null on the last.")
