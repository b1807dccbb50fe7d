"""A judge's rate, corrected by the labels that Review's order chose."""

import re
from html import unescape

import numpy as np
import pytest

from evalsite.client.judging import Agreement
from gauges.core.errors import Refused
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.review import label_run
from runs.actions.sampling import plan_sample
from runs.evidence.expiry import expire
from runs.models import Run
from runs.results.live_groups import LiveGroups
from runs.results.picks import review_order
from runs.results.review import review_queue
from runs.results.scopes import RunScope
from runs.results.standings import Standings
from runs.work.foreground import score_now
from tests.support.commands import write_quiz
from tests.support.evaluating import provider
from tests.support.gauge_pages import words
from tests.support.model_server import ModelServer
from tests.support.pages import send
from tests.support.traffic import by_word, draw, pick, traffic

LENIENT = """
[metrics.lenient.v1]
gate = [{ check = "regex", pattern = "good|meh" }]
pass_at = 1
"""
HUMAN = "gauge human {\n judge via review\n}\n"
# The judge passes 80%, and the person 50%.
MIX = ["good"] * 50 + ["meh"] * 30 + ["bad"] * 20


@pytest.fixture(autouse=True)
def gauges(command):
    command.write("evalsite.toml", LENIENT)
    command.write("all.gauges", HUMAN + "gauge judge {\n judge via metric lenient@v1\n expect P(ok) at least 0.75\n}\n")
    command("sync")


def label(id, human=None, **options):
    run = Run.objects.get(pk=id)
    label_run(human or find_gauge("human"), run, ok=run.output == "good", **options)
    return run.output


def review(count, judge=None, **scope):
    """Labels the next runs of the queue, and returns their outputs."""
    human, judge, scope = find_gauge("human"), judge and find_gauge(judge), RunScope.of(**scope)
    return [label(review_queue(human, scope, None, judge).next, human) for _ in range(count)]


def agreement(command, *flags, judge="judge"):
    return command.json("agreement", judge, "--with", "human", *flags)


def test_the_command_the_api_and_the_pages_give_the_same_rate(command, client):
    ids = np.array(traffic(MIX))
    assert "needs labels" in agreement(command)["uncorrected"]
    # The start of the order, without asking the queue for each.
    seen = [label(int(id)) for id in ids[review_order(ids).argsort()[:28]]]
    for _ in range(2):
        seen.append(label(client.get("/api/v1/review/next?gauge=human&judge=judge").json()["run"]))
    assert "bad" in seen
    expected = 0.8 * seen.count("good") / (30 - seen.count("bad"))
    found = agreement(command)["corrected"]
    assert (found["mean"], found["labels"], found["judge_rate"]) == (pytest.approx(expected), 30, 0.8)
    assert found["interval"][0] < 0.5 < found["interval"][1]
    answer = client.get("/api/v1/agreement?a=human&b=judge").json()
    assert (answer["corrected"], Agreement.from_json(answer).corrected.labels) == (found, 30)
    assert "Corrected by 30 labels, bot passes" in command("agreement", "judge", "--with", "human").stdout
    for url in ("/gauges/judge/", "/agreement/?a=judge&b=human", "/review/?gauge=human&with=judge"):
        assert "Corrected pass rate of bot" in (page := words(client.get(url)))
        assert found["bar"]["explanation"] in page


def test_labels_on_chosen_runs_count_only_once_the_order_comes_to_them(command):
    """Release 1 and a careless script mark no label as picked."""
    ids = traffic(MIX)
    head = review_queue(find_gauge("human"), RunScope(), None, None).next
    for at, id in enumerate(each for each in ids[50:80] if each != head):
        label(id, picked=at % 2 == 0)
    assert agreement(command)["corrected"] is None
    review(20)
    queue, by_hand = np.array(ids)[review_order(np.array(ids)).argsort()], set(ids[50:80]) - {head}
    twentieth = [at for at, id in enumerate(queue) if id not in by_hand][19]
    assert 20 < agreement(command)["corrected"]["labels"] == twentieth + 1 < 45


