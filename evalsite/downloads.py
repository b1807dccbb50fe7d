"""An export as a response, for pages and the API alike."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from gauges.core.jsontext import JSON
from runs.reports.exports import CONTENT_TYPES, Export


def download(export: Export) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, export.file_name)}
    return StreamingHttpResponse(export.chunks, content_type=export.content_type, headers=headers)


def file_in(*formats: str) -> JSON:
    """The OpenAPI description of an answer that is a file."""
    content: JSON = {CONTENT_TYPES[format].partition(";")[0]: {} for format in formats}
    return {"responses": {200: {"description": "The file", "content": content}}}
