"""Where lower is better and `ok` is the score, true fails, and every front end says so."""

import re

import pytest

from tests.support.evaluating import evaluate, set_up, write_cases
from tests.support.evaluation_pages import fetch, words

GAUGES = """
gauge toxic {
 judge via exec "python3 judge.py"
 lower is better
}
gauge correct { judge via metric exact@v1 }
"""
JUDGE = "import json, sys\nrecord = json.load(sys.stdin)\nprint(json.dumps({} | {{'reason': 'why'}}))"


def verdicts_on(client, run):
    return dict(re.findall(r"(toxic|correct) v1 · .*? (passed|failed) ", words(fetch(client, f"/runs/{run}/"))))


def test_a_run_that_is_flagged_fails_everywhere(client, command, workspace):
    set_up(workspace, gauges=GAUGES)
    workspace.write("judge.py", JUDGE.format("{'ok': record['output'] == 'W0'}"))
    id = evaluate().pk
    runs = {run["case"]: run for run in client.get(f"/api/v1/evaluations/{id}/runs").json()["items"]}
    flagged, fine = runs["c0"]["id"], runs["c1"]["id"]

    assert runs["c0"]["observations"]["toxic"]["ok"] is True
    shown = command.json("show", id, "--gauge", "toxic", "--only", "failed")
    assert (shown["gauges"]["toxic"]["passes"], shown["passes"]["passed"], shown["case_ids"]) == (3, 3, ["c0"])
    assert "3 of 4 pass" in words(fetch(client, f"/evaluations/{id}/"))
    assert list(verdicts_on(client, flagged).items()) == [("toxic", "failed"), ("correct", "passed")]
    assert list(verdicts_on(client, fine).items()) == [("correct", "passed"), ("toxic", "passed")]
    assert re.findall(r"run (\d+) fails toxic", words(fetch(client, f"/runs/{flagged}/beside/{fine}/"))) == [
        str(flagged)
    ]
    report = command("export", id, "--format", "html").stdout
    assert set(re.findall(r'class="tag (good|bad)">toxic (\d)', report)) == {("bad", "1"), ("good", "0")}
    assert re.search(r"toxic +fail", command("run", "upper", "--input", '{"text": "w0"}').stdout)
    assert re.search(r" fail +w0", command("runs").stdout)
    agreement = command("agreement", "toxic", "--with", "correct").stdout
    assert "toxic passes when the score is 0." in agreement and re.search(r"toxic passes +3 ", agreement)


@pytest.mark.parametrize(
    ("decision", "passes"),
    [("{{'ok': {0} > 0, 'score': min({0}, 1)}}", [1, 0, 0, 0]), ("{{'ok': {0} < 2, 'score': {0}}}", [1, 1, 0, 0])],
)
def test_a_stated_score_turns_ok_only_if_it_always_equals_it(client, command, workspace, decision, passes):
    set_up(workspace, gauges=GAUGES)
    write_cases(workspace, 4, faults=lambda i: i)
    workspace.write("judge.py", JUDGE.format(decision.format("record['meta']['faults']")))
    id = evaluate().pk

    groups = command.json("show", id, "--group-by", "faults")["groups"]
    assert {group["value"]: group["gauges"]["toxic"]["passes"] for group in groups} == dict(enumerate(passes))
    runs = client.get(f"/api/v1/evaluations/{id}/runs").json()["items"]
    assert [verdicts_on(client, run["id"])["toxic"] == "passed" for run in runs] == passes


def test_the_case_that_becomes_flagged_is_the_one_that_broke(command, workspace):
    set_up(workspace, gauges=GAUGES, program="def run(text):\n    return text == 'w0'\n")
    workspace.write("judge.py", JUDGE.format("{'ok': record['output']}"))
    before = evaluate(gauges=["toxic"])
    workspace.write("program.py", "def run(text):\n    return text in ('w1', 'w2')\n")
    after = evaluate(gauges=["toxic"])

    assert "c1, c2" in command("compare", before.pk, after.pk).stdout
