"""Every failure as {"error": text, "field": name or null}."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel

from evalsite.api.advice import as_request
from evalsite.api.bodies import Malformed
from gauges.core.errors import NotFound, Refused, Unavailable
from gauges.core.jsontext import storable

# In a route's `openapi_extra`: it also takes any query parameter whose name goes on from this prefix.
OPEN_PREFIX = "x-parameter-prefix"
# Some HTTP clients add this parameter by themselves.
CACHE_BUSTER = "_"


class Error(BaseModel):
    error: str
    field: str | None


class TooLarge(Refused):
    """A request past a stated limit on its size."""


def error(status: int, message: str, field: str | None = None) -> JsonResponse:
    return JsonResponse({"error": message, "field": field}, status=status)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Name the field for a refusal that names none, such as a file reader's."""
    try:
        yield
    except Refused as refusal:
        refusal.field = refusal.field or field
        raise


def answer_errors(api: NinjaAPI) -> None:
    for kind in (Exception, HttpError, ValidationError):
        api.add_exception_handler(kind, _answer)


def _answer(request: HttpRequest, fault: Any) -> HttpResponse:
    """What is raised again goes to evalsite.failures, which knows about oversized bodies and full disks."""
    match fault:
        case HttpError(__cause__=Exception() as cause):
            return _answer(request, cause)
        case Malformed():
            return error(400, str(fault))
        case ValidationError():
            return _invalid(fault.errors)
        case NotFound():
            return error(404, fault.worded(as_request), fault.field)
        case TooLarge():
            return error(413, fault.worded(as_request), fault.field)
        case Refused():
            # With no field at fault, it is the state of the workspace that stands in the way.
            return error(422 if fault.field else 409, fault.worded(as_request), fault.field)
        case Unavailable():
            return error(503, str(fault))
    raise fault


def _invalid(errors: list[dict[str, Any]]) -> HttpResponse:
    # A misspelt key also shows up as a missing one, so it goes first.
    errors = sorted(errors, key=lambda found: found["type"] != "extra_forbidden")
    return error(422, " ".join(map(_sentence, errors[:5])), _field(errors[0]) or None)


def _field(found: dict[str, Any]) -> str:
    """A body's location starts with the name of the route's parameter, which the sender never wrote."""
    source, *steps = found["loc"]
    return ".".join(str(step)[:100] for step in steps[source == "body" :])


def _sentence(found: dict[str, Any]) -> str:
    place = _field(found) or "The body"
    match found["type"]:
        case "extra_forbidden":
            return f"Unknown key {place}."
        case "missing":
            return f"{place} is missing."
        case "model_type" | "model_attributes_type":
            return f"{place} should be a JSON object."
    return f"{place}: {found['msg'].removeprefix('Value error, ').removeprefix('Input ').rstrip('.')}."


def refuse_unknown_parameters(run: Any) -> Callable[..., HttpResponse]:
    """Wraps an operation's `run`. ninja ignores a misspelt filter, and the whole list would pass for the answer."""
    operation = run.__self__
    queries = [model for model in operation.models if model.__ninja_param_source__ == "query"]
    known = [name for model in queries for name in model.__ninja_flatten_map__]
    prefix = (operation.openapi_extra or {}).get(OPEN_PREFIX)
    takes = ", ".join([*known, *([f"{prefix}NAME"] if prefix else [])]) or "none"

    @wraps(run)
    def answer(request: HttpRequest, **parts: Any) -> HttpResponse:
        for name in request.GET:
            if name not in (*known, CACHE_BUSTER) and not (prefix and name.startswith(prefix) and name != prefix):
                return error(422, f"Unknown query parameter {name[:100]}. This route takes {takes}.", name[:100])
        return run(request, **parts)

    return answer


def guarded(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The two failures that ninja's handlers never see: an address that no database takes, and a wrong method."""

    @wraps(view)
    def answer(request: HttpRequest, **parts: Any) -> HttpResponse:
        for key, values in [*request.GET.lists(), *((key, [str(part)]) for key, part in parts.items())]:
            if any(storable(value) != value for value in values):
                return error(422, f"{key} cannot hold a NUL character.", key)
        response = view(request, **parts)
        if response.status_code != 405:
            return response
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        refusal = error(405, f"{request.path} takes {allowed}, not {request.method}.")
        refusal["Allow"] = allowed
        return refusal

    return answer
