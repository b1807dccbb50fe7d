"""The answer to a request that reaches no view, or breaks one: JSON, OTLP's Status, or a page for a browser."""

import sys
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from evalsite.explanations import explain
from gauges.core.traces import otlp
from gauges.waiting import patience

OTLP_PREFIX = "/v1/"
API_PREFIXES = ("/api/", OTLP_PREFIX)
REQUEST_PATIENCE = 25.0
View = Callable[[HttpRequest], HttpResponse]


def limit_waiting(get_response: View) -> View:
    """The server has few threads, so a request gives up on a store that stays busy, and is answered with 503."""

    def limited(request: HttpRequest) -> HttpResponse:
        with patience(REQUEST_PATIENCE):
            return get_response(request)

    return limited


def failure(request: HttpRequest, status: int, message: str, field: str | None = None) -> HttpResponse:
    if request.path.startswith(OTLP_PREFIX):
        if request.content_type == otlp.PROTOBUF:
            return HttpResponse(otlp.error_status(message), otlp.PROTOBUF, status)
        # An exporter reads this as a Status, by its `message`.
        return JsonResponse({"error": message, "field": field, "message": message}, status=status)
    if request.path.startswith(API_PREFIXES):
        return JsonResponse({"error": message, "field": field}, status=status)
    if "HX-Request" in request.headers:
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    # Rendered without the request: a stranger may be asking, and the store may be what broke.
    context = {"status": status, "message": message, "query": _kept_query(request) if status == 401 else []}
    return HttpResponse(render_to_string("failure.html", context), status=status)


def _kept_query(request: HttpRequest) -> list[tuple[str, str]]:
    """A form's fields replace the query of its address, so the one that signs in repeats it."""
    return [(name, value) for name, values in request.GET.lists() if name != "token" for value in values]


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return failure(request, 413, f"The request is larger than {limit} MiB. Send it in parts, or as a file.")
    if isinstance(exception, TooManyFieldsSent):
        return failure(request, 413, f"The request has more than {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields.")
    return failure(request, 400, "The request is malformed.")


def csrf_failure(request: HttpRequest, reason: str) -> HttpResponse:
    advice = "Reload the page and try again. A script should send the token as `Authorization: Bearer TOKEN`."
    return failure(request, 403, f"The request did not come from a page of this dashboard. {advice}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 404, f"There is nothing at {request.path}.")


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, and does not pass it."""
    if cause := explain(sys.exception()):
        return failure(request, 503, cause)
    return failure(request, 500, "evalsite failed on this request. The terminal that runs `evalsite up` has the cause.")
