import pytest

from runs.models import Evaluation
from tests.support.evaluating import edit
from tests.support.variants import evaluate_variants

WRONG = "gauge wrong {\n judge via metric exact@v1\n expect mean at most 0.1\n}\n"


def column(ranking, key):
    return [row[key] for row in ranking["rows"]]


def test_the_cheapest_of_the_tied_goes_by_the_run_and_survives_a_rescore(command, workspace, client):
    dear, thrifty, poor = evaluate_variants(
        workspace, dear={"tokens": 10}, thrifty={"tokens": 2, "wrong": 1, "repeats": 6}, poor={"tokens": 1, "wrong": 20}
    )
    found = command.json("rank", poor, f"#{thrifty},{dear}", poor)
    # The gap's far end is 1 in 40, and 39 in 40 of Wilson's upper bound for none of 40, which is 0.0876.
    said = "Two are tied for best on correct; thrifty costs a fifth as much as dear, and is at most 0.12 worse."
    assert (found["summary"], found["gauge"], found["cheapest"]) == (said, "correct", thrifty)
    assert column(found, "program") == ["dear", "thrifty", "poor"]
    assert column(found, "spend") == pytest.approx([0.4, 0.48, 0.04])
    assert column(found, "worse_than") == [[], [], [dear, thrifty]]
    assert client.get("/api/v1/rank", {"ids": [dear, thrifty, poor]}).json() | {"advice": []} == found
    assert command("rank", dear, thrifty, poor).stdout.startswith(said)

    again = command.json("rescore", dear)["id"]
    twice = command.json("rank", dear, again, thrifty)
    assert column(twice, "label") == [f"dear #{dear}", f"dear #{again}", "thrifty"]
    assert column(twice, "spend") == pytest.approx([0.4, 0.4, 0.48])
    assert f"#{dear} and #{again} judge the same runs, so one variant counts twice." in twice["warnings"]
    assert "Both are tied for best on correct; their means are equal, and may" in command("rank", dear, again).stdout

    by_cost = command.json("rank", dear, thrifty, poor, "--gauge", "std.spend")
    assert column(by_cost, "program") == ["poor", "thrifty", "dear"]
    assert by_cost["summary"] == "poor is best on std.spend, where lower is better."
    assert by_cost["warnings"][0].startswith("poor: Misses the bar of correct (P(ok) at least 0.9).")


def test_costs_errors_and_ineligible_runs_never_flatter(command, workspace):
    priced, partly, free, outage, choosy, poor = evaluate_variants(
        workspace,
        priced={"tokens": 10},
        partly={"tokens": 1, "unpriced": 30},
        free={"model": "none", "wrong": 1},
        outage={"model": "none", "crashes": 15},
        choosy={"model": "none", "ineligible": 10},
        poor={"model": "none", "wrong": 30},
    )
    unknown = command.json("rank", priced, partly, free)
    assert (column(unknown, "spend"), unknown["cheapest"]) == (pytest.approx([0.4, None, 0]), None)
    assert "free costs nothing, unlike priced" in command.json("rank", priced, free)["summary"]

    erred = command.json("rank", free, outage, poor)
    assert erred["summary"] == (
        "free is best on correct. Without the program errors, free and outage would be tied for best."
    )
    assert erred["advice"] == [f"Some runs have errors, which may be an outage. Retry them: evalsite retry {outage}"]

    withheld = command.json("rank", choosy, poor)
    assert column(withheld, "tied_for_best") == [True, True]
    assert withheld["summary"].endswith(
        "A lead of choosy is withheld, since it leaves out more runs. The gauge's bar is missed by poor."
    )
    assert "30 of 40 cases scored, 10 ineligible" in command("rank", choosy, poor).stdout


