import re

from runs.actions.evaluations import cancel
from tests.support.evaluating import evaluate, queue, set_up, write_cases
from tests.support.evaluation_pages import charts, fetch, link, rows, words
from tests.support.variants import evaluate_variants

RECORDED = "".join(f'[programs.{name}]\nrecorded = "meta.{name}"\n' for name in "abc")


def test_three_ticks_lead_to_the_ranking_whose_grid_opens_into_the_outputs(client, workspace):
    set_up(workspace, toml=RECORDED)
    wrong = {"a": range(15), "b": [0, 19], "c": [0]}
    write_cases(workspace, 20, **{n: lambda i, n=n: f"<i>{n}" if i in wrong[n] else f"W{i}" for n in wrong})
    a, b, c = (evaluate(name).pk for name in wrong)
    address = client.get("/compare/", {"ticked": [c, a, b]}).url
    assert address == f"/rank/?ids={a},{b},{c}"
    html = client.get(address).text

    # 0.05, and 0.95 of Wilson's upper bound for none of 20, which is 0.161.
    assert "Two are tied for best on correct; c leads, and b is at most 0.21 worse." in words(html)
    starts = f"#{c} c tied for best 0.95", f"#{b} b tied for best 0.90", f"#{a} a worse than #{c}, #{b} 0.25"
    assert [row[: len(start)] for row, start in zip(rows(html, "variant"), starts, strict=True)] == list(starts)
    assert "They differ 15 All fail 1" in words(html)
    assert [row.split()[0] for row in rows(html, "case")][13:17] == ["c14", "c19", "c0", "c15"]
    opened = client.get("/rank/" + link(html, "case-19")).text
    assert re.search(r"c 1 \[passed\] W19 Run .* b 0 \[failed\] <i>b Run .* a 1 \[passed\] W19 Run", words(opened))
    assert "<i>b" not in opened


def test_the_charts_place_each_variant_at_its_cost_and_leave_out_an_unknown_one(client, workspace):
    ids = evaluate_variants(workspace, dear={"tokens": 10}, cheap={"tokens": 2, "wrong": 20}, unpriced={})
    html = fetch(client, "/rank/", ids=",".join(map(str, ids)))
    cost, latency = charts(html)
    assert [(dots["name"], dots["x"], dots["y"]) for dots in cost["data"]] == [
        ("tied for best", [10], [1]),
        ("worse", [2], [0.5]),
    ]
    assert f"Left out, of unknown cost: #{ids[2]}" in words(html)
    assert sum(len(dots["x"]) for dots in latency["data"]) == 3
    assert "none has a score" in words(fetch(client, "/rank/", ids=ids, gauge="std.cache_hit"))
    by_cost = fetch(client, "/rank/", ids=ids, gauge="std.spend")
    assert "Mean, USD per 1,000 runs" in words(by_cost) and "no score" in rows(by_cost, "variant")[2]


def test_the_page_waits_for_work_and_offers_the_way_out_of_different_cases(client, workspace):
    set_up(workspace, toml=RECORDED)
    write_cases(workspace, 12, a=str, b=str, c=lambda i: f"W{i}")
    a, b, few, queued = evaluate("a"), evaluate("b"), evaluate("c", limit=10), queue("c")
    assert "Choose what to rank" in words(fetch(client, "/rank/"))
    assert "data-poll" in fetch(client, "/rank/", ids=f"{a.pk},{queued.pk}").partition('id="waiting"')[2][:60]
    cancel(queued)
    assert "Open it to resume it" in words(fetch(client, "/rank/", ids=f"{a.pk},{queued.pk}"))

    ids = f"{a.pk},{b.pk},{few.pk}"
    text = words(fetch(client, "/rank/", ids=ids))
    assert f"limit not set #{a.pk} #{b.pk} Rank only these limit 10 #{few.pk}" in text
    assert "Rank them on the unchanged cases that all have (10)" in text
    shared = fetch(client, "/rank/", ids=ids, cases="shared")
    assert "c is best on correct." in words(shared) and len(rows(shared, "case")) == 10