def test_a_narrower_queue_stands_only_for_its_own_runs_and_later_runs_undo_nothing(command):
    traffic(MIX[::2], hours_ago=50), traffic(["good"] * 8)
    review(4, since=Run.objects.latest("id").started - 1)
    assert agreement(command, "--since", "24h")["corrected"]["labels"] == 4
    assert (agreement(command)["corrected"] or {"labels": 0})["labels"] <= 2
    traffic(MIX[::2], hours_ago=2)
    later = agreement(command, "--since", "24h")["corrected"]
    assert (later["labels"], later["runs"]) == (4, 58)
    assert "came after all the labelled ones" in " ".join(later["notes"])
    assert "No label is on the 10 runs that the judge failed" in later["notes"][0]


def test_programs_are_never_mixed_and_program_errors_fail(command):
    traffic(["good"] * 8 + [None] * 2), traffic(["meh"] * 4, program="rival")
    review(12)
    assert "Choose one of bot, rival" in agreement(command)["uncorrected"]
    own, rival = (agreement(command, "--program", name)["corrected"] for name in ("bot", "rival"))
    assert (own["mean"], own["labels"], own["program_errors"], rival["mean"]) == (0.8, 8, 2, 0)
    assert (own["bar"]["more_labels"], rival["bar"]["state"]) == (None, "refuted")
    assert own["bar"]["explanation"].startswith("No more labels")


def test_a_sampled_judge_goes_by_its_sample_names_its_errors_and_keeps_labels_in_a_new_version(command):
    with ModelServer(by_word) as server:
        command.write("evalsite.toml", LENIENT + provider(server.url))
        command.write("tone.gauges", 'gauge tone {\n judge via prompt "{{ output }}"\n model "mock/small"\n}\n')
        command("sync")
        traffic(["odd"], hours_ago=3), traffic(["good"] * 12)
        chosen = traffic(["bad"] * 2, hours_ago=9)
        draw(4, since="2h")
        review(4, "tone")
        # Labels that were queued for one version count for the next.
        command.write("tone.gauges", 'gauge tone {\n judge via prompt "So? {{ output }}"\n model "mock/small"\n}\n')
        command("sync")
        pick(chosen), draw(8, since="2h"), draw(1, since="4h", until="2h")
    found = agreement(command, judge="tone")["corrected"]
    assert (found["mean"], found["labels"], found["runs"], found["judge_errors"]) == (1, 4, 8, 1)


def test_runs_whose_content_has_expired_are_not_drawn_queued_or_waited_for(command):
    old, fresh = traffic(MIX[::5], hours_ago=99), traffic(["good"] * 6)
    with writing():
        expire(old, ())
    assert review(3) == ["good"] * 3
    found = agreement(command)["corrected"]
    assert (found["labels"], found["runs"]) == (3, 26)
    assert plan_sample(find_gauge("judge"), 50, RunScope()).sample.drawn == len(fresh)
    with pytest.raises(Refused):
        label(old[0])


def test_a_standing_warns_and_links_where_labels_refute_its_bar_also_once_they_are_old(command, client):
    def dispute():
        return Standings().of(find_gauge("judge"))[0].dispute

    traffic(["meh"] * 12, hours_ago=200)
    assert dispute() is None
    review(4)
    said = "of these runs pass, not 1.00. That refutes the bar."
    assert said in command("gauges").stdout
    assert said in LiveGroups(RunScope(), "day").notes[-1]
    page = client.get("/")
    assert "only by its own verdicts" in words(page)
    link = re.search(r'href="([^"]+)"><strong>Labels disagree', page.text)[1]
    assert "at least 0.75. The whole interval misses" in words(client.get(unescape(link)))
    traffic(["good"] * 12)
    assert "older ones too" in dispute().text
    review(4, since=Run.objects.latest("id").started - 1)
    assert dispute() is None


def test_labels_say_nothing_against_one_of_several_checks_in_code(command):
    command.write("more.gauges", "gauge other {\n judge via metric lenient@v1\n expect P(ok) at least 0.5\n}\n")
    command("sync")
    traffic(["meh"] * 4), review(4)
    assert Standings().of(find_gauge("judge"))[0].dispute is None


