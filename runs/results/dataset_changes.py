"""What differs between two versions of a dataset. Cases are matched by id."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import Exists, OuterRef, Subquery

from gauges.core.case import CaseData
from gauges.core.jsontext import JSON
from gauges.core.record import CASE_ROOTS
from runs.evidence.excerpts import input_excerpt
from runs.models import Case, DatasetVersion
from runs.results.datasets import CasePreview, case_previews
from runs.results.lists import Listing

CHANGE_KINDS = ("changed", "added", "removed")


@dataclass(frozen=True)
class CaseChange:
    """`old` is null for a case that was added, and `new` for one that was removed."""

    id: str
    old: CaseData | None
    new: CaseData | None


@dataclass(frozen=True)
class ChangePreview:
    """`parts` has the name, the old and the new start of each part that differs there."""

    key: str
    excerpt: str
    parts: list[tuple[str, JSON, JSON]]


class DatasetChanges:
    def __init__(self, old: DatasetVersion, new: DatasetVersion) -> None:
        self.old, self.new = old, new
        self._ids: dict[str, list[int]] = {
            kind: getattr(_changes(old, new, new.created_at), kind) for kind in CHANGE_KINDS
        }
        self.counts = {kind: len(ids) for kind, ids in self._ids.items()}

    def cases(self) -> Listing[CaseChange]:
        """The changed ones, then the added, then the removed."""
        return Listing([id for ids in self._ids.values() for id in ids], self._whole)

    def previews(self, kind: str) -> Listing[ChangePreview]:
        return Listing(self._ids[kind], self._previews)

    def _whole(self, ids: list[int]) -> list[CaseChange]:
        keys = dict(Case.objects.filter(id__in=ids).values_list("id", "key"))
        before, after = (
            {case.key: case.data for case in side.cases.filter(key__in=keys.values())} for side in (self.old, self.new)
        )
        return [CaseChange(keys[id], before.get(keys[id]), after.get(keys[id])) for id in ids]

    def _previews(self, ids: list[int]) -> list[ChangePreview]:
        def differing(old: CasePreview, new: CasePreview) -> list[tuple[str, JSON, JSON]]:
            parts = [(part, getattr(old, part), getattr(new, part)) for part in ("split", *CASE_ROOTS)]
            return [(part, was, now) for part, was, now in parts if was != now]

        cases = case_previews(ids)
        earlier = self.old.cases.filter(key__in=[case.key for case in cases]).values_list("id", flat=True)
        before = {case.key: case for case in case_previews(list(earlier))}
        return [
            ChangePreview(case.key, input_excerpt(case.input), differing(before.get(case.key, case), case))
            for case in cases
        ]


def version_before(version: DatasetVersion) -> DatasetVersion | None:
    return version.dataset.versions.filter(number__lt=version.number).order_by("-number").first()


@dataclass(frozen=True)
class _ChangedIds:
    """Row ids of cases: those added and changed are the new version's, and those removed the old one's."""

    added: list[int]
    changed: list[int]
    removed: list[int]


@lru_cache(maxsize=8)
def _changes(old: DatasetVersion, new: DatasetVersion, made: datetime) -> _ChangedIds:
    """Versions never change. `made` tells apart two that had the same id, as after a restore."""
    before = Case.objects.filter(version=old, key=OuterRef("key"))
    differing = new.cases.exclude(Exists(before.filter(digest=OuterRef("digest")))).order_by("id")
    found = list(differing.annotate(was=Subquery(before.values("id"))).values_list("id", "was"))
    added, changed = [id for id, was in found if was is None], [id for id, was in found if was is not None]
    if new.size - len(added) == old.size:
        return _ChangedIds(added, changed, [])
    gone = old.cases.exclude(Exists(Case.objects.filter(version=new, key=OuterRef("key"))))
    return _ChangedIds(added, changed, list(gone.order_by("id").values_list("id", flat=True)))
