import asyncio
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gauges.core.config import Config
from gauges.core.errors import Unavailable
from gauges.core.providers import health
from gauges.core.providers.client import ModelClient
from tests.support.model_server import ModelServer, refusing_url

KEY = "sk-ant-0123456789"


@contextmanager
def serving(answer, tls=None):
    """`answer` takes a GET's path and headers, and gives its status and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self.path, self.headers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def check(url, *models, name="p", **section):
    return asyncio.run(health.check(Config(providers={name: {"base_url": url, **section}}), name, models))


def anthropic(path, headers):
    if headers["x-api-key"] != KEY or headers["authorization"]:
        return 401, {"error": {"message": "invalid x-api-key"}}
    if headers["anthropic-version"] != "2023-06-01":
        return 400, {"error": {"message": "anthropic-version: header is required"}}
    model = {"id": "claude-sonnet-4-5-20250929"}
    found = {"/v1/models": {"data": [model], "has_more": True}, "/v1/models/claude-sonnet-4-5": model}.get(path)
    return (200, found) if found else (404, {})


def test_anthropic_takes_a_good_key_and_an_alias(monkeypatch):
    with serving(anthropic) as url:
        monkeypatch.setenv("MINE", KEY)
        assert check(url, "claude-sonnet-4-5", api_key_env="MINE") is None
        assert 'does not list "claude-9"' in check(url, "claude-9", api_key_env="MINE")
        monkeypatch.setenv("MINE", "sk-ant-wrong")
        assert "401" in check(url, api_key_env="MINE")


@pytest.mark.parametrize(
    ("listing", "model", "problem"),
    [
        ({"data": [{"id": "qwen3:latest"}]}, "qwen3", None),
        ({"data": [{"id": "models/gemini-2.5-pro"}]}, "gemini-2.5-pro", None),
        ([{"id": "lab/tiny"}], "lab/tiny", None),
        ({"data": [{"id": "qwen3:8b"}]}, "qwen3:4b", 'does not list "qwen3:4b". Did you mean "qwen3:8b"?'),
        ({"data": [{"id": "smol.gguf", "owned_by": "llamacpp"}]}, "any", None),
        ({"data": [{"id": "phi"}]}, "llama3", 'It lists "phi".'),
        ({"object": "list", "data": None}, "llama3", "It lists no model."),
        ({"error": "no such route"}, "llama3", "no such route"),
    ],
)
def test_a_model_is_looked_for_in_each_shape_of_list(listing, model, problem):
    with serving(lambda path, _: (200, listing) if path == "/v1/models" else (404, {})) as url:
        found = check(url, model)
    assert problem in found if problem else found is None


def test_openrouters_public_list_does_not_vouch_for_the_key(monkeypatch):
    def openrouter(path, headers):
        if path == "/v1/models":
            return 200, {"data": [{"id": "lab/big"}]}
        return (200 if headers["authorization"] == f"Bearer {KEY}" else 401), {}

    with serving(openrouter) as url:
        monkeypatch.setenv("MINE", KEY)
        assert check(url, "lab/big:nitro", name="openrouter", api_key_env="MINE") is None
        monkeypatch.setenv("MINE", "wrong")
        assert "401" in check(url, "lab/big", name="openrouter", api_key_env="MINE")


def test_an_untrusted_certificate_is_named(tmp_path):
    pem = tmp_path / "self-signed.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serving(lambda *_: (200, []), tls) as url:
        problem = check(url)
    assert "certificate is not trusted" in problem
    assert "Start the server" not in problem


@pytest.mark.parametrize(("scheme", "advice"), [("", "HTTP_PROXY must start with"), ("http://", "Check HTTP_PROXY")])
def test_a_bad_proxy_is_named_without_its_password(monkeypatch, scheme, advice):
    monkeypatch.setenv("no_proxy", "")
    with refusing_url() as url:
        monkeypatch.setenv("http_proxy", f"{scheme}me:hunter2@{url.split('/')[2]}")
        # Only 127.0.0.1 is reached without the proxy, which is all that this request could connect to.
        problem = check(url.replace("127.0.0.1", "127.0.0.2"))
    assert advice in problem
    assert "Start the server" not in problem
    assert "hunter2" not in problem


def test_extra_headers_are_sent_and_the_secret_ones_hidden(monkeypatch):
    async def chat(url):
        section = {"base_url": url, "headers": {"X-Team": "search", "User-Agent": "ours"}}
        models = ModelClient(Config(providers={"p": section | {"headers_env": {"X-Gateway": "GATE"}}}))
        try:
            return await models.chat("p/small", [{"role": "user", "content": "hi"}], {})
        finally:
            await models.close()

    with ModelServer("search sent opensesame") as server:
        with pytest.raises(Unavailable, match="set GATE"):
            asyncio.run(chat(server.url))
        monkeypatch.setenv("GATE", "Bearer opensesame")
        assert asyncio.run(chat(server.url)).text == "search sent [hidden]"
    (sent,) = (request.headers for request in server.requests)
    assert (sent["x-team"], sent["user-agent"], sent["x-gateway"]) == ("search", "ours", "Bearer opensesame")
    assert "authorization" not in sent
