"""One agent in five real libraries: from the spans that they once sent, and on request from the libraries."""

import pytest

from runs.live.traces.spans import receive
from runs.work.foreground import score_now
from tests.support import services
from tests.support.evaluating import provider, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import words
from tests.support.traced_agents import (
    CALLS,
    LIBRARIES,
    NODE_FOLDER,
    PYTHON,
    REPLY,
    TOKENS,
    TYPED_REPLY,
    play_model,
    recorded,
    run_agent,
)

QUESTION = {"role": "user", "content": "Book me to Oslo."}
CHAT = {"messages": [{"role": "system", "content": "You book flights."}, QUESTION]}
INPUTS = {"traceloop": "Book me to Oslo.", "langchain": {"messages": [QUESTION]}}
PRICE = "{ input = 1000.0, output = 2000.0 }"
METRICS = """
[metrics.clean.v1]
candidate = "steps"
weights = { no_tool_errors = 1 }
pass_at = 1
"""
GAUGES = "gauge clean {\n judge via metric clean@v1\n}\n"


def of_kind(run, kind):
    return [step for step in run["steps"] if step["kind"] == kind]


def counts(usage):
    return usage["input_tokens"], usage["output_tokens"], usage["cached_tokens"] or 0


def check_outline(run, library):
    assert (run["program"], run["status"], run["model"]) == (library, "completed", "small")
    assert [counts(step["usage"]) for step in run["steps"] if step["usage"]] == TOKENS
    assert (len(of_kind(run, "model")), counts(run["usage"])) == (3, (600, 60, 192))
    assert run["spend"] == pytest.approx(600 * 0.001 + 60 * 0.002)
    who = {"session": "s-1", "region": "de"} | ({} if library == "pydantic_ai" else {"user": "u-1"})
    assert {key: value for key, value in run["meta"].items() if key != "ls_integration"} == who


def check_whole(run, library):
    check_outline(run, library)
    assert run["input"] == INPUTS.get(library, CHAT)
    if library == "langchain":
        assert run["output"]["messages"][-1]["data"]["content"] == REPLY
        assert [passage["text"] for passage in of_kind(run, "retrieval")[0]["output"]] == ["SK1 at nine", "SK2 at ten"]
    else:
        assert run["output"] == (TYPED_REPLY if library in ("pydantic_ai", "traceloop") else REPLY)
    found, booked = tools = of_kind(run, "tool")
    assert [(step["name"], step["input"]) for step in tools] == CALLS
    assert found["output"] in ({"flight": "SK1"}, '{"flight": "SK1"}') and found["error"] is None
    assert "sold out" in booked["error"]


@pytest.fixture
def take(workspace, api):
    set_up(workspace, gauges=GAUGES, toml=METRICS + provider("http://127.0.0.1:1/v1", price=PRICE))
    assert api.post("sync")["errors"] == []

    def take(spans):
        assert receive(spans) == []
        (row,) = api.get("runs")["items"]
        score_now(row["id"], row["id"])
        return api.get(f"runs/{row['id']}")

    return take


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_librarys_spans_give_the_right_output_steps_and_tokens(take, api, client, library):
    check_whole(take(recorded(library)), library)
    assert REPLY in words(client.get("/runs/"))
    assert (api.get("runs?tool=book&step=failed")["total"], api.get("runs?tool=final_result")["total"]) == (1, 0)
    assert api.get("gauges")["clean"]["mean"] == 0


@pytest.mark.parametrize("library", LIBRARIES)
def test_without_content_a_run_says_so_and_only_its_ledger_is_scored(take, api, client, library):
    run = take(recorded(library, content=False))
    check_outline(run, library)
    assert (run["input"], run["output"]) == (None, None)
    assert "REDACTED" not in str(run["steps"]) and {step["input"] for step in of_kind(run, "tool")} <= {None}
    gauges = api.get("gauges")
    assert (gauges["clean"]["n"], gauges["clean"]["skipped"], gauges["std.tokens"]["mean"]) == (0, 1, 660)
    for page in ("/runs/", f"/runs/{run['id']}/"):
        assert "no content captured" in words(client.get(page))


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_library_itself(request, library):
    if not (NODE_FOLDER if library == "vercel" else PYTHON):
        pytest.skip("docs/testing.md says how to run the tracing libraries")
    site = request.getfixturevalue("site")
    with ModelServer(play_model) as model:
        run_agent(library, site.url, site.token, model.url)

    def whole():
        rows = site.api(f"runs?program={library}")["items"]
        return rows and rows[0]["usage"]["input_tokens"] == 600 and rows

    (row,) = services.until(whole)
    check_whole(site.api(f"runs/{row['id']}"), library)
