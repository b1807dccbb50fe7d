"""Datasets: their versions and cases, and new versions from a file or from JSON."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.http import HttpRequest, StreamingHttpResponse
from ninja import File, Form, Query, Router, Status, UploadedFile
from pydantic import BaseModel, Field

from evalsite.api.advice import as_request
from evalsite.api.bodies import Body, Name, Text
from evalsite.api.errors import blaming
from evalsite.api.queries import Page, Paging, Shelved
from evalsite.downloads import download, file_in
from gauges.core.case import CaseData
from gauges.core.errors import Refused
from gauges.core.jsontext import dumps, fields_of
from gauges.core.tables.layout import Layout, stated_layout
from gauges.core.tables.mapping import FieldMapping, Preview
from gauges.core.tables.survey import Stated, Survey
from runs.actions import datasets as actions
from runs.actions.outputs import AddedOutputs, Outputs, reading
from runs.actions.resemblance import holds_only_outputs
from runs.actions.uploads import on_disk
from runs.reports import exports
from runs.results import datasets as results
from runs.results.dataset_changes import CaseChange, DatasetChanges, version_before
from runs.results.datasets import DatasetEntry, DatasetVersionEntry, dataset_entry, find_dataset, find_version

AS_EXPORTED = FieldMapping("id", "split", ("input",), ("reference",))
VersionNumber = Annotated[int | None, Field(ge=1, lt=2**31, description="Without it, the current version.")]

router = Router(tags=["datasets"])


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


class FileLayout(BaseModel):
    rows: Name | None = Field(None, description="Where nested rows are, such as data.paragraphs.qas.")
    columns: list[Name] = Field([], description="The columns of a file with no header, repeated or with commas.")
    encoding: Name | None = Field(None, description="That of a text file, such as windows-1252.")
    where: list[Text] = Field([], description="FIELD=VALUE: only such rows are read.")
    repeat: Name | None = Field(None, description="The field that tells a case's repeats apart, such as trial.")
    fact: list[Name] = Field([], description="Each repeat's facts. Without it, the fields that differ between repeats.")

    def layout(self) -> Layout:
        return stated_layout(self.rows, self.columns, self.encoding, self.where)


def _given(names: list[str]) -> list[str] | None:
    return list(filter(None, names)) if names else None


class Columns(FileLayout):
    """A part that is left out is recognised from the usual names. An empty value says that the file has none."""

    id: Name | None = None
    split: Name | None = None
    input: list[Name] = []
    reference: list[Name] = []
    output: list[Name] = Field([], description="COLUMN or PROGRAM=COLUMN: outputs that become a recorded program.")

    def stated(self) -> Stated:
        input, reference = _given(self.input), _given(self.reference)
        return Stated(self.id, self.split, input, reference, self.output, self.repeat, _given(self.fact))

    def layout(self) -> Layout:
        return self.stated().reading(super().layout())


class OutputColumns(FileLayout):
    """A part that is left out is recognised from the usual names."""

    id: Name | None = Field(None, description="The field with the ids. Empty takes the rows in the cases' order.")
    output: list[Name] = Field([], description="COLUMN or PROGRAM=COLUMN. A program's several columns make an object.")
    program: Name | None = Field(None, description="Without it, the file's name or the column's.")
    version: VersionNumber = None
    check: bool = Field(False, description="Say what would match, and store nothing.")


class CaseFilter(Paging):
    version: VersionNumber = None
    split: str | None = None
    search: str = Field("", max_length=1000, description="Text in the id or in any field.")


class ChangeFilter(Paging):
    version: VersionNumber = None
    since: int | None = Field(None, ge=1, lt=2**31, description="Without it, the version before.")


@dataclass(frozen=True)
class ImportedDataset(DatasetEntry):
    """`created` is false if this content was stored already. `programs` are those that the output columns became.

    `previous_version` was current until now. `warnings` tell of what may be misread, and of a stored version
    that has taken its place. `repeats` and `facts` are those that the programs hold.
    """

    created: bool
    programs: list[str]
    previous_version: int | None
    warnings: list[str]
    repeats: int
    facts: list[str]


@dataclass(frozen=True)
class FilePreview(Preview):
    """`mapping` is null if no input was recognised, and `problem` then says so.

    `warnings` are about the first 1,000 rows. `suggested_rows` is the path to cases that seem to lie within the rows,
    and `suggested_repeat` the field that seems to tell a case's repeats apart.
    """

    mapping: FieldMapping | None
    problem: str | None
    warnings: list[str]
    suggested_rows: str | None
    suggested_repeat: str | None


@router.get("/datasets", response=Page[DatasetEntry])
def list_datasets(request: HttpRequest, query: Query[Shelved]) -> Page[DatasetEntry]:
    return query.page(results.list_datasets(query.archived).map(dataset_entry))


@router.post("/datasets", response={201: ImportedDataset})
def create_dataset(request: HttpRequest, body: NewDataset) -> ImportedDataset:
    """A new version from cases in the shape that an export has. They pass the checks that a file's would."""
    cases = [vars(case) | {"id": number if case.id is None else case.id} for number, case in enumerate(body.cases, 1)]
    with on_disk([dumps(cases).encode()]) as path, blaming("cases"):
        imported = actions.import_file(path, name=body.name, mapping=AS_EXPORTED, file_name="cases.json")
    return _imported(body.name, imported, [])


