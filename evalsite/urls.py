from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path


def healthz(request: HttpRequest) -> JsonResponse:
    """Anyone may ask, so it says no more than that the server and its store answer."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", healthz),
    path("", include("evalsite.pages.urls")),
]

handler400 = "evalsite.failures.bad_request"
handler404 = "evalsite.failures.not_found"
handler500 = "evalsite.failures.server_error"
