import re

from evalsite.pages.point_labels import label_sides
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


def test_labels_of_close_dots_go_to_different_sides():
    assert label_sides([(0, 0), (100, 0)], ["#1", "#2"]) == ["middle right"] * 2
    assert label_sides([(0, 0), (6, 2)], ["#1", "#2"]) == ["middle left", "middle right"]
    same = label_sides([(0, 0)] * 7, ["#1"] * 7)
    assert len(set(same)) == 7 and same[-1] is None


def test_a_tied_variant_that_misses_the_bar_is_not_promoted_and_says_that_it_would_lose_alone(client, workspace):
    variants = {"top": {"tokens": 10}, "sound": {"tokens": 5, "wrong": 1}, "weak": {"tokens": 1, "wrong": 6}}
    ids = top, sound, weak = evaluate_variants(workspace, **variants)
    # Six losses and no win give p = 1/32: enough for one pair, and not for three.
    assert "Regression on correct" in words(fetch(client, "/compare/", baseline=top, candidate=weak))
    found = client.get("/api/v1/rank", {"ids": ids}).json()
    assert found["cheapest"] == weak
    assert found["summary"].startswith("All three are tied for best on correct; sound costs half as much as top,")
    remark = (
        f"Loses to #{top} in a comparison of the two alone. The ranking asks for more evidence, since some of its 3"
    )
    assert found["notes"][0].startswith(f"weak: {remark}")

    html = fetch(client, "/rank/", ids=ids, case=0)
    assert words(html).count(remark) == 1 and remark in words(html.partition(f'id="variant-{weak}"')[2])
    assert re.findall(r'tone-(\w+)">(cheapest[^<]*)', html) == [
        ("good", "cheapest not missing the bar"),
        ("neutral", "cheapest"),
    ]
    runs = re.findall(r'name="run" value="(\d+)"', html)
    assert len(runs) == 3 and f'<option value="{sound}">' in html
    for sent in ({"run": runs[2]}, {"evaluation": sound, "gauge": "correct"}):
        assert re.fullmatch(r"/playground/\d+/", client.post("/playground/", sent).url)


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


def test_a_program_that_was_evaluated_twice_shows_each_number_once(client, workspace):
    set_up(workspace)
    first, second = evaluate().pk, evaluate().pk
    said = words(client.get(f"/rank/?ids={first},{second}&case=0").text)
    assert f"#{second} upper" in said and f"#{second} upper #{second}" not in said
