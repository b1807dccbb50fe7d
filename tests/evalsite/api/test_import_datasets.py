from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import Run
from tests.support.trials import PARTS, TRIALS, trials_file

TABLE = "Key;Asked;Gold;Model A\r\nk1;2+2;4;4\r\nk2;3+3;6;7\r\n"
COLUMNS = {"id": "Key", "input": "Asked", "reference": "Gold"}


def table(text=TABLE):
    return SimpleUploadedFile("sums.csv", text.encode("utf-8-sig"))


def test_a_preview_shows_rows_and_the_mapping_and_stores_nothing(api):
    unsure = api.upload("preview", table())
    assert (unsure["fields"], unsure["mapping"]) == (["key", "asked", "gold", "model_a"], None)
    assert unsure["rows"][1] == {"key": "k2", "asked": "3+3", "gold": "6", "model_a": "7"}
    assert api.upload("preview", table(), input="Asked")["mapping"]["reference"] == ["gold"]
    assert api.upload("preview", table(), input="Asked", reference="")["mapping"]["reference"] == []
    assert api.get("datasets")["total"] == 0


def test_an_output_column_becomes_a_program_that_a_common_check_scores(api):
    made = api.upload("datasets/sums/upload", table(), status=201, output="first=Model A", **COLUMNS)
    assert (made["current"]["cases"], made["programs"]) == (2, ["first"])
    check = {"name": "same", "check": "equals", "reference": "reference.gold", "bar": {"threshold": 0.9}}
    api.post("checks", check)
    reading = api.evaluate("first", dataset="sums")["gauges"]["same"]
    assert (reading["mean"], reading["bar"]["text"]) == (0.5, "P(ok) at least 0.9")


def test_a_refused_upload_stores_nothing(api):
    for output in ("Model A", "first=Gold"):
        assert api.upload("datasets/sums/upload", table(), status=422, output=output, **COLUMNS)["field"] == "output"
    twice = api.upload("datasets/sums/upload", table(TABLE + "k1;1;1;1"), status=422, output="a=Model A", **COLUMNS)
    assert "sums.csv" in twice["error"]
    assert api.upload("datasets/sums/upload", SimpleUploadedFile("a.pdf", b"x"), status=422)["field"] == "file"
    assert api.get("datasets")["total"] == api.get("programs")["total"] == 0


def test_cases_from_json_make_versions_and_come_back_as_sent(api):
    first = {"id": "a", "split": "dev", "input": {"q": [1]}, "reference": {"a": None}, "meta": {"m": "é"}}
    assert api.post("datasets", {"name": "d", "cases": [first]})["created"] is True
    assert api.post("datasets", {"name": "d", "cases": [first]})["created"] is False
    api.post("datasets", {"name": "d", "cases": [first, {"input": {"q": 2}}]})
    assert [(each["number"], each["cases"]) for each in api.get("datasets/d/versions")["items"]] == [(2, 2), (1, 1)]
    assert [case["id"] for case in api.get("datasets/d/cases")["items"]] == ["a", "2"]
    assert (
        api.get("datasets/d/cases", version=1)["items"] == api.get("datasets/d/cases", split="dev")["items"] == [first]
    )
    assert api.post("datasets/d/archive")["archived"] is True
    assert api.get("datasets")["total"] == 0


def test_the_changes_between_two_versions_hold_both_sides(api):
    for inputs in ({"same": 1, "edited": 2, "gone": 3}, {"same": 1, "edited": 20, "fresh": 4}):
        api.post("datasets", {"name": "d", "cases": [{"id": id, "input": {"q": q}} for id, q in inputs.items()]})
    changes = api.get("datasets/d/changes")["items"]
    sides = [(each["id"], *(each[side] and each[side]["input"]["q"] for side in ("old", "new"))) for each in changes]
    assert sides == [("edited", 2, 20), ("fresh", None, 4), ("gone", 3, None)]
    assert api.get("datasets/d/changes", version=1, status=422)["field"] == "version"


def test_an_output_column_never_replaces_another_program(api):
    api.post("programs", {"name": "first", "recorded": "meta.other"})
    refusal = api.upload("datasets/sums/upload", table(), status=422, output="first=Model A", **COLUMNS)
    assert "Another program is named first" in refusal["error"]


def test_a_file_of_trials_is_recognised_and_folded(api):
    assert api.upload("preview", trials_file())["suggested_repeat"] == "trial"
    made = api.upload("datasets/d/upload", trials_file(), status=201, **PARTS)
    assert (made["current"]["cases"], made["repeats"], made["facts"]) == (3, 3, ["reward"])
    twice = api.upload("datasets/d/upload", trials_file(TRIALS * 2), status=422, **PARTS)
    assert twice["field"] == "repeat" and 'already has "0" in "trial"' in twice["error"]
    added = api.upload("datasets/d/outputs", trials_file(), status=201, repeat="trial", program="other", fact="reward")
    assert (added["repeats"], added["facts"], added["programs"][0]["outputs"]) == (3, ["reward"], 8)
    api.evaluate("other", dataset="d")
    assert Run.objects.filter(eligible=True).count() == 8

    flat = trials_file("trial,question,output\n1,q,x\n2,q,y\n", "flat.csv")
    assert "--repeat trial" in api.upload("datasets/flat/upload", flat, status=201)["warnings"][0]
