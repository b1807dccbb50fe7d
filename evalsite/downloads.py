"""An export as a response, for pages and the API alike."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from runs.reports.exports import Export


def download(export: Export) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, export.file_name)}
    return StreamingHttpResponse(export.chunks, content_type=export.content_type, headers=headers)
