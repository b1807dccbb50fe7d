"""Datasets: their versions and cases, and new versions from a file or from JSON."""

from dataclasses import asdict
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import File, Form, Query, Router, UploadedFile
from pydantic import BaseModel, Field

from evalsite.api.bodies import Body, Name, Text
from evalsite.api.errors import blaming
from evalsite.api.paging import Listing, Page, Paging
from evalsite.api.shapes import Shape
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, dumps
from gauges.core.tables.fields import find_field, listing
from gauges.core.tables.mapping import FieldMapping, choose_mapping, preview
from gauges.models import Owner
from runs import models
from runs.actions import datasets as actions
from runs.actions.datasets import add_output, import_with_outputs
from runs.actions.uploads import on_disk
from runs.datasets.cases import find_dataset, find_version, select_cases
from runs.datasets.importing import Imported, import_file
from runs.results.dataset_changes import changes_between, version_before

AS_EXPORTED = FieldMapping("id", "split", ("input",), ("reference",))
VersionNumber = Annotated[int | None, Field(ge=1, lt=2**31, description="Without it, the current version.")]

router = Router(tags=["datasets"])


class DatasetVersion(Shape):
    number: int
    fingerprint: str
    cases: int
    splits: dict[str, int]
    fields: dict[str, int] = Field(description="How many cases have each path.")
    origin: str
    created_at: str


class Dataset(Shape):
    name: str
    owner: Owner
    archived: bool
    current: DatasetVersion


class ImportedDataset(Dataset):
    created: bool = Field(description="False if a version with this content was stored already.")
    programs: list[str] = Field(description="The recorded programs that the output columns became.")


class Case(Shape):
    id: str
    split: str | None
    input: dict[str, Any]
    reference: dict[str, Any]
    meta: dict[str, Any]


class NewCase(Body):
    """Without an id, a case takes its number from 1."""

    id: Text | int | None = None
    split: Text | None = None
    input: dict[str, Any]
    reference: dict[str, Any] = {}
    meta: dict[str, Any] = {}


class NewDataset(Body):
    name: Name
    cases: list[NewCase] = Field(min_length=1)


class Columns(BaseModel):
    """A part that is left out is recognised from the usual names. An empty value says that the file has none."""

    id: Name | None = None
    split: Name | None = None
    input: list[Name] = []
    reference: list[Name] = []

    def mapping(self, fields: list[str]) -> FieldMapping:
        input, reference = (list(filter(None, part)) if part else None for part in (self.input, self.reference))
        return choose_mapping(fields, id=self.id, split=self.split, input=input, reference=reference)


class Upload(Columns):
    output: list[Name] = Field([], description="COLUMN or PROGRAM=COLUMN: outputs that become a recorded program.")


class Preview(Shape):
    """`mapping` is null if no input was recognised, and `problem` then says so."""

    fields: list[str]
    rows: list[dict[str, Any]]
    mapping: dict[str, Any] | None
    problem: str | None


class CaseFilter(Paging):
    version: VersionNumber = None
    split: str | None = None


class ChangeFilter(Paging):
    version: VersionNumber = None
    since: int | None = Field(None, ge=1, lt=2**31, description="Without it, the version before.")


class Change(Shape):
    """`old` is null for a case that was added, and `new` for one that was removed."""

    id: str
    old: Case | None
    new: Case | None


def _version_json(version: models.DatasetVersion) -> JSON:
    stated = {key: getattr(version, key) for key in ("number", "fingerprint", "splits", "fields", "origin")}
    return stated | {"cases": version.size, "created_at": version.created_at.isoformat()}


def _dataset_json(dataset: models.Dataset) -> JSON:
    assert dataset.current is not None
    stated = {"name": dataset.name, "owner": dataset.owner, "archived": dataset.archived}
    return stated | {"current": _version_json(dataset.current)}


def _imported_json(imported: Imported, programs: list[str]) -> JSON:
    dataset = find_dataset(imported.version.dataset.name)
    return _dataset_json(dataset) | {"created": imported.created, "programs": programs}


@router.get("/datasets", response=Page[Dataset])
def list_datasets(request: HttpRequest, query: Query[Listing]) -> JSON:
    datasets = models.Dataset.objects.filter(archived=query.archived).exclude(current=None)
    return query.each(datasets.select_related("current").order_by("name"), _dataset_json)


