"""POST /v1/traces. OTLP fixes its path and its answers, so it stands outside the OpenAPI document."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from evalsite.api.errors import guarded
from evalsite.failures import failure
from gauges.core.errors import Refused, Unavailable
from gauges.core.traces import otlp
from runs.live.traces.spans import receive


@guarded
@require_POST
def receive_traces(request: HttpRequest) -> HttpResponse:
    content_type = request.headers.get("Content-Type", "")
    try:
        spans = otlp.decode(request.body, content_type, request.headers.get("Content-Encoding", ""))
    except Refused as refusal:
        status = 415 if refusal.field in ("Content-Type", "Content-Encoding") else 400
        return failure(request, status, str(refusal), refusal.field)
    try:
        return HttpResponse(*otlp.success(content_type, " ".join(receive(spans)[:5])))
    except Unavailable as fault:
        return failure(request, 503, str(fault))
