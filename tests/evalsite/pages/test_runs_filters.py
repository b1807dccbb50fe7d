import pytest

from runs.actions.evaluations import score_runs
from runs.actions.plans import plan_scoring
from runs.actions.sync import require_sync
from runs.work.foreground import attend
from tests.support.evaluating import set_up
from tests.support.pages import listed_runs, send, words
from tests.support.stack import Stack

JUDGE = """import json, sys
answer = json.load(sys.stdin)["output"][sys.argv[1]]
print(json.dumps({"ok": answer} if isinstance(answer, bool) else {"score": answer}))
"""


def judge_by_keys(workspace, **bars):
    """Each gauge repeats what the output has under its name."""
    declared = (f'gauge {name} {{\n judge via exec "python3 key.py {name}"\n {bar}\n}}\n' for name, bar in bars.items())
    set_up(workspace, gauges="".join(declared))
    workspace.write("key.py", JUDGE)
    require_sync()


@pytest.fixture
def found(client):
    """The scenarios that a query lists, which must be the same on the page and in the API."""

    def find(query):
        answer = client.get(f"/api/v1/runs?{query.replace('q=', 'search=')}").json()["items"]
        assert listed_runs(client.get(f"/runs/?{query}")) == [run["id"] for run in answer]
        return sorted(run["scenario"] for run in answer)

    return find


def test_failed_and_passed_weigh_every_gauge_and_every_crash(workspace, found):
    send({"scenario": "unscored crash", "error": "boom"}, {"scenario": "unscored"})
    judge_by_keys(workspace, a="", b="", mark="expect mean at least 0.6", free="")
    fine = {"a": True, "b": True, "mark": 0.6, "free": 0.2}
    send(
        {"scenario": "fine", "output": fine},
        {"scenario": "one wrong", "output": fine | {"b": False}},
        {"scenario": "low", "output": fine | {"mark": 0.5}},
        {"scenario": "unjudgeable", "output": {"a": True, "b": True, "free": 0.2}},
        {"scenario": "crash", "error": "boom"},
    )
    assert found("result=failed") == ["crash", "low", "one wrong", "unscored crash"]
    assert found("result=passed") == ["fine"]
    assert found("result=error") == ["crash", "unjudgeable", "unscored crash"]
    assert found("result=unjudged") == ["unscored", "unscored crash"]
    assert found("gauge=mark&result=failed") == ["crash", "low"]
    assert found("gauge=mark&result=passed") == ["fine", "one wrong"]
    assert found("gauge=mark&result=error") == ["crash", "unjudgeable"]
    assert found("gauge=a&result=error") == ["crash"]


def test_picked_runs_can_be_left_out(workspace, found):
    (early,) = send({"scenario": "picked", "output": {"a": False}})
    judge_by_keys(workspace, a="")
    send({"scenario": "ambient", "output": {"a": False}})
    attend(score_runs(plan_scoring("a", run_ids=[early.pk]), attended=True))
    assert found("gauge=a&result=failed") == ["ambient", "picked"]
    assert found("gauge=a&result=failed&picked=no") == ["ambient"]


def test_a_range_of_instants_is_exact_and_stays_in_the_form(client, found):
    send(*({"scenario": second, "started_at": f"2025-03-02T10:00:{second}Z"} for second in ("00", "01.5", "03")))
    assert found("since=2025-03-02T10:00:01.5Z&until=2025-03-02T11:00:03%2B01:00") == ["01.5"]
    page = client.get("/runs/?until=2025-03-02T11:00:01+01:00")
    assert len(listed_runs(page)) == 1 and "Before 2 Mar 2025, 10:00:01" in words(page)


def test_a_search_reads_whole_values_and_no_keys(found):
    send(
        {"scenario": "long", "input": {"text": "hay"}, "output": {"reply": "hay " * 5000 + "needle\nin GRÖSSE Übel"}},
        {"scenario": "about", "input": {"text": 'a Null "input"'}, "output": {"count": 417, "tags": ["red"]}},
        {"scenario": "empty"},
    )
    for text, expected in {
        "null": ["about"],
        "input": ["about"],
        'null "input"': ["about"],
        "reference": [],
        "reply": [],
        "u00": [],
        "needle in": ["long"],
        "grösse übel": ["long"],
        "ö": ["long"],
        "417": ["about"],
        "red": ["about"],
        "count: 417": ["about"],
    }.items():
        assert found(f"q={text}") == expected, text


def test_meta_filters_and_any_other_filter_is_reported(client, found):
    send(
        {"scenario": "de", "meta": {"region": "de", "plan": {"seats": 3}}},
        {"scenario": "dev", "meta": {"region": "dev"}},
        {"scenario": "none"},
    )
    assert found("meta.region=de") == found("meta.plan.seats=3") == ["de"]
    assert found("meta.region=dev&meta.plan.seats=3") == []
    assert "ignored" not in words(client.get("/runs/?meta.region=de&page=1&q=&result=failed&since=2025-01-01"))
    text = words(client.get("/runs/?region=de&result=maybe&since=soon"))
    assert "no filter “region”" in text and "“result” takes" in text and "“since” takes" in text


def test_an_arriving_run_leaves_the_table_scrolled(cli, page):
    cli.write("first.jsonl", '{"program": "a_name_that_widens_its_column", "input": "why", "output": "so"}\n')
    cli("ingest", "first.jsonl")
    # Any narrower, and the rows would be stacked.
    page.set_viewport_size({"width": 610, "height": 800})
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/runs/")
        table = page.locator("#runs .scroll")
        assert table.evaluate("box => { box.scrollLeft = 60; return box.scrollLeft }") == 60
        cli("ingest", "first.jsonl")
        page.locator("#run-2").wait_for()
        assert table.evaluate("box => box.scrollLeft") == 60


def test_a_search_keeps_to_the_other_filters_however_few_runs_they_leave(found):
    send(*({"scenario": f"s{n}", "output": "hay", "program": "rare" if n in (0, 9) else "usual"} for n in range(10)))
    assert found("q=hay&program=rare") == ["s0", "s9"]
    send({"scenario": "s10", "output": "hay", "program": "usual"})
    assert "s9" not in found("q=hay&program=usual")