def test_a_standing_on_an_evaluation_warns_of_a_judge_that_is_too_harsh(command):
    write_quiz(command, cases=6, wrong=5, bar="expect P(ok) at least 0.3")
    command.write("all.gauges", HUMAN)
    command.evaluate("poor", code=1)
    for run in Run.objects.all():
        label_run(find_gauge("human"), run, ok=True)
    assert "not 0.17. That establishes the bar." in Standings().of(find_gauge("right"))[0].dispute.text


def test_a_standing_hints_at_a_lower_rate_that_leaves_its_bar_undetermined(command, client):
    ids = np.array(traffic(["good"] * 60))
    gauge, human = find_gauge("judge"), find_gauge("human")
    queue = Run.objects.in_bulk(ids.tolist())
    for at, id in enumerate(ids[review_order(ids).argsort()[:10]].tolist()):
        label_run(human, queue[id], ok=at >= 2)
    standing = Standings().of(gauge)[0]
    assert (standing.reading.bar.state, standing.dispute.state) == ("established", "undetermined")
    assert re.search(r"By 10 labels of human, 0\.80? .* may miss the bar", words(client.get("/")))


def test_labels_that_lean_lower_without_showing_the_judge_to_be_off_do_not_disagree(command):
    ids = np.array(traffic(["good"] * 90 + ["bad"] * 6))
    queue = ids[review_order(ids).argsort()[:10]].tolist()
    for at, id in enumerate(queue):
        run = Run.objects.get(pk=id)
        label_run(find_gauge("human"), run, ok=at > 0 and run.output == "good")
    assert "Labels do not confirm it. By 10 labels" in command("gauges").stdout


def test_late_spans_keep_the_queues_order_and_the_labels_that_count(command, client):
    def spans(traces, number):
        said = {"evalsite.program": "bot", "openinference.span.kind": "CHAIN", "output.value": "good"}
        attributes = [{"key": key, "value": {"stringValue": value}} for key, value in said.items()]
        each = {"spanId": f"{number:016x}", "parentSpanId": f"{1:016x}" * (number > 1), "attributes": attributes}
        each |= {"startTimeUnixNano": str(10**18), "endTimeUnixNano": str(10**18 + 10**9)}
        body = {"resourceSpans": [{"scopeSpans": [{"spans": [each | {"traceId": id} for id in traces]}]}]}
        assert client.post("/v1/traces", body, "application/json").json() == {}
        score_now(1, Run.objects.latest("id").pk)

    def head():
        return Run.objects.get(pk=review_queue(find_gauge("human"), RunScope(), None, None).next).external_id

    spans(traces := [f"{n:032x}" for n in range(1, 25)], 1)
    review(6)
    before = head()
    for number, late in ((2, traces), (3, traces[::2])):
        spans(late, number)
        found = agreement(command)["corrected"]
        assert (found["labels"], found["runs"], head()) == (6, 24, before)
    assert Run.objects.count() == 24 + 24 + 12
    review(2)
    assert agreement(command)["corrected"]["labels"] == 8


def test_a_kappa_of_five_eighths_rounds_alike_everywhere(command, client):
    # The judge passes 8 of 16, and the two agree on 13, where chance gives 8.
    for at, id in enumerate(traffic(["good"] * 8 + ["bad"] * 8)):
        label_run(find_gauge("human"), Run.objects.get(pk=id), ok=at < 5)
    assert "kappa 0.63" in command("agreement", "judge", "--with", "human").stdout
    assert "kappa 0.63" in words(client.get("/agreement/?a=judge&b=human"))


def test_a_dispute_beside_repeated_scenarios_says_that_it_counts_runs(command):
    traffic(MIX)
    review(40)
    assert "Labels disagree." in (said := command("gauges").stdout) and "each scenario" not in said
    send(*[{"output": "good", "scenario": "again"}] * 3, program=Run.objects.last().program_version.program.name)
    (standing,) = Standings().of(find_gauge("judge"))
    assert (standing.reading.cases, standing.reading.n) == (101, 103)
    assert standing.dispute.text.endswith("These figures count each run, not each scenario.")
