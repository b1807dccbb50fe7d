"""Who may ask: a known Host, the workspace's token, and for a browser proof that the request is its own page's."""

import hmac
import os
import secrets
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CsrfViewMiddleware
from django.utils.encoding import escape_uri_path
from django.utils.http import escape_leading_slashes

from evalsite.failures import API_PREFIXES, View, failure

COOKIE_AGE = 90 * 24 * 3600


def token() -> str:
    """Read at each request, so that deleting the file signs everyone out at once."""
    if given := os.environ.get("EVALSITE_TOKEN", "").strip():
        return given
    file = settings.STATE / "token"
    if file.exists() and (stored := file.read_text().strip()):
        return stored
    made = secrets.token_hex(24)
    file.touch(mode=0o600)
    file.write_text(made + "\n")
    return made


def sign_in_cookie() -> tuple[str, str]:
    """A browser shares cookies between ports, so each token has a name of its own. Neither part reveals the token."""
    key = token().encode()
    return "evalsite-" + hmac.new(key, b"name", "sha256").hexdigest()[:8], hmac.new(key, b"value", "sha256").hexdigest()


def check_host(respond: View) -> View:
    """A hostile site can point a name of its own at 127.0.0.1, and would then count as the dashboard's origin."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            response = failure(request, 400, "This Host is not allowed. To allow it, set EVALSITE_ALLOWED_HOSTS.")
        else:
            response = respond(request)
        response.headers.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        return response

    return middleware


def require_token(respond: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return respond(request)
        if request.method == "GET" and "token" in request.GET:
            return _sign_in(request)
        name, value = sign_in_cookie()
        if _has_bearer(request) or _same(request.COOKIES.get(name, ""), value):
            return respond(request)
        if request.path.startswith(API_PREFIXES):
            return _unknown(request, "Send the token from .evalsite/token as `Authorization: Bearer TOKEN`.")
        return _unknown(request, "Open the link that `evalsite up` printed, or give the token from .evalsite/token.")

    return middleware


class CsrfUnlessBearer(CsrfViewMiddleware):
    """Only a cookie can be sent by another site. It is checked on every view, though ninja marks its own exempt."""

    def process_view(self, request: HttpRequest, callback: Any, callback_args: Any, callback_kwargs: Any) -> Any:
        if _has_bearer(request):
            return None
        unmarked = partial(callback)
        return super().process_view(request, unmarked, callback_args, callback_kwargs)


def _sign_in(request: HttpRequest) -> HttpResponse:
    query = request.GET.copy()
    if not _same(query.pop("token")[-1].strip(), token()):
        return _unknown(request, "That is not this workspace's token. It is in .evalsite/token, or EVALSITE_TOKEN.")
    path = escape_leading_slashes(escape_uri_path(request.path))
    response = HttpResponseRedirect(f"{path}?{query.urlencode()}" if query else path)
    response.set_cookie(
        *sign_in_cookie(), max_age=COOKIE_AGE, httponly=True, samesite="Lax", secure=settings.CSRF_COOKIE_SECURE
    )
    response["Cache-Control"] = "no-store"
    return response


def _has_bearer(request: HttpRequest) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _same(given.strip(), token())


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _unknown(request: HttpRequest, message: str) -> HttpResponse:
    response = failure(request, 401, message)
    response["WWW-Authenticate"] = "Bearer"
    return response
