"""What differs between two versions of a dataset. Cases are matched by id."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import Exists, OuterRef, Subquery

from runs.models import Case, DatasetVersion


@dataclass(frozen=True)
class Changes:
    """Row ids of cases: those added and changed are the new version's, and those removed the old one's."""

    added: list[int]
    changed: list[int]
    removed: list[int]


def version_before(version: DatasetVersion) -> DatasetVersion | None:
    return version.dataset.versions.filter(number__lt=version.number).order_by("-number").first()


def changes_between(old: DatasetVersion, new: DatasetVersion) -> Changes:
    return _changes(old, new, new.created_at)


@lru_cache(maxsize=8)
def _changes(old: DatasetVersion, new: DatasetVersion, made: datetime) -> Changes:
    """Versions never change. `made` tells apart two that had the same id, as after a restore."""
    before = Case.objects.filter(version=old, key=OuterRef("key"))
    differing = new.cases.exclude(Exists(before.filter(digest=OuterRef("digest")))).order_by("id")
    found = list(differing.annotate(was=Subquery(before.values("id"))).values_list("id", "was"))
    added, changed = [id for id, was in found if was is None], [id for id, was in found if was is not None]
    if new.size - len(added) == old.size:
        return Changes(added, changed, [])
    gone = old.cases.exclude(Exists(Case.objects.filter(version=new, key=OuterRef("key"))))
    return Changes(added, changed, list(gone.order_by("id").values_list("id", flat=True)))
