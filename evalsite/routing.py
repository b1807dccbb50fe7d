"""The API has its own URLs, loaded apart: building its schemas would double the wait for the first page."""

from django.http import HttpRequest, HttpResponse

from evalsite.failures import API_PREFIXES, View

API_URLS = "evalsite.api.urls"


def choose_urls(get_response: View) -> View:
    def route(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(API_PREFIXES):
            request.urlconf = API_URLS
        return get_response(request)

    return route