def test_a_few_calls_of_unknown_cost_leave_the_cost_of_the_runs_known(command, workspace):
    ids = dear, cheap, _ = evaluate_variants(workspace, dear={"tokens": 5}, cheap={"tokens": 2}, twin={"tokens": 2})
    Evaluation.objects.filter(pk=cheap).update(unknown_calls=3)
    found = command.json("rank", *ids)
    assert (column(found, "spend_per_run"), found["cheapest"]) == ([0.005, 0.002, 0.002], cheap)
    note = "cheap: The cost is that of the completed runs. It leaves out 3 other calls of unknown cost."
    assert note in found["notes"]

    Evaluation.objects.filter(pk=cheap).update(unknown_calls=40)
    found = command.json("rank", dear, cheap)
    assert (column(found, "spend_per_run"), found["cheapest"]) == ([0.005, None], None)
    by_cost = command("rank", *ids, "--gauge", "std.spend").stdout
    assert "unknown" not in by_cost and "cheap: The cost may be off, since 40 calls beside its 40 runs" in by_cost
    assert "the same on every case" in by_cost and "3.00 on every case" in by_cost


def test_a_ranking_by_cost_speaks_in_the_unit_of_its_table(command, workspace):
    ids = evaluate_variants(workspace, a={"tokens": 2}, b={"tokens": 2, "dearer": 1})
    # One run in 40 costs $0.001 more. With an assumed drift of 2% of $0.003 a side, the gap ends at $0.0002.
    assert "b is at most 0.20 USD per 1,000 runs worse" in command.json("rank", *ids, "--gauge", "std.spend")["summary"]


def test_of_equal_costs_the_better_is_cheapest_and_a_changed_bar_is_named(command, workspace):
    # Summed as floats, 40 and 120 runs at this price have different means.
    better, worse = evaluate_variants(workspace, better={"tokens": 59, "wrong": 2}, worse={"tokens": 59, "wrong": 3})
    edit(workspace, "all.gauges", "0.9", "0.99")
    thrice = command.json("eval", "worse", "--dataset", "cases", "--repeats", 3, code=None)["id"]
    found = command.json("rank", better, worse, thrice)
    assert (found["cheapest"], column(found, "spend_per_run")) == (better, [59 / 1000] * 3)
    assert found["warnings"] == [
        f"The bar changed between them, and each is held to its own. better and worse #{worse}: P(ok) at least 0.9; "
        f"worse #{thrice}: P(ok) at least 0.99."
    ]


def test_where_lower_is_better_a_variant_that_only_fails_is_last_and_not_tied(command, workspace):
    dead, high, low = evaluate_variants(workspace, gauges=WRONG, dead={"crashes": 40}, high={}, low={"wrong": 38})
    found = command.json("rank", dead, high, low)
    assert [(row["evaluation"], row["mean"], row["tied_for_best"]) for row in found["rows"]] == [
        (low, 0.05, True),
        (high, 1, False),
        (dead, None, False),
    ]
    assert 0 < found["rows"][1]["gap"][0] < 0.95 < found["rows"][1]["gap"][1]


def test_what_cannot_be_ranked_says_why_and_what_to_do(command, workspace):
    a, b = evaluate_variants(workspace, cases=4, a={}, b={"wrong": 4})
    assert command("rank", a, b).stdout.startswith("Too few cases to rank on correct: telling any of 2 variants apart")
    assert "at least two different" in command("rank", a, a, code=2).stderr
    assert "at most 24 evaluations, and these are 25" in command("rank", *range(25), code=2).stderr
    assert "There is no evaluation x." in command("rank", a, "x", code=2).stderr
    assert "They share: correct, std." in command("rank", a, b, "--gauge", "tone", code=2).stderr

    edit(workspace, "all.gauges", "gauge correct", f"{WRONG}gauge correct")
    more = command.json("eval", "b", "--dataset", "cases", "--limit", 3, code=None)["id"]
    found = command.json("rank", a, b, more, "--gauge", "wrong", code=2)
    assert (found["comparable"], found["rows"], found["cheapest"]) == (False, [], None)
    assert [each["field"] for each in found["differences"]] == ["limit", "cases", "gauges.wrong"]
    assert found["advice"][0].endswith("that all have (3): add --shared-cases")
    assert found["advice"][1].endswith(f"evalsite rescore {a} --gauge wrong and evalsite rescore {b} --gauge wrong")
    assert column(command.json("rank", a, b, more, "--shared-cases"), "cases") == [3, 3, 3]
