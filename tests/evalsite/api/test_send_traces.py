import json
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status

from evalsite.access import token
from runs.work.foreground import score_now
from tests.support import services

TRACED_APP = Path(services.__file__).with_name("traced_app.py")
TRACE = "ab" * 16


@pytest.mark.parametrize("convention", ["genai", "openinference"])
def test_the_real_sdk_gives_scored_live_runs_with_their_tokens(site, convention):
    before = site.api("gauges")["is_json"]["passes"] or 0
    arguments = ["--endpoint", f"{site.url}/v1/traces", "--header", f"Authorization=Bearer {site.token}"]
    arguments += ["--model-url", site.model.url, "--convention", convention, "Why?", "How?"]
    subprocess.run([sys.executable, TRACED_APP, *arguments], check=True, timeout=60)
    services.until(lambda: site.api("gauges")["is_json"]["passes"] == before + 2)
    page = site.api("runs?program=support-bot&limit=2")
    assert page["total"] == before + 2
    for run, scenario, question in zip(page["items"], ["Q-2", "Q-1"], ["How?", "Why?"], strict=True):
        assert (run["scenario"], run["input"]["messages"][-1]["content"], run["output"]) == (scenario, question, "42")
        assert (run["model"], run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == ("small", 20, 10)
        assert run["spend"] == pytest.approx(0.04)


def span(number, parent=None, tokens=None):
    attributes = [{"key": "evalsite.program", "value": {"stringValue": "bot"}}]
    if tokens:
        attributes += [
            {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
            {"key": "gen_ai.usage.input_tokens", "value": {"intValue": str(tokens)}},
            {"key": "gen_ai.usage.output_tokens", "value": {"intValue": "0"}},
        ]
    ids = {"traceId": TRACE, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else ""}
    return ids | {"startTimeUnixNano": str(10**18), "endTimeUnixNano": str(10**18 + 10**9), "attributes": attributes}


def export(client, *spans):
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    return client.post("/v1/traces", body, "application/json")


def test_spans_that_come_apart_late_or_twice_make_one_run(client, api):
    early, root, late = span(2, 1, tokens=3), span(1), span(3, 1, tokens=4)
    assert export(client, early).json() == {}
    assert api.get("runs")["total"] == 0
    for again in (root, early, late, late, root):
        assert export(client, again).status_code == 200
    (run,) = api.get("runs")["items"]
    assert (run["external_id"], run["usage"]["input_tokens"], run["latency_ms"]) == (TRACE, 7, 1000)
    score_now(1, run["id"])
    tokens = api.get("gauges")["std.tokens"]
    assert (tokens["n"], tokens["mean"]) == (1, 7)


def test_a_trace_that_cannot_be_a_run_is_named_in_the_answer(client, api):
    far = span(1) | {"startTimeUnixNano": str(10**19), "endTimeUnixNano": str(10**19)}
    assert TRACE in export(client, far).json()["partialSuccess"]["errorMessage"]
    assert api.get("runs")["total"] == 0


@pytest.mark.parametrize(("kind", "status"), [("application/json", 400), ("text/xml", 415)])
def test_what_is_not_otlp_is_refused(client, kind, status):
    response = client.post("/v1/traces", b"\xff\xff", kind)
    assert response.status_code == status
    assert json_format.Parse(response.content, Status(), ignore_unknown_fields=True).message == response.json()["error"]


@pytest.mark.parametrize(
    ("path", "headers", "status", "said"),
    [
        ("/v1/traces", {}, 400, "not an OTLP trace request"),
        ("/v1/traces", {"Content-Encoding": "br"}, 415, "plain or as gzip"),
        ("/v1/traces", {"Authorization": "Bearer wrong"}, 401, "Send the token"),
        ("/v1/metrics", {}, 404, "nothing at /v1/metrics"),
    ],
)
def test_an_error_for_protobuf_is_a_protobuf_status(client, path, headers, status, said):
    headers = {"Authorization": f"Bearer {token()}"} | headers
    client.cookies.clear()
    response = client.post(path, b"\xff\xff", "application/x-protobuf", headers=headers)
    assert (response.status_code, response["Content-Type"]) == (status, "application/x-protobuf")
    assert said in Status.FromString(response.content).message
