import asyncio
import time

import pytest

from gauges.core.config import Config
from gauges.core.errors import Refused, Unavailable
from gauges.core.providers import health, retries
from gauges.core.providers.client import ModelClient
from gauges.core.providers.limit import Limit
from gauges.core.usage import Usage
from tests.support.model_judges import with_models
from tests.support.model_server import Answer, ModelServer, refusing_url

KEY = "sk-test-0123456789"
SCHEMA = {"name": "reply", "schema": {"type": "object"}}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.005)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def configure(url, **provider):
    return Config(providers={"p": {"base_url": url, "retries": 2, **provider}})


def chat(client, text="hi", **options):
    return client.chat("p/lab/m", [{"role": "user", "content": text}], options.pop("settings", {}), **options)


def many(count):
    return lambda client: asyncio.gather(*(chat(client, str(n)) for n in range(count)), return_exceptions=True)


def test_a_call_sends_its_settings_and_is_priced(server):
    config = configure(server.url + "/", prices={"lab/m": {"input": 1, "output": 4}})
    reply = with_models(config, lambda client: chat(client, settings={"temperature": 0, "top_k": 3}))
    assert (reply.text, reply.error, reply.usage, reply.spend) == ("ok", None, Usage(10, 5), pytest.approx(30e-6))
    messages = [{"role": "user", "content": "hi"}]
    assert server.requests[0].body == {"model": "lab/m", "messages": messages, "temperature": 0, "top_k": 3}


def test_only_the_providers_own_key_is_ever_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient-0123456789")
    monkeypatch.setenv("MINE", KEY)
    with_models(configure(server.url), chat)
    with_models(configure(server.url, api_key_env="MINE"), chat)
    assert [request.headers.get("authorization") for request in server.requests] == [None, f"Bearer {KEY}"]


def test_a_key_that_is_typed_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(Refused, match="not a key") as refusal:
        ModelClient(configure("http://localhost/v1", api_key_env="gsk_" + "a1B2" * 8)).prepare("p")
    assert "a1B2" not in str(refusal.value)


def test_a_missing_key_is_named_before_any_request(server):
    config = configure(server.url, api_key_env="NOT_SET_ANYWHERE")
    with pytest.raises(Refused, match="NOT_SET_ANYWHERE"):
        ModelClient(config).prepare("p")
    with pytest.raises(Unavailable, match="NOT_SET_ANYWHERE"):
        with_models(config, chat)
    assert server.requests == []