@router.post("/preview", response=FilePreview)
def preview_file(request: HttpRequest, file: File[UploadedFile], form: Form[Columns]) -> FilePreview:
    """A file's first rows, and how an upload would map its fields. Nothing is stored."""
    with on_disk(file.chunks()) as path, blaming("file"):
        survey = Survey.of(path, file.name, form.layout())
    mapping, problem, warnings = None, None, list(survey.remarks.warnings.values())
    try:
        mapping, doubts = survey.choose_stated(form.stated())
        warnings += doubts
    except Refused as refusal:
        problem = refusal.worded(as_request)
    return FilePreview(
        **fields_of(survey.first(5)),
        mapping=mapping,
        problem=problem,
        warnings=warnings,
        suggested_rows=survey.nested or None,
        suggested_repeat=survey.repeat,
    )


@router.post("/datasets/{name}/upload", response={201: ImportedDataset})
def upload_dataset(request: HttpRequest, name: str, file: File[UploadedFile], form: Form[Columns]) -> ImportedDataset:
    """A new version from a file of any kind that `evalsite import` reads."""
    with on_disk(file.chunks()) as path, blaming("file"):
        layout = form.layout()
        if not form.input and (problem := holds_only_outputs(path, file.name or "", name, layout)):
            adding = f"To add them as a program: POST /api/v1/datasets/{name}/outputs."
            raise Refused(f"{problem} {adding} To import it as cases, send input.", field="input")
        mapping, outputs, doubts = actions.choose_stated(Survey.of(path, file.name, layout), form.stated())
        imported = actions.import_with_outputs(
            path, name=name, mapping=mapping, file_name=file.name, outputs=outputs, layout=layout, doubts=doubts
        )
    return _imported(name, imported, list(outputs))


@router.post("/datasets/{name}/outputs", response={200: AddedOutputs, 201: AddedOutputs})
def add_outputs(
    request: HttpRequest, name: str, file: File[UploadedFile], form: Form[OutputColumns]
) -> "Status[AddedOutputs]":
    """Recorded programs from a file of ids and outputs. The dataset gets no new version."""
    version = find_version(name, form.version)
    with on_disk(file.chunks()) as path, blaming("file"):
        facts = _given(form.fact)
        layout = reading(form.layout(), [form.id, form.repeat], form.output, facts)
        outputs = Outputs(path, file.name or "", version, layout)
        plan = outputs.plan_stated(
            id=form.id, outputs=form.output, program=form.program, repeat=form.repeat, facts=facts
        )
    return Status(200, plan.report) if form.check else Status(201, outputs.add(plan))


@router.get("/datasets/{name}", response=DatasetEntry)
def get_dataset(request: HttpRequest, name: str) -> DatasetEntry:
    return dataset_entry(find_dataset(name))


@router.get("/datasets/{name}/versions", response=Page[DatasetVersionEntry])
def list_dataset_versions(request: HttpRequest, name: str, query: Query[Paging]) -> Page[DatasetVersionEntry]:
    """Newest first."""
    return query.page(results.list_dataset_versions(find_dataset(name)).map(results.dataset_version_entry))


@router.get("/datasets/{name}/cases", response=Page[CaseData])
def list_cases(request: HttpRequest, name: str, query: Query[CaseFilter]) -> Page[CaseData]:
    """In the order of the file."""
    return query.page(results.list_cases(find_version(name, query.version), query.split, query.search))


@router.get("/datasets/{name}/changes", response=Page[CaseChange])
def list_changes(request: HttpRequest, name: str, query: Query[ChangeFilter]) -> Page[CaseChange]:
    """The cases that differ between two versions: the changed ones, then the added, then the removed."""
    new = find_version(name, query.version)
    if (old := find_version(name, query.since) if query.since else version_before(new)) is None:
        raise Refused(f"Version {new.number} is the first of dataset {name}.", field="version")
    return query.page(DatasetChanges(old, new).cases())


@router.get("/datasets/{name}/export", openapi_extra=file_in(*exports.DATASET_FORMATS))
def export_dataset(
    request: HttpRequest, name: str, format: str = "jsonl", version: VersionNumber = None
) -> StreamingHttpResponse:
    """`format` is jsonl or csv."""
    return download(exports.export_dataset(find_version(name, version), format))


@router.post("/datasets/{name}/archive", response=DatasetEntry)
def archive_dataset(request: HttpRequest, name: str) -> DatasetEntry:
    """Its versions are kept, and a new one brings it back."""
    actions.archive_dataset(find_dataset(name))
    return dataset_entry(find_dataset(name))


def _imported(name: str, imported: actions.Imported, programs: list[str]) -> ImportedDataset:
    return ImportedDataset(
        **fields_of(dataset_entry(find_dataset(name))),
        created=imported.created,
        programs=programs,
        previous_version=imported.previous_number,
        warnings=imported.warnings,
        repeats=imported.repeats,
        facts=list(imported.facts),
    )
