"""The ways in which views answer forms and HTMX."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect

from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import storable


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def go(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """Send the whole window to `url`, whether a form or HTMX asked."""
    if message:
        messages.success(request, storable(message))
    return HttpResponseClientRedirect(url) if is_htmx(request) else HttpResponseRedirect(url)


class RefusedInput(ValidationError):
    """A refusal as a form's error, which keeps its advice."""

    def __init__(self, refusal: Refused | Unavailable) -> None:
        super().__init__(storable(str(refusal)))
        self.refusal = refusal


@contextmanager
def errors_into(form: BaseForm) -> Iterator[None]:
    """A refusal inside the block becomes an error on the field that it names, or on the whole form."""
    try:
        yield
    except (Refused, Unavailable) as error:
        field = getattr(error, "field", None)
        shown = field is not None and field in form.fields and not form[field].is_hidden
        form.add_error(field if shown else None, RefusedInput(error))


def problems_in(errors: Iterable[ValidationError]) -> list[Refused | Unavailable | str]:
    """What the `refusal` tag takes."""
    return [error.refusal if isinstance(error, RefusedInput) else " ".join(error.messages) for error in errors]


def has_seen(request: HttpRequest, stamp: str) -> bool:
    """Whether a page that polls was drawn at this stamp already."""
    return request.headers.get("X-Seen") == stamp
