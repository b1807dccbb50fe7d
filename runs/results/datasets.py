"""Datasets, their versions and their cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, QuerySet

from gauges.core.case import CaseData
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON
from gauges.core.record import CASE_ROOTS
from gauges.models import Owner
from runs.datasets.cases import find_dataset as find_dataset
from runs.datasets.cases import find_version as find_version
from runs.datasets.cases import select_cases
from runs.evidence.excerpts import excerpt, input_excerpt
from runs.models import Case, Dataset, DatasetVersion
from runs.results.lists import Listing
from runs.results.runs import RunRow, run_rows
from runs.results.texts import holding, previews

RECENT_RUNS = 8


@dataclass(frozen=True)
class DatasetVersionEntry:
    """`fields` counts the cases that have each path."""

    number: int
    fingerprint: str
    cases: int
    splits: dict[str, int]
    fields: dict[str, int]
    origin: str
    created_at: datetime


@dataclass(frozen=True)
class DatasetEntry:
    name: str
    owner: Owner
    archived: bool
    current: DatasetVersionEntry


@dataclass(frozen=True)
class CasePreview:
    """The start of each of a case's parts. `id` is its row's, and `key` its own."""

    id: int
    key: str
    split: str | None
    input: JSON
    reference: JSON
    meta: JSON

    @property
    def excerpts(self) -> list[str]:
        return [input_excerpt(self.input, 160), excerpt(self.reference, 160), excerpt(self.meta, 160)]


@dataclass(frozen=True)
class CaseDetails:
    """`runs` are the latest on it."""

    case: Case
    preview: CasePreview
    runs: list[RunRow]


def dataset_entry(dataset: Dataset) -> DatasetEntry:
    assert dataset.current is not None
    return DatasetEntry(dataset.name, Owner(dataset.owner), dataset.archived, dataset_version_entry(dataset.current))


def dataset_version_entry(version: DatasetVersion) -> DatasetVersionEntry:
    assert version.number is not None
    return DatasetVersionEntry(
        version.number,
        version.fingerprint,
        version.size,
        version.splits,
        version.fields,
        version.origin,
        version.created_at,
    )


def list_datasets(archived: bool = False) -> Listing[Dataset]:
    """By name."""
    stored = Dataset.objects.filter(archived=archived).exclude(current=None)
    return Listing(stored.select_related("current__dataset").order_by("name"))


def evaluation_counts(datasets: Iterable[Dataset]) -> dict[int, int]:
    counted = Dataset.objects.filter(id__in=[dataset.pk for dataset in datasets]).annotate(
        count=Count("versions__evaluations")
    )
    return dict(counted.values_list("id", "count"))


def list_dataset_versions(dataset: Dataset) -> Listing[DatasetVersion]:
    """Newest first."""
    return Listing(dataset.versions.exclude(number=None).order_by("-number"))


def list_cases(version: DatasetVersion, split: str | None = None, text: str = "") -> Listing[CaseData]:
    """In the order of the file. `text` is looked for in their ids and in every field."""
    return Listing(_cases_holding(version, split, text)).map(lambda case: case.data)


def _cases_holding(version: DatasetVersion, split: str | None, text: str) -> QuerySet[Case]:
    cases = select_cases(version, split=split)
    return cases.filter(holding(text, ["key"], list(CASE_ROOTS))) if text else cases


def list_case_previews(version: DatasetVersion, split: str | None, text: str) -> Listing[CasePreview]:
    ids = _cases_holding(version, split, text).values_list("id", flat=True)
    if text:
        return Listing(list(ids), case_previews)
    return Listing(ids, case_previews, length=version.splits[split] if split else version.size)


def case_previews(ids: list[int]) -> list[CasePreview]:
    cases = Case.objects.filter(id__in=ids).order_by("id")
    parts = [previews(cases, root) for root in CASE_ROOTS]
    rows = cases.values_list("id", "key", "split")
    return [CasePreview(id, key, split, *(part[id] for part in parts)) for id, key, split in rows]


def case_part(id: int, part: str) -> JSON:
    """`id` is that of the case's row."""
    if part not in CASE_ROOTS or not (found := Case.objects.filter(pk=id).values_list(part, flat=True)[:1]):
        raise NotFound(f"There is no {part} of such a case.")
    return found[0]


def case_details(version: DatasetVersion, key: str) -> CaseDetails | None:
    if (case := version.cases.filter(key=key).first()) is None:
        return None
    run_ids = list(case.runs.order_by("-id").values_list("id", flat=True)[:RECENT_RUNS])
    return CaseDetails(case, case_previews([case.pk])[0], run_rows(run_ids))
