import json

from gauges.core.case import CaseData
from gauges.models import Owner
from runs.datasets.importing import import_cases
from tests.support.pages import words


def store(**texts):
    cases = [CaseData(id, "dev" if id < "b" else "items", {"text": text}, {}, {}) for id, text in texts.items()]
    import_cases(cases, name="notes", origin="notes.jsonl", owner=Owner.DASHBOARD)


def test_versions_show_what_was_changed_added_and_removed(client):
    store(a="same", b="old words", c="dropped")
    store(a="same", b="new words", d="fresh", e="fresher")
    response = client.get("/datasets/notes/?tab=versions")
    assert "Changed 1 Added 2 Removed 1" in words(response)
    assert "<del>old</del><ins>new</ins>" in response.text
    assert "c dropped" in words(client.get("/datasets/notes/?tab=versions&change=removed"))
    assert "not the current version" in words(client.get("/datasets/notes/?version=1"))
    assert client.get("/datasets/notes/?version=3").status_code == 404


def test_cases_are_filtered_paged_and_opened(client):
    store(a="Éclair", **{f"b{number}": f"text {number}" for number in range(60)})
    assert "dev 1 · items 60" in words(client.get("/datasets/"))
    assert "51–60 of 60 cases" in words(client.get("/datasets/notes/?split=items&page=2"))
    assert "Éclair 1 case" in words(client.get("/datasets/notes/?q=éclair"))
    assert "Input text text 59" in words(client.get("/datasets/notes/?case=b59"))


def test_a_version_is_exported(client):
    store(a="first")
    store(a="second")
    response = client.get("/datasets/notes/export/?version=1")
    assert "notes-v1.jsonl" in response["Content-Disposition"]
    assert json.loads(response.getvalue())["input"] == {"text": "first"}


def test_archiving_hides_a_dataset_and_keeps_it(client):
    store(a="first")
    client.post("/datasets/notes/archive/", follow=True)
    assert "No datasets yet" in words(client.get("/datasets/"))
    assert "notes v1" in words(client.get("/datasets/?show=archived"))
