from tests.support.model_server import ModelServer
from tests.support.quiz import CONFIG, GAUGES, provider, write_quiz


def test_an_evaluation_is_planned_started_and_read_by_group(api, quiz):
    request = {"program": "poor", "dataset": "quiz", "repeats": 2}
    plan = api.post("evaluations/plan", request)
    assert (plan["runs"], plan["calls"], plan["gauges"][0]) == (24, 0, "right")
    assert api.get("evaluations")["total"] == 0
    started = api.post("evaluations", request, status=201)
    assert (started["status"], started["done"], started["total"]) == ("queued", 0, 24)
    reading = api.finish(started)["gauges"]["right"]
    assert (reading["n"], reading["cases"], reading["passes"], reading["bar"]["state"]) == (24, 12, 8, "missed")
    groups = api.get(f"evaluations/{started['id']}", group_by="level")["groups"]
    assert [(group["value"], group["gauges"]["right"]["mean"]) for group in groups] == [("hard", 0), ("easy", 1)]
    findings = api.get(f"evaluations/{started['id']}/findings", group_by="level")
    assert [(found["value"], found["blame"]) for found in findings] == [("hard", "program")]


def test_its_runs_come_in_the_datasets_order_and_can_be_filtered(api, quiz):
    runs = f"evaluations/{api.evaluate('poor', repeats=2)['id']}/runs"
    page = api.get(runs, limit=3, offset=6)
    seen = [(run["case"], run["repeat"], run["observations"]["right"]["ok"]) for run in page["items"]]
    assert seen == [("q3", 1, True), ("q3", 2, True), ("q4", 1, False)]
    assert [api.get(runs, only=only)["total"] for only in ("failed", "errors", "flaky")] == [16, 0, 0]
    assert api.get(runs, search="q11")["total"] == 2


def test_a_cancelled_evaluation_resumes_and_its_errors_are_retried(api, quiz):
    broken = quiz.write("broken", "")
    path = f"evaluations/{api.post('evaluations', {'program': 'double', 'dataset': 'quiz'})['id']}"
    assert api.post(f"{path}/cancel")["status"] == "cancelled"
    assert api.finish(api.post(f"{path}/resume"))["gauges"]["right"]["program_errors"] == 1
    api.post(f"{path}/cancel", status=409)
    broken.unlink()
    reading = api.finish(api.post(f"{path}/retry"))["gauges"]["right"]
    assert (reading["program_errors"], reading["passes"]) == (0, 12)


def test_a_paid_rescore_is_estimated_and_needs_a_cap(api, workspace):
    with ModelServer({"ok": True, "score": 1, "reason": "fine"}) as server:
        write_quiz(workspace, provider(server.url))
        first = api.evaluate("good")["id"]
        api.post("gauges", {"text": 'gauge kind {\n judge via prompt "Kind? {{ output }}"\n model "mock/small"\n}'})
        plan = api.post(f"evaluations/{first}/rescore/plan", {"gauges": ["kind"]})
        assert (plan["calls"], plan["needs_cap"], server.requests) == (12, True, [])
        assert api.post(f"evaluations/{first}/rescore", {"gauges": ["kind"]}, status=422)["field"] == "spend_cap"
        again = api.finish(api.post(f"evaluations/{first}/rescore", {"gauges": ["kind"], "spend_cap": 5}))
    assert (again["rescore_of"], again["gauges"]["kind"]["passes"], len(server.requests)) == (first, 12, 12)
    assert api.get("runs")["total"] == 12


def test_a_baseline_is_set_and_an_evaluation_archived_and_restored(api, quiz):
    id = api.evaluate("good")["id"]
    api.post(f"evaluations/{id}/baseline")
    assert api.get("baselines")["items"] == [{"dataset": "quiz", "split": None, "evaluation": id}]
    api.post(f"evaluations/{id}/archive")
    assert (api.get("evaluations")["total"], api.get("evaluations", archived=True)["total"]) == (0, 1)
    api.post(f"evaluations/{id}/archive?archived=false")
    assert [api.get("evaluations", program=program)["total"] for program in ("good", "poor")] == [1, 0]


def test_deleting_needs_the_id_twice(api, quiz, client):
    id = api.evaluate("good")["id"]
    assert client.delete(f"/api/v1/evaluations/{id}").json()["field"] == "confirm"
    assert client.delete(f"/api/v1/evaluations/{id}?confirm={id + 1}").status_code == 422
    assert api.get("runs")["total"] == 12
    assert client.delete(f"/api/v1/evaluations/{id}?confirm={id}").status_code == 204
    api.get(f"evaluations/{id}", status=404)
    assert api.get("runs")["total"] == 0


def test_a_comparison_needs_the_same_cases_or_leave_to_use_the_shared_ones(api, quiz):
    poor, good, fewer = (
        api.evaluate(*how[:1], limit=how[1])["id"] for how in [("poor", None), ("good", None), ("good", 6)]
    )
    right = api.get("compare", baseline=poor, candidate=good)["gauges"]["right"]
    assert (right["verdict"], right["wins"], right["ties"], right["broke"]) == ("improvement", 8, 4, [])
    assert api.get("compare", baseline=poor, candidate=fewer)["comparable"] is False
    assert api.get("compare", baseline=poor, candidate=fewer, shared_cases=True)["gauges"]["right"]["pairs"] == 6
    assert api.get("compare", baseline=poor, candidate=999, status=404)["field"] == "candidate"


def test_two_evaluations_are_brought_under_the_same_gauge_version(api, quiz):
    poor = api.evaluate("poor")["id"]
    quiz.write("quiz.gauges", GAUGES.replace("exact@v1", "exact@v2"))
    quiz.write("evalsite.toml", CONFIG + '[metrics.exact.v2]\nextends = "v1"\npass_at = 0.5\n')
    pair = {"baseline": poor, "candidate": api.evaluate("good")["id"]}
    assert api.get("compare", **pair)["comparable"] is False
    assert api.post("compare/rescore/plan", pair)["runs"] == 12
    rescored = api.post("compare/rescore", pair)
    assert (api.finish(rescored["baseline"])["rescore_of"], rescored["candidate"]["id"]) == (poor, pair["candidate"])
    compared = api.get("compare", **{side: each["id"] for side, each in rescored.items()})
    assert compared["gauges"]["right"]["wins"] == 8


def test_the_lists_narrow_as_their_pages_do(api, quiz):
    evaluation = api.evaluate("good", metrics=["exact@v1"])["id"]
    scoring = api.post("gauges/right/score", {})["id"]
    assert [each["id"] for each in api.get("evaluations")["items"]] == [evaluation]
    assert [each["id"] for each in api.get("evaluations", scorings=True)["items"]] == [scoring]
    assert api.get("evaluations", split="dev")["total"] == 0
    assert [case["id"] for case in api.get("datasets/quiz/cases", search="easy")["items"]] == ["q0", "q1", "q2", "q3"]


def test_the_gate_asks_of_the_bars_and_of_the_baseline(api, quiz):
    good, poor = (api.evaluate(program)["id"] for program in ("good", "poor"))
    api.post(f"evaluations/{good}/baseline")
    assert api.get(f"evaluations/{good}/gate", against=poor)["exit_code"] == 0
    gate = api.get(f"evaluations/{poor}/gate", against="baseline", max_drop=0.5)
    assert [check["kind"] for check in gate["checks"] if not check["passed"]] == ["bar", "regression", "drop"]
    assert (gate["exit_code"], gate["comparison"]["gauges"]["right"]["losses"]) == (1, 8)
    assert api.get(f"evaluations/{poor}/gate", max_drop=0.5, status=422)["field"] == "against"
