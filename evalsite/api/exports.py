"""Evaluations, datasets and comparisons as files, and a bundle back in."""

from django.http import HttpRequest, StreamingHttpResponse
from ninja import File, Query, Router, UploadedFile

from evalsite.api import shapes
from evalsite.api.comparisons import Pair
from evalsite.api.datasets import VersionNumber
from evalsite.api.errors import blaming
from evalsite.downloads import download
from gauges.core.jsontext import JSON
from runs.actions import bundles
from runs.actions.uploads import on_disk
from runs.datasets.cases import find_version
from runs.reports import exports
from runs.results.evaluations import find_evaluation, show

router = Router(tags=["exports"])


def _file_in(*known: str) -> JSON:
    content: JSON = {exports.CONTENT_TYPES[format].partition(";")[0]: {} for format in known}
    return {"responses": {200: {"description": "The file", "content": content}}}


@router.get("/evaluations/{int:id}/export", openapi_extra=_file_in(*exports.FORMATS))
def export_evaluation(
    request: HttpRequest, id: int, format: str = "jsonl", group_by: str | None = None
) -> StreamingHttpResponse:
    """`format` is jsonl, csv, html or bundle. `group_by` adds a table of groups to html."""
    return download(exports.export_evaluation(find_evaluation(id), format, group_by=group_by))


@router.get("/datasets/{name}/export", openapi_extra=_file_in(*exports.DATASET_FORMATS))
def export_dataset(
    request: HttpRequest, name: str, format: str = "jsonl", version: VersionNumber = None
) -> StreamingHttpResponse:
    """`format` is jsonl or csv."""
    return download(exports.export_dataset(find_version(name, version), format))


@router.get("/compare/report", openapi_extra=_file_in("html"))
def export_comparison(request: HttpRequest, pair: Query[Pair]) -> StreamingHttpResponse:
    """One HTML file that needs no other."""
    return download(exports.export_comparison(pair.compared()))


@router.post("/bundles", response={201: shapes.Evaluation})
def import_bundle(request: HttpRequest, file: File[UploadedFile]) -> JSON:
    """Another workspace's evaluation, to compare with. One that is here already is not stored again."""
    with on_disk(file.chunks()) as path, blaming("file"):
        return show(bundles.import_bundle(path, file.name))
