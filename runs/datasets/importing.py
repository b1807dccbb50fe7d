"""Making a dataset version. A file is read to its end before any of it is stored, so nothing is half imported."""

import collections
import hashlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import IO

from django.conf import settings
from django.utils import timezone

from gauges.core.case import CaseData
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, dumps, fingerprint, storable
from gauges.core.record import CASE_ROOTS
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import FieldMapping, read_cases
from gauges.core.tables.rows import Remarks
from gauges.database import insert, next_number, remove, writing
from gauges.models import Owner
from runs.models import Case, Dataset, DatasetVersion
from runs.models.datasets import PINNED

CHUNK_CASES, CHUNK_BYTES = 5_000, 8 << 20
MOST_FIELDS, DEEPEST_FIELD = 500, 4
CaseRow = tuple[str, str | None, str, str, str, str]


@dataclass(frozen=True)
class Imported:
    """`previous` was the current version until now. `notes` say how a file's `repeats` were folded."""

    version: DatasetVersion
    created: bool
    previous: DatasetVersion | None = None
    file_warnings: Sequence[str] = ()
    repeats: int = 1
    facts: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def previous_number(self) -> int | None:
        return self.previous.number if self.previous else None

    @property
    def warnings(self) -> list[str]:
        if self.created or self.previous in (None, self.version):
            return list(self.file_warnings)
        return [
            *self.file_warnings,
            f"Version {self.version.number} of {self.version.dataset.name} is current again, in place of version "
            f"{self.previous_number}: new evaluations use it. Importing that one's file again undoes this.",
        ]

    @property
    def sentence(self) -> str:
        version = self.version
        state = "is now at" if self.created else "has this content already, as"
        return f"Dataset {version.dataset.name} {state} version {version.number} ({version.size:,} cases)."


class StoredContent(Refused):
    """The cases are those of a version that is not the current one."""

    def __init__(self, stored: DatasetVersion, current: DatasetVersion) -> None:
        name = stored.dataset.name
        super().__init__(f"This file holds version {stored.number} of {name}, which is at version {current.number}.")
        self.stored, self.current = stored, current


def import_file(
    path: Path,
    *,
    name: str,
    mapping: FieldMapping,
    file_name: str | None = None,
    layout: Layout = AS_SAVED,
    owner: Owner = Owner.DASHBOARD,
    may_go_back: bool = True,
    doubts: Sequence[str] = (),
) -> Imported:
    """`file_name` is the name to go by when `path` is a temporary file. `doubts` join the reader's warnings."""
    require_unclaimed(name, owner)
    remarks = Remarks()
    cases = read_cases(path, mapping, file_name, layout, remarks)
    imported = import_cases(cases, name=name, origin=file_name or path.name, owner=owner, may_go_back=may_go_back)
    return replace(imported, file_warnings=[*remarks.warnings.values(), *doubts])


def require_unclaimed(name: str, owner: Owner) -> None:
    check_name(name, "dataset")
    if name == PINNED:
        raise Refused(f"The dataset {PINNED} holds the pinned runs. Take another name.", field="name")
    other = Owner.DASHBOARD if owner == Owner.FILE else Owner.FILE
    if Dataset.objects.filter(name=name, owner=other, archived=False).exists():
        elsewhere = "declared in evalsite.toml" if other == Owner.FILE else "imported by hand: archive it on its page"
        raise Refused(f"Dataset {name} is {elsewhere}, or take another name.", field="name")


def import_cases(
    cases: Iterable[CaseData], *, name: str, origin: str, owner: Owner, adopt: bool = True, may_go_back: bool = True
) -> Imported:
    """Store cases as a version, unless equal content is stored. With `adopt`, it becomes the dataset's current one.

    Without `may_go_back`, the content of a version other than the current one raises StoredContent.
    """
    with tempfile.TemporaryFile(dir=settings.STATE) as spool:
        version = _spool(cases, spool)
        version.origin = storable(origin)
        with writing():
            version.dataset, _ = Dataset.objects.get_or_create(name=name, defaults={"owner": owner})
        if _equal_version(version) is None:
            _store_cases(version, spool)
    with writing():
        if owner != Owner.PRODUCT:
            # The other owner may have taken the name while the cases were read.
            require_unclaimed(name, owner)
        equal = _equal_version(version)
        previous = Dataset.objects.select_related("current").get(pk=version.dataset_id).current
        if equal and previous and equal != previous and not may_go_back:
            raise StoredContent(equal, previous)
        if equal is None:
            version.number = next_number(version.dataset.versions.all())
            version.save(update_fields=["number"])
        dataset = Dataset.objects.filter(pk=version.dataset_id)
        if adopt:
            dataset.update(current=equal or version, owner=owner, archived=False, synced="")
        else:
            dataset.filter(current=None).update(current=equal or version)
    return Imported(equal or version, created=equal is None, previous=previous if adopt else None)


def _equal_version(version: DatasetVersion) -> DatasetVersion | None:
    return version.dataset.versions.filter(fingerprint=version.fingerprint, number__isnull=False).first()


def _spool(cases: Iterable[CaseData], spool: IO[bytes]) -> DatasetVersion:
    content = hashlib.sha256()
    splits: collections.Counter[str] = collections.Counter()
    fields: dict[str, int] = {}
    chunk: list[CaseRow] = []
    size = weight = 0
    for case in cases:
        digest = fingerprint(case.to_json())
        content.update(digest.encode())
        size += 1
        if case.split is not None:
            splits[case.split] += 1
        for root in CASE_ROOTS:
            _count_fields(getattr(case, root), root, fields, DEEPEST_FIELD)
        texts = dumps(case.input), dumps(case.reference), dumps(case.meta)
        chunk.append((case.id, case.split, digest, *texts))
        weight += sum(map(len, texts))
        if len(chunk) >= CHUNK_CASES or weight >= CHUNK_BYTES:
            pickle.dump(chunk, spool)
            chunk, weight = [], 0
    pickle.dump(chunk, spool)
    return DatasetVersion(fingerprint=content.hexdigest(), size=size, splits=dict(splits), fields=fields)


def _count_fields(value: JSON, path: str, fields: dict[str, int], depth: int) -> None:
    if depth and isinstance(value, dict):
        for key, inner in value.items():
            _count_fields(inner, f"{path}.{key}", fields, depth - 1)
    elif path in fields or len(fields) < MOST_FIELDS:
        fields[path] = fields.get(path, 0) + 1


def _store_cases(version: DatasetVersion, spool: IO[bytes]) -> None:
    """A transaction for each chunk, so that others can write meanwhile. Without a number the version is invisible."""
    abandoned = DatasetVersion.objects.filter(number=None, created_at__lt=timezone.now() - timedelta(days=1))
    with writing():
        remove(Case.objects.filter(version__in=abandoned))
        abandoned.delete()
        version.save()
    columns = ["version_id", "key", "split", "digest", "input", "reference", "meta"]
    for chunk in _chunks(spool):
        with writing():
            insert(Case, columns, ((version.pk, *row) for row in chunk))


def _chunks(spool: IO[bytes]) -> Iterator[list[CaseRow]]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