def test_an_echoed_key_is_hidden(server, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    server.reply = [Answer(f"is {KEY}"), Answer(f"bad {KEY}", status=400), Answer(f"who is {KEY}", status=401)]
    results = with_models(configure(server.url, api_key_env="MINE", concurrency=1), many(3))
    for shown in (results[0].text, results[1].error, str(results[2])):
        assert "[hidden]" in shown and KEY not in shown


def test_retry_after_is_honoured_and_kept_out_of_latency(server):
    server.reply = [Answer("slow down", status=429, headers={"Retry-After": "1"}), "done"]
    started = time.monotonic()
    reply = with_models(configure(server.url), chat)
    first, second = server.requests
    assert reply.text == "done"
    assert second.at - first.at >= 1
    assert reply.latency_ms / 1000 <= time.monotonic() - started - 1


@pytest.mark.parametrize(
    ("answer", "requests", "advice"),
    [
        (Answer("busy", status=429), 3, "lower the provider's concurrency"),
        (Answer("busy", status=429, headers={"Retry-After": "3600"}), 1, "3600 s"),
        (Answer("full", status=503), 3, "Check the server"),
        (Answer("full", status=503, headers={"Retry-After": "Fri, 1 Jan 99999 00:00:00 GMT"}), 3, "Check the server"),
        (Answer(body={"error": {"code": 502, "message": "upstream"}}), 3, "upstream"),
        (Answer("no", status=401), 1, "api_key_env"),
        (Answer("no", status=403), 1, "api_key_env"),
        (Answer("model 'm' not found", status=404), 1, "has this model"),
        (Answer("m is not a valid model ID", status=400), 1, "has this model"),
        (Answer(status=400, body={"error": {"code": "unsupported_parameter"}}), 1, "Change the setting"),
        (Answer(body="<html>Welcome</html>"), 1, "base_url"),
    ],
)
def test_an_unavailable_provider_fails_all_waiting_calls_at_once(server, answer, requests, advice):
    server.reply = answer
    results = with_models(configure(server.url, concurrency=1), many(20))
    assert all(isinstance(result, Unavailable) and advice in str(result) for result in results)
    assert len(server.requests) == requests


def test_a_refused_connection_is_unavailable():
    with refusing_url() as url, pytest.raises(Unavailable, match="Start the server"):
        with_models(configure(url), chat)


def test_a_later_call_tries_again(server):
    server.reply = [Answer("no", status=401), "back"]

    async def work(client):
        with pytest.raises(Unavailable):
            await chat(client)
        return await chat(client)

    assert with_models(configure(server.url), work).text == "back"


def test_a_bad_or_slow_input_costs_only_its_call(server):
    server.reply = lambda request: {"0": Answer("too long", status=400), "1": Answer(delay=30)}.get(request.text, "ok")

    async def work(client):
        return await asyncio.gather(chat(client, "0"), chat(client, "1", timeout=0.5), chat(client, "2"))

    bad, slow, good = with_models(configure(server.url), work)
    assert "400: too long" in bad.error and "timed out" in slow.error and good.error is None
    assert len(server.requests) == 3


def test_a_schema_or_default_that_the_model_rejects_is_dropped_once_and_for_all(server):
    def reply(request):
        named = [key for key in ("response_format", "temperature") if key in request.body]
        return Answer(f"{named[0]} is not supported", status=400) if named else "ok"

    async def work(client):
        return [await chat(client, schema=SCHEMA, defaults={"temperature": 0}) for _ in range(2)]

    server.reply = reply
    assert [reply.text for reply in with_models(configure(server.url), work)] == ["ok", "ok"]
    assert len(server.requests) == 4


def test_concurrency_is_bounded_and_can_be_resized(server):
    server.reply = Answer(delay=0.1)

    async def work(client):
        client.limit("p").resize(0)
        calls = many(8)(client)
        await asyncio.sleep(0.05)
        assert (server.requests, client.limit("p").in_flight) == ([], 0)
        client.limit("p").resize(4)
        assert client.limit("p").in_flight == 4
        return await calls

    assert [reply.text for reply in with_models(configure(server.url, concurrency=2), work)] == ["ok"] * 8
    assert 2 < server.peak <= 4


def test_a_call_cancelled_as_it_is_admitted_gives_its_place_back():
    async def main():
        limit = Limit(0)
        waiter = asyncio.create_task(limit.__aenter__())
        await asyncio.sleep(0)
        limit.resize(1)
        waiter.cancel()
        await asyncio.wait([waiter])
        return limit.in_flight

    assert asyncio.run(main()) == 0


def test_health_says_what_is_wrong_and_spends_nothing(server):
    assert asyncio.run(health.check(configure(server.url), "p")) is None
    assert "/v1" in asyncio.run(health.check(configure(server.url.removesuffix("/v1")), "p"))
    server.models_status = 401
    assert "401" in asyncio.run(health.check(configure(server.url), "p"))
    with refusing_url() as url:
        assert "Start the server" in asyncio.run(health.check(configure(url), "p"))
    assert server.requests == []


def test_an_error_that_names_a_default_by_chance_does_not_drop_it(server):
    server.reply = lambda request: Answer("bad input: temperature", status=400) if request.text == "bad" else "ok"

    async def work(client):
        return [await chat(client, text, defaults={"temperature": 0}) for text in ("bad", "good")]

    assert [reply.error is None for reply in with_models(configure(server.url), work)] == [False, True]
    assert server.requests[-1].body["temperature"] == 0


def test_a_rate_limited_call_keeps_trying_while_others_get_through(server):
    def reply(request):
        tries = sum(earlier.text == "0" for earlier in server.requests)
        if request.text == "0" and tries <= 4:
            return Answer("busy", status=429, headers={"Retry-After": "0.05"})
        return Answer(delay=0.01)

    server.reply = reply
    assert [reply.text for reply in with_models(configure(server.url, concurrency=2), many(30))] == ["ok"] * 30
