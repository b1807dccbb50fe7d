import base64

import pytest

from tests.support.model_server import ModelServer, refusing_url
from tests.support.quiz import live, provider, write_quiz

SHORT = 'gauge short {\n  judge via exec "python3 short.py"\n}'
SCRIPT = 'import json, sys\nprint(json.dumps({"ok": len(json.load(sys.stdin)["output"]) < 2}))'
PROMPT = {"name": "asked", "prompt": "Double {{ input.n }}", "model": "mock/small"}


def test_a_gauge_with_a_typed_script_is_tried_declared_and_sent_over_past_runs(api, quiz):
    ids = api.post("runs", [live(1), live(2), live(50)])["ids"]
    gauge = {"text": SHORT, "files": {"short.py": SCRIPT}}
    assert api.post("try", gauge | {"run": ids[2]})["ok"] is False
    assert api.post("try", gauge | {"record": {"output": "1"}})["ok"] is True
    api.get("gauges/short", status=404)
    assert api.post("gauges", gauge, status=201)["current"]["files"] == ["short.py"]
    assert api.post("gauges/short/score/plan", {"runs": ids[1:]})["runs"] == 2
    api.finish(api.post("gauges/short/score", {"provenance": "live"}))
    reading = api.get("gauges/short")["current"]["reading"]
    assert (reading["n"], reading["passes"]) == (3, 2)
    assert api.get("gauges/short", until="2001-01-01T00:00:00")["current"]["reading"]["n"] == 0
    api.post("gauges", {"text": SHORT.replace("\n}", "\n  timeout 5\n}")})
    versions = api.get("gauges/short/versions")["items"]
    assert [(each["number"], each["reading"]["n"]) for each in versions] == [(2, 0), (1, 3)]
    assert api.post("gauges/short/defects", {"text": "Blind to sense."})["current"]["known_defects"] == [
        "Blind to sense."
    ]
    api.post("gauges/short/archive")
    assert "short" not in api.get("gauges")


def test_uploaded_labels_judge_by_scenario(api, quiz):
    labels = base64.b64encode("scenario,ok\nq0,yes\nq1,no\n".encode("utf-16")).decode()
    api.post("gauges", {"text": 'gauge truth {\n judge via labels "t.csv"\n}', "binary_files": {"t.csv": labels}})
    reading = api.evaluate("good")["gauges"]["truth"]
    assert (reading["n"], reading["passes"], reading["skipped"]) == (2, 1, 10)


@pytest.mark.parametrize(
    ("text", "said"),
    [("gauge a {\n judge by\n}", "text:2:"), ("", "one gauge"), (SHORT.replace("python3", "sh"), "exec_allow")],
)
def test_a_bad_or_forbidden_gauge_is_refused(api, quiz, text, said):
    assert said in api.post("gauges", {"text": text, "files": {"short.py": SCRIPT}}, status=422)["error"]


def test_a_metric_version_is_declared_tried_audited_and_never_redefined(api, quiz):
    definition = {"candidate": "output", "reference": "reference.answer", "weights": {"contains": 1}}
    metric = {"name": "has", "version": "v1", "definition": definition}
    api.post("metrics", metric, status=201)
    assert [each["key"] for each in api.get("metrics")["items"]] == ["exact@v1", "has@v1"]
    assert api.post("metrics/has@v1/try", {"output": "it is 4", "reference": {"answer": "4"}})["score"] == 1
    assert api.post("metrics/has@v1/try", {"output": "4"}, status=422)["field"] == "reference.answer"
    assert api.post("audit", {"subject": "has@v1", "dataset": "quiz"})["probes"]["reference"] == 1
    assert api.post("metrics/has@v1/defects", {"text": "Takes padding."})["known_defects"] == ["Takes padding."]
    changed = metric | {"definition": definition | {"weights": {"exact_match": 1}}}
    assert api.post("metrics", changed, status=422)["field"] == "version"


def test_a_prompt_program_is_declared_run_once_and_archived(api, workspace):
    with ModelServer("8") as server:
        write_quiz(workspace, provider(server.url))
        assert api.post("programs", PROMPT, status=201)["current"]["kind"] == "prompt"
        run = api.post("programs/asked/run", {"input": {"n": 4}, "reference": {"answer": "8"}})
    assert [request.text for request in server.requests] == ["Double 4"]
    assert (run["provenance"], run["spend"], run["observations"]["right"]["ok"]) == ("live", pytest.approx(0.02), True)
    api.post("programs", PROMPT | {"temperature": 0})
    assert [version["number"] for version in api.get("programs/asked/versions")["items"]] == [2, 1]
    api.post("programs/asked/archive")
    assert [program["name"] for program in api.get("programs", archived=True)["items"]] == ["asked"]


def test_a_provider_that_is_down_is_a_503_and_no_run(api, workspace):
    with refusing_url() as url:
        write_quiz(workspace, provider(url))
        api.post("programs", PROMPT)
        api.post("programs/asked/run", {"input": {"n": 4}}, status=503)
    assert api.get("runs")["total"] == 0


@pytest.mark.parametrize(
    "how", [{"python": "double:double"}, {"exec": "python3 double.py"}, {"recorded": "quiz.jsonl"}]
)
def test_no_program_that_runs_code_or_reads_a_file_can_be_declared(api, quiz, how):
    assert api.post("programs", {"name": "p"} | how, status=422)["field"] in how
    api.get("programs/p", status=404)


def test_a_known_defect_is_listed_and_removed(api, quiz, client):
    api.post("gauges/right/defects", {"text": "It minds spaces."})
    (noted,) = api.get("defects")["items"]
    assert (noted["subject"], noted["text"]) == ("exact@v1", "It minds spaces.")
    assert [client.delete(f"/api/v1/defects/{noted['id']}").status_code for _ in range(2)] == [204, 404]
