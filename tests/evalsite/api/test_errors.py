import pytest


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("nothing", {}, 404, None),
        ("evaluations", "{", 400, None),
        ("evaluations", [], 422, None),
        ("evaluations", {"program": "good"}, 422, "dataset"),
        ("evaluations", {"program": "good", "dataset": "quiz", "repeat": 3}, 422, "repeat"),
        ("evaluations", {"program": "good", "dataset": "quiz", "repeats": 0}, 422, "repeats"),
        ("evaluations", {"program": "good", "dataset": "quiz", "gauges": ["a\0"]}, 422, "gauges.0"),
        ("evaluations", {"program": "god", "dataset": "quiz"}, 404, "program"),
        ("metrics", {"name": "m", "version": "v1", "definition": {"candidate": "\ud800"}}, 422, "definition"),
        ("evaluations/99/cancel", None, 404, "id"),
        ("gauges/right/archive", None, 409, None),
        ("gauges/a%00/archive", None, 422, "name"),
    ],
)
def test_a_failure_is_json_that_names_the_field(api, quiz, path, body, status, field):
    refusal = api.post(path, body, status=status)
    assert refusal.keys() == {"error", "field"}
    assert refusal["field"] == field


@pytest.mark.parametrize(("path", "allowed"), [("/api/v1/runs", "GET, POST"), ("/v1/traces", "POST")])
def test_a_wrong_method_is_told_the_right_ones(client, path, allowed):
    response = client.put(path)
    assert (response.status_code, response["Allow"]) == (405, allowed)
    assert allowed in response.json()["error"]


def test_a_check_error_in_the_workspace_stops_a_start(api, quiz):
    quiz.write("bad.gauges", "gauge {")
    assert "bad.gauges:1" in api.post("evaluations", {"program": "good", "dataset": "quiz"}, status=409)["error"]
    assert "bad.gauges:1" in api.post("sync?check=true")["errors"][0]


def test_the_document_says_that_an_answer_has_all_of_its_keys(api):
    schemas = api.get("openapi.json")["components"]["schemas"]
    assert {"verdict", "delta", "broke"} <= set(schemas["GaugeDifference"]["required"])
    assert schemas["SyncReport"]["required"] == ["changes", "warnings", "errors"]
    assert sorted(schemas["NewEvaluation"]["required"]) == ["dataset", "program"]


@pytest.mark.parametrize("body", [{"run": 1, "dataset": "quiz"}, {"program": "good", "gauge": "right"}])
def test_a_playground_is_refused_a_key_that_does_not_go_with_the_others(api, workspace, body):
    assert api.post("playgrounds", body, status=422)["field"] == list(body)[1]
