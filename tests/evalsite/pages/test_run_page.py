import json

from runs.actions.sync import require_sync
from runs.models import Evaluation, Observation
from tests.support.evaluating import evaluate, provider, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import send, words

GATED = """
[metrics.gated.v1]
candidate = "output"
reference = "reference.answer"
gate = [{ check = "forbidden_terms", terms = "reference.answer" }]
weights = { overlap = 1 }
known_defects = ["Order is ignored."]
"""


def test_a_metric_shows_its_gate_components_and_defects(client, workspace):
    set_up(workspace, toml=GATED, gauges="gauge gated {\n judge via metric gated@v1\n}\n")
    require_sync()
    (run,) = send({"output": "a red fox", "reference": {"answer": "red fox"}})
    response = client.get(f"/runs/{run.pk}/")
    for expected in ("gate failed", "forbidden_terms", "overlap 1.000 1.000 0.000", "Order is ignored."):
        assert expected in words(response)
    assert "<mark>a </mark>" in response.text and "<del>" not in response.text


def test_a_model_judge_shows_its_prompt_as_sent_and_its_raw_reply(client, workspace):
    reply = '```json\n{"reason": "Loud.", "ok": true, "score": 1}\n```'
    with ModelServer(reply) as server:
        gauge = 'gauge tone {\n judge via prompt "Is {{ output }} polite?"\n model "mock/small"\n}\n'
        set_up(workspace, cases=1, toml=provider(server.url), gauges=gauge)
        run_id = evaluate(gauges=["tone"], spend_cap=1).slots.get().run_id
    page = words(client.get(f"/runs/{run_id}/"))
    assert server.requests[0].text in page and " ".join(reply.split()) in page


def test_a_semantic_metric_shows_each_constraints_verdict(client, workspace):
    semantic = '[metrics.exact.v2]\nextends = "v1"\nsemantic = { model = "mock/small", constraints = "input.text" }\n'
    with ModelServer({"constraint_1": {"reason": "It shouts.", "upheld": False}}) as server:
        set_up(workspace, cases=1, toml=semantic + provider(server.url))
        run_id = evaluate(metrics=["exact@v2"], spend_cap=1).slots.get().run_id
    assert "w0 violated It shouts." in words(client.get(f"/runs/{run_id}/"))


def test_the_record_is_the_one_that_the_judge_read(client, workspace):
    set_up(workspace, cases=1, gauges='gauge echo {\n judge via exec "python3 judge.py"\n inputs std.latency\n}\n')
    workspace.write("judge.py", 'import json, sys\nprint(json.dumps({"ok": True, "got": json.load(sys.stdin)}))')
    evaluate()
    seen = Observation.objects.get()
    assert (
        json.loads(client.get(f"/runs/{seen.run_id}/parts/record/?observation={seen.pk}").text) == seen.decision["got"]
    )


def test_previous_and_next_follow_an_evaluations_cases(client, workspace):
    set_up(workspace)
    evaluation = evaluate()
    ids = dict(evaluation.slots.values_list("case__key", "run_id"))
    page = client.get(f"/runs/{ids['c1']}/?evaluation={evaluation.pk}").text
    assert f'/runs/{ids["c0"]}/?evaluation={evaluation.pk}" rel="prev"' in page
    assert f'/runs/{ids["c2"]}/?evaluation={evaluation.pk}" rel="next"' in page


def test_the_first_label_declares_its_gauge_and_a_change_keeps_the_history(client):
    (run,) = send({"output": "A"})
    client.post(f"/runs/{run.pk}/label/", {"answer": "pass"})
    response = client.post(
        f"/runs/{run.pk}/label/", {"answer": "fail", "gauge": "review", "note": "Rude."}, follow=True
    )
    labels = run.observations.order_by("attempt").values_list("gauge_version__gauge__name", "ok")
    assert list(labels) == [("review", True), ("review", False)]
    assert "Rude." in words(response) and "1 earlier attempt" in words(response)


def test_a_pinned_run_can_be_supposed(client, workspace):
    set_up(workspace)
    (run,) = send({"input": {"text": "a"}, "output": "a", "reference": {"answer": "A"}})
    assert "Pinned as first" in words(client.post(f"/runs/{run.pk}/pin/", {"name": "first"}, follow=True))
    response = client.post(f"/runs/{run.pk}/suppose/", {"program": "upper", "repeats": 2})
    started = Evaluation.objects.get()
    assert response.url == f"/evaluations/{started.pk}/"
    assert (started.dataset_version.dataset.name, started.total) == ("pinned", 2)


def test_a_refusal_reaches_the_person_however_the_form_was_sent(client):
    (run,) = send({"output": "unasked"})
    path, reason = f"/runs/{run.pk}/", "has no input"
    plain = client.post(path + "pin/", {"name": "x"}, headers={"Referer": f"http://testserver{path}"}, follow=True)
    assert plain.redirect_chain and reason in words(plain)
    htmx = client.post(path + "pin/", {"name": "x"}, headers={"HX-Request": "true"})
    assert htmx.status_code == 400 and reason in htmx.text
    missing = client.get(f"/runs/{10**30}/")
    assert missing.status_code == 404 and "There is no run" in words(missing)
