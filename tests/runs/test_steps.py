"""Steps, from a live run or a conversation to the API, the filters, judges and exports."""

import csv
import io
import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.models import Run, RunTool
from tests.runs.test_migrations import migrate
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import listed_runs, send

PRICES = '[providers.mock]\nbase_url = "http://127.0.0.1:9/v1"\nprices.small = { input = 1000.0, output = 0.0 }\n'
STEPS = [
    {"kind": "model", "name": "plan", "model": "small", "usage": {"prompt_tokens": 10, "completion_tokens": 2}},
    {"kind": "tool", "name": "book", "parent": 1, "input": {"seat": 4}, "error": "full", "started_at": "2025-03-01"},
]
AGENT = """def run(text):
    call = {"id": "a", "function": {"name": "find", "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "a", "content": text}]
"""
COUNTING = 'import json, sys\nprint(json.dumps({"score": len(json.load(sys.stdin)["steps"]) / 4}))\n'


def test_a_live_runs_steps_reach_its_route_and_its_judges_but_no_list(client, command, workspace):
    set_up(workspace, toml=PRICES, gauges='gauge steps_made { judge via exec "python3 judge.py" }')
    workspace.write("judge.py", COUNTING)
    command("sync")
    (run,) = send({"output": "Booked", "steps": STEPS})
    found = client.get(f"/api/v1/runs/{run.pk}").json()
    assert found["steps"][1] == {
        "id": "2",
        "parent": "1",
        "kind": "tool",
        "name": "book",
        "input": {"seat": 4},
        "output": None,
        "error": "full",
        "started_at": "2025-03-01T00:00:00+00:00",
        "latency_ms": None,
        "model": None,
        "usage": None,
    }
    assert found["steps"][0]["usage"] == {"input_tokens": 10, "output_tokens": 2, "cached_tokens": None}
    assert (run.step_spend, found["observations"]["steps_made"]["score"]) == ({"1": 0.01}, 0.5)
    with CaptureQueriesContext(connection) as queries:
        assert [client.get(path).status_code for path in ("/api/v1/runs", "/runs/", "/", "/gauges/")] == [200] * 4
    assert [query["sql"] for query in queries if "runs_runsteps" in query["sql"]] == []
    refused = client.post("/api/v1/runs", {"program": "a", "steps": [{}]}, content_type="application/json")
    assert refused.status_code == 422 and "steps.0.name" in refused.text


def test_runs_are_found_by_tool_and_by_a_failed_step(client, command, workspace):
    tools = [{"kind": "tool", "name": name} for name in ("book", "<script>alert(1)</script>\0")]
    sent = [STEPS, tools, [{"name": "parse", "error": "bad"}, tools[0]], None]
    failed, fine, other, _ = (run.pk for run in send(*({"steps": steps} for steps in sent)))
    for query, flags, expected in [
        ({"tool": "book"}, ["--tool", "book"], {failed, fine, other}),
        ({"step": "failed"}, ["--failed-step"], {failed, other}),
        ({"tool": "book", "step": "failed"}, ["--tool", "book", "--failed-step"], {failed}),
        ({"tool": "plan"}, ["--tool", "plan"], set()),
    ]:
        assert set(listed_runs(client.get("/runs/", query))) == expected
        assert {run["id"] for run in client.get("/api/v1/runs", query).json()["items"]} == expected
        assert {run["id"] for run in command.json("runs", *flags)} == expected
    assert "<script>alert" not in client.get("/runs/").text


def test_a_conversations_calls_are_exported_and_found_and_go_with_their_evaluation(client, command, workspace):
    set_up(workspace, cases=2, program=AGENT)
    id = evaluate().pk
    rows = [json.loads(line) for line in command("export", id).stdout.splitlines()]
    assert [row["steps"][1]["output"] for row in rows] == ["w0", "w1"]
    table = csv.DictReader(io.StringIO(command("export", id, "--format", "csv").stdout))
    assert [json.loads(row["steps"]) for row in table] == [row["steps"] for row in rows]
    assert len(listed_runs(client.get("/runs/?tool=find"))) == 2
    RunTool.objects.all().delete()
    migrate("0013_tools_of_conversations")
    assert len(listed_runs(client.get("/runs/?tool=find"))) == 2
    command("delete", id, "--yes")
    assert not RunTool.objects.exists()


def test_a_conversations_calls_join_steps_that_have_none(client, workspace):
    stating = 'def stating(text):\n    return {"output": run(text), "evalsite.steps": [{"name": "GET"}]}\n'
    set_up(workspace, cases=1, program=AGENT + stating, toml='[programs.stating]\npython = "program:stating"\n')
    evaluate("stating")
    send({"output": Run.objects.get().output, "steps": [{"name": "GET"}]})
    found = [client.get(f"/api/v1/runs/{id}").json() for id in listed_runs(client.get("/runs/?tool=find"))]
    assert [[step["name"] for step in run["steps"]] for run in found] == [["GET", "find"]] * 2
