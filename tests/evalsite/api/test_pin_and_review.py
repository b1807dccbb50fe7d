from runs.work.foreground import score_now
from tests.support.quiz import live


def test_a_fix_is_supposed_on_one_pin_and_its_bar_settled_on_all(api, quiz):
    ids = api.post("runs", [live(n, "wrong") for n in range(12)])["ids"]
    for id in ids:
        api.post("pins", {"run": id, "name": f"miss {id}"}, status=201)
    assert api.get("pins")["total"] == 12
    supposed = api.finish(api.post("suppose", {"name": f"miss {ids[0]}", "program": "double"}))
    change = api.get(f"evaluations/{supposed['id']}/against-pins")["right"]
    assert (change["delta"], change["pairs"], change["verdict"]) == (1, 1, "undecided")
    settled = api.finish(api.post("settle", {"gauge": "right", "program": "double"}))
    settlement = api.get(f"evaluations/{settled['id']}/settlement", gauge="right")
    assert (settlement["state"], settlement["value"], settlement["cases"]) == ("established", 1, 12)


def test_a_run_that_still_waits_for_its_scores_can_be_supposed_on(api, quiz):
    (id,) = api.post("runs", live(2, "wrong"))["ids"]
    api.post("pins", {"run": id, "name": "miss"})
    api.post("suppose", {"name": "miss", "program": "double"})
    assert api.get("gauges")["right"]["live"] == 1


def test_labels_are_set_against_a_judge(api, quiz):
    ids = api.post("runs", [live(1), live(2), live(3, "six"), live(4, "wrong")])["ids"]
    score_now(ids[0], ids[-1])
    api.post("gauges", {"text": "gauge person {\n judge via review\n}"})
    for id, ok in zip(ids, [True, True, True, False], strict=True):
        assert api.post(f"runs/{id}/labels", {"gauge": "person", "ok": ok})["observations"]["person"]["ok"] is ok
    agreement = api.get("agreement", a="right", b="person")
    # Chance agreement is (2·3 + 2·1) / 16, so kappa is (0.75 - 0.5) / 0.5.
    assert (agreement["n"], agreement["agreement"], agreement["kappa"]) == (4, 0.75, 0.5)
    assert [each["run"] for each in agreement["disagreements"]] == [ids[2]]
    assert api.post(f"runs/{ids[0]}/labels", {"gauge": "right", "ok": True}, status=422)["field"] == "gauge"


def test_each_run_is_put_up_for_review_once_and_without_verdicts(api, quiz):
    ids = api.post("runs", [live(1), live(2, "wrong")])["ids"]
    score_now(ids[0], ids[-1])
    api.post("gauges", {"text": "gauge person {\n judge via review\n}"})
    seen = []
    for _ in ids:
        asked = api.get("review/next", gauge="person")
        assert "right" not in str(asked)
        api.post(f"runs/{asked['run']}/labels", {"gauge": "person", "ok": True})
        seen.append(asked["run"])
    assert sorted(seen) == ids
    assert api.get("review/next", gauge="person") == {"total": 2, "labelled": 2, "run": None, "record": None}