@router.post("/datasets", response={201: ImportedDataset})
def create_dataset(request: HttpRequest, body: NewDataset) -> JSON:
    """A new version from cases in the shape that an export has. They pass the checks that a file's would."""
    cases = [vars(case) | {"id": number if case.id is None else case.id} for number, case in enumerate(body.cases, 1)]
    with on_disk([dumps(cases).encode()]) as path, blaming("cases"):
        return _imported_json(import_file(path, name=body.name, mapping=AS_EXPORTED, file_name="cases.json"), [])


@router.post("/preview", response=Preview)
def preview_file(request: HttpRequest, file: File[UploadedFile], columns: Form[Columns]) -> JSON:
    """A file's first rows, and how an upload would map its fields. Nothing is stored."""
    with on_disk(file.chunks()) as path, blaming("file"):
        seen = preview(path, file.name)
    try:
        return vars(seen) | {"mapping": asdict(columns.mapping(seen.fields)), "problem": None}
    except Refused as refusal:
        return vars(seen) | {"mapping": None, "problem": str(refusal)}


@router.post("/datasets/{name}/upload", response={201: ImportedDataset})
def upload_dataset(request: HttpRequest, name: str, file: File[UploadedFile], columns: Form[Upload]) -> JSON:
    """A new version from a file of any kind that `evalsite import` reads."""
    with on_disk(file.chunks()) as path, blaming("file"):
        fields = preview(path, file.name).fields
        mapping = columns.mapping(fields)
        outputs = _outputs(columns.output, fields, mapping)
        imported = import_with_outputs(path, name=name, mapping=mapping, file_name=file.name, outputs=outputs)
    return _imported_json(imported, list(outputs))


def _outputs(stated: list[str], fields: list[str], mapping: FieldMapping) -> dict[str, str]:
    free = [field for field in fields if field not in (mapping.id, mapping.split, *mapping.input, *mapping.reference)]
    outputs: dict[str, str] = {}
    for program, _, wanted in (text.partition("=") for text in stated if text):
        if (column := find_field(free, [wanted or program])) is None:
            known = listing(free) or "none"
            raise Refused(f"{wanted or program} is not a column that is left for outputs: {known}.", field="output")
        try:
            add_output(outputs, program, column, field="output")
        except Refused as refusal:
            raise Refused(f"{refusal} To name the program, send PROGRAM=COLUMN.", field="output") from None
    return outputs


@router.get("/datasets/{name}", response=Dataset)
def get_dataset(request: HttpRequest, name: str) -> JSON:
    return _dataset_json(find_dataset(name))


@router.get("/datasets/{name}/versions", response=Page[DatasetVersion])
def list_dataset_versions(request: HttpRequest, name: str, query: Query[Paging]) -> JSON:
    """Newest first."""
    return query.each(find_dataset(name).versions.exclude(number=None).order_by("-number"), _version_json)


@router.get("/datasets/{name}/cases", response=Page[Case])
def list_cases(request: HttpRequest, name: str, query: Query[CaseFilter]) -> JSON:
    """In the order of the file."""
    cases = select_cases(find_version(name, query.version), split=query.split)
    return query.each(cases, lambda case: case.data.to_json())


@router.get("/datasets/{name}/changes", response=Page[Change])
def list_changes(request: HttpRequest, name: str, query: Query[ChangeFilter]) -> JSON:
    """The cases that differ between two versions: the changed ones, then the added, then the removed."""
    new = find_version(name, query.version)
    if (old := find_version(name, query.since) if query.since else version_before(new)) is None:
        raise Refused(f"Version {new.number} is the first of dataset {name}.", field="version")
    changes = changes_between(old, new)

    def present(ids: list[int]) -> list[JSON]:
        keys = dict(models.Case.objects.filter(id__in=ids).values_list("id", "key"))
        before, after = (
            {case.key: case.data.to_json() for case in side.cases.filter(key__in=keys.values())} for side in (old, new)
        )
        return [{"id": keys[id], "old": before.get(keys[id]), "new": after.get(keys[id])} for id in ids]

    return query.page(changes.changed + changes.added + changes.removed, present)


@router.post("/datasets/{name}/archive", response=Dataset)
def archive_dataset(request: HttpRequest, name: str) -> JSON:
    """Its versions are kept, and a new one brings it back."""
    actions.archive_dataset(find_dataset(name))
    return _dataset_json(find_dataset(name))
