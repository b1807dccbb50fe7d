from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.actions.sync import require_sync
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import HOSTILE, listed_runs, send, words


def test_each_filter_narrows_the_list(client, workspace):
    set_up(workspace, cases=1)
    regen = evaluate().slots.get().run_id
    good, bad, broken = (
        run.pk
        for run in send(
            {"input": {"text": "Über"}, "output": "A", "reference": {"answer": "A"}},
            {"output": "50% off", "reference": {"answer": "A"}},
            {"program": "other", "status": "failed", "error": "boom"},
        )
    )
    for query, expected in {
        "": [broken, bad, good, regen],
        "provenance=regen": [regen],
        "program=other": [broken],
        "program=upper&version=0": [bad, good],
        "gauge=correct&result=passed&provenance=live": [good],
        "result=failed": [broken, bad],
        "result=program_error": [broken],
        "q=über": [good],
        "q=%25": [bad],
        "q=w0": [regen],
        "q=%00": [],
        "page=x&since=soon&until=9999-12-31&result=maybe&stretch=-1": [broken, bad, good, regen],
    }.items():
        assert listed_runs(client.get(f"/runs/?{query}")) == expected, query


def test_a_search_says_when_older_matches_are_left(client, monkeypatch):
    monkeypatch.setattr("runs.results.run_search.FOUND_AT_ONCE", 2)
    monkeypatch.setattr("runs.results.run_search.SEARCHED_AT_ONCE", 2)
    _, oldest, _, _, newest, _ = send(
        *({"output": text} for text in ("hay", "needle", "hay", "needle", "needle", "hay"))
    )
    said = words(client.get("/runs/?q=needle"))
    assert "More than 2 runs" in said and "covered 4 runs" in said and "Go on into the 2 older" in said
    assert "1 of more than 2" in words(client.get(f"/runs/{newest.pk}/?q=needle"))
    assert listed_runs(client.get("/runs/?q=needle&stretch=1")) == [oldest.pk]
    assert "More than" not in words(client.get("/runs/?q=needle&stretch=1"))


def test_los_angeles_sees_a_run_at_half_past_midnight_utc_on_the_day_before(client):
    (run,) = send({"started_at": "2025-03-02T00:30:00Z"})
    client.cookies["evalsite-zone"] = "America/Los_Angeles"
    response = client.get("/runs/?since=2025-03-01&until=2025-03-01")
    assert listed_runs(response) == [run.pk]
    assert "1 Mar 2025, 16:30" in words(response) and "Times are in America/Los_Angeles" in words(response)
    assert listed_runs(client.get("/runs/?since=2025-03-02")) == []
    client.cookies["evalsite-zone"] = "Nowhere/Land"
    assert "2 Mar 2025, 00:30" in words(client.get("/runs/"))


def test_huge_outputs_leave_pages_small(client):
    output = "word " * 300_000
    run, *_ = send(*[{"input": {"text": output}, "output": output, "reference": "word"}] * 3)
    for path in ("/runs/", f"/runs/{run.pk}/", "/programs/upper/"):
        assert len(client.get(path).content) < 50_000
    assert "The first 4,000 of 1,500,000 characters" in words(client.get(f"/runs/{run.pk}/"))
    assert client.get(f"/runs/{run.pk}/parts/output/").text == output


def test_hostile_text_stays_text(client, workspace):
    set_up(workspace)
    require_sync()
    parts = {"input": {HOSTILE: HOSTILE}, "output": HOSTILE, "reference": {"answer": HOSTILE + "!"}, "meta": [HOSTILE]}
    (run,) = send(parts | {"facts": [{"name": "Note", "value": HOSTILE}], "scenario": "<script>alert(1)"})
    for path in ("/runs/", f"/runs/{run.pk}/", "/programs/upper/"):
        page = client.get(path).text
        assert "=1+1 &lt;script&gt;" in page and "<script>alert" not in page and "\0" not in page


def test_queries_do_not_grow_with_the_runs(client, workspace):
    set_up(workspace)
    require_sync()
    counts = []
    for size in (1, 60):
        run, *_ = send(*[{"output": "A", "reference": {"answer": "A"}}] * size)
        with CaptureQueriesContext(connection) as queries:
            for path in ("/", "/runs/", f"/runs/{run.pk}/", "/programs/", "/programs/upper/"):
                assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
