import re
import stat

import pytest
from django.http import JsonResponse
from django.middleware.csrf import get_token
from django.test import Client
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from evalsite import urls
from evalsite.access import token
from evalsite.urls import handler400, handler404, handler500  # noqa: F401


def echo(request):
    return JsonResponse({"csrf": get_token(request), "size": len(request.body) if "api" in request.path else None})


def broken(request):
    raise ValueError("a secret detail")


urlpatterns = [
    path("form", echo),
    path("api/echo", csrf_exempt(echo)),
    path("api/broken", broken),
    *urls.urlpatterns,
]


@pytest.fixture
def stranger(workspace, settings, monkeypatch):
    settings.ROOT_URLCONF = __name__
    monkeypatch.setattr("evalsite.routing.API_URLS", __name__)
    return Client(enforce_csrf_checks=True, raise_request_exception=False, headers={"Host": "127.0.0.1:8765"})


@pytest.fixture
def browser(stranger):
    stranger.get("/", {"token": token()})
    return stranger


def bearer():
    return {"Authorization": f"Bearer {token()}"}


@pytest.mark.parametrize("url", ["/", "/form", "/nothing", "/api/v1/gauges", "/api/v1/docs", "/v1/traces"])
def test_without_the_token_nothing_is_served(stranger, url):
    assert stranger.get(url).status_code == 401
    assert stranger.post(url).status_code == 401


@pytest.mark.parametrize("guess", ["", "wrong", "é"])
def test_a_wrong_token_is_refused(stranger, guess):
    assert stranger.get("/form", {"token": guess}).status_code == 401
    assert stranger.get("/api/echo", headers={"Authorization": f"Bearer {guess}"}).status_code == 401
    assert not stranger.cookies


def test_the_api_is_refused_in_json_and_a_browser_gets_a_form(stranger):
    assert stranger.get("/api/echo").json() == {
        "error": "Send the token from .evalsite/token as `Authorization: Bearer TOKEN`.",
        "field": None,
    }
    assert 'name="token"' in stranger.get("/").text


def test_the_link_signs_in_and_leaves_the_token_behind(stranger):
    response = stranger.get("/form", {"token": token(), "group": "team"})

    assert response["Location"] == "/form?group=team"
    (cookie,) = response.cookies.values()
    assert cookie["httponly"]
    assert token() not in cookie.output()
    assert stranger.get("/form").status_code == 200


def test_the_link_cannot_lead_to_another_site(stranger):
    response = stranger.get("/", {"token": token()}, PATH_INFO="//example.com/")
    assert response["Location"] == "/%2Fexample.com/"


def test_two_workspaces_do_not_sign_each_other_out(browser, monkeypatch):
    with monkeypatch.context() as other:
        other.setenv("EVALSITE_TOKEN", "the other workspace's")
        assert browser.get("/form").status_code == 401
        browser.get("/", {"token": "the other workspace's"})
        assert browser.get("/form").status_code == 200
    assert browser.get("/form").status_code == 200


def test_the_token_is_private_and_deleting_it_signs_everyone_out(browser, settings):
    file = settings.STATE / "token"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.unlink()
    assert browser.get("/form").status_code == 401


@pytest.mark.parametrize("url", ["/form", "/healthz", "/api/echo", "/static/plotly/plotly.min.js"])
def test_a_foreign_host_is_refused_even_with_the_token(stranger, url):
    assert stranger.get(url, headers=bearer()).status_code == 200
    assert stranger.get(url, headers=bearer() | {"Host": "example.com"}).status_code == 400


@pytest.mark.parametrize("url", ["/form", "/api/echo"])
def test_a_post_by_cookie_must_come_from_our_own_page(browser, url):
    proof = {"X-CSRFToken": browser.get("/form").json()["csrf"]}

    def post(headers):
        return browser.post(url, "{}", "application/json", headers=headers).status_code

    assert post({}) == 403
    assert post(proof | {"Origin": "http://example.com"}) == 403
    assert post(proof | {"Origin": "http://127.0.0.1:9999"}) == 403
    assert post({"Authorization": "Bearer wrong"}) == 403
    assert post(proof | {"Origin": "http://127.0.0.1:8765"}) == 200


def test_a_bearer_needs_no_csrf_token(stranger):
    assert stranger.post("/api/echo", "{}", "application/json", headers=bearer()).json()["size"] == 2


def test_health_needs_no_token(stranger):
    assert stranger.get("/healthz").json() == {"status": "ok"}


def test_no_inline_script_may_run_and_no_site_may_frame_a_page(browser):
    policy = browser.get("/form")["Content-Security-Policy"]
    assert re.search(r"script-src 'self';", policy)
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize("name", ["plotly/plotly.min.js", "django_htmx/htmx-2.min.js", "ninja/swagger-ui-bundle.js"])
def test_scripts_are_served_from_their_packages(stranger, name):
    response = stranger.get(f"/static/{name}")
    assert response.status_code == 200
    assert int(response["Content-Length"]) > 10_000


def test_failures_under_the_api_are_json(stranger, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    answers = {
        404: stranger.get("/api/nothing", headers=bearer()),
        413: stranger.post("/api/echo", "x" * (2**20 + 1), "application/json", headers=bearer()),
        500: stranger.get("/api/broken", headers=bearer()),
    }
    for status, response in answers.items():
        assert (response.status_code, list(response.json())) == (status, ["error", "field"])
    assert "1 MiB" in answers[413].text
    assert "secret" not in answers[500].text
