"""The API has its own URLs, loaded apart: building its schemas would double the wait for the first page."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from evalsite.failures import API_PREFIXES

API_URLS = "evalsite.api.urls"
View = Callable[[HttpRequest], HttpResponse]


def choose_urls(get_response: View) -> View:
    def route(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(API_PREFIXES):
            request.urlconf = API_URLS
        return get_response(request)

    return route
