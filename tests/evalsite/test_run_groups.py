"""Grouping by an output field or by a gauge's result, in each front end."""

import re

import pytest

from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from tests.support.commands import Command, jsonl
from tests.support.evaluation_pages import fetch, link, rows, words

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)

TOML = """
exec_allow = ["python3 *"]
[datasets.quiz]
file = "quiz.jsonl"
[programs.bot]
python = "bot:answer"
model = "none"
concurrency = 1
[metrics.same.v1]
candidate = "output.answer"
reference = "reference.answer"
weights = { exact_match = 1 }
pass_at = 1
"""
# A case's question lists what each of its repeats does: the route that it takes, and its answer.
BOT = """
from pathlib import Path

def answer(question):
    with open(log := Path("seen-" + question), "a") as file:
        file.write(".")
    route, said = question.split()[len(log.read_text())].split(":")
    if route == "crash":
        raise ValueError("no")
    return {"answer": said} | ({} if route == "none" else {"route": route})
"""
FOUND = """
import json, sys
for line in sys.stdin:
    route = json.loads(line)["output"].get("route")
    known = {"hit": 1, "half": 0.5, "miss": 0}
    print(json.dumps({"score": known[route]} if route in known else {"skip": route is None}), flush=True)
"""
ONCE = ["hit:yes"] * 4 + ["hit:no"] * 3 + ["miss:no"] * 2 + ["half:yes", "half:no", "crash:", "odd:no", "none:no"]


@pytest.fixture
def command(workspace, monkeypatch):
    return Command(workspace, monkeypatch)


def set_up(command, plans, clause="range 0 to 1", **meta):
    cases = [{"id": f"q{n}", "question": f"{n} {plan}", "answer": "yes"} | meta for n, plan in enumerate(plans)]
    for name, text in {"evalsite.toml": TOML, "bot.py": BOT, "found.py": FOUND, "quiz.jsonl": jsonl(cases)}.items():
        command.write(name, text)
    command.write(
        "quiz.gauges",
        "gauge right { judge via metric same@v1 expect P(ok) at least 0.1 }\n"
        f'gauge found {{ judge via exec "python3 found.py" streaming {clause} }}',
    )


def evaluate(command, plans, *flags, **options):
    set_up(command, plans, **options)
    return command.json("eval", "bot", "--dataset", "quiz", *flags, code=None)["id"]


def groups(command, path):
    found = command.json("show", 1, "--group-by", path, "--gauge", "right")["groups"]
    return {each["label"]: (each["cases"], each["runs"], each["failed"]["right"]) for each in found}


def test_every_front_end_tells_the_failures_apart_and_blames_nobody(command, client):
    evaluate(command, ONCE)
    sentence = (
        "9 of 14 cases failed on right: 3 where found scored below 1, 3 where found scored at least 1, "
        "1 with a program error, 1 where found had a judge error, 1 that found skipped."
    )
    assert groups(command, "gauge.found") == {
        "below 1": (4, 4, 3),
        "at least 1": (7, 7, 3),
        "(program error)": (1, 1, 1),
        "(judge error)": (1, 1, 1),
        "(skipped)": (1, 1, 1),
    }
    asked = {"group_by": "gauge.found", "gauge": "right"}
    page = fetch(client, "/evaluations/1/", group="gauge.found", gauge="right")
    assert sentence in words(page)
    assert sentence in " ".join(command("show", 1, "--group-by", "gauge.found").stdout.split())
    assert client.get("/api/v1/evaluations/1", asked).json()["group_notes"] == [sentence]
    command("export", 1, "--format", "html", "--group-by", "gauge.found", "--gauge", "right", "--output", "r.html")
    assert sentence in words((command.path / "r.html").read_text())
    assert {"gauge.found", "output.route"} <= set(re.findall(r'<option value="([^"]*)"', page))

    assert groups(command, "output.route") == {
        "hit": (7, 7, 3),
        "miss": (2, 2, 2),
        "half": (2, 2, 1),
        "odd": (1, 1, 1),
        "(none)": (1, 1, 1),
        "(program error)": (1, 1, 1),
    }
    for path in ("output.answer", "gauge.right"):
        assert not re.search("stuck|one score|'s failure", words(fetch(client, "/evaluations/1/", group=path)))
        assert client.get("/api/v1/evaluations/1/findings", {"group_by": path}).json() == []

    assert "has no gauge.fond. It has: gauge." in command("show", 1, "--group-by", "gauge.fond", code=2).stderr
    assert "runs have: output.answer, output.route" in command("show", 1, "--group-by", "output.rout", code=2).stderr
    command("rescore", 1, code=None)
    refused = client.get("/compare/", {"baseline": 1, "candidate": 2, "group": "gauge.found"})
    assert "A comparison groups only by fields of the cases" in words(refused.text)


def test_each_repeat_goes_to_its_own_group(command, client):
    evaluate(command, ["hit:yes miss:no", "hit:yes hit:no", "miss:no miss:no"], "--repeats", 2)
    assert groups(command, "gauge.found") == {"below 1": (2, 3, 3), "at least 1": (2, 3, 1)}
    asked = {"group": "output.route", "gauge": "right"}
    page = fetch(client, "/evaluations/1/", **asked)
    assert "4 of 6 runs failed on right: 3 where output.route is miss, 1 where output.route is hit." in words(page)
    assert "1 case with unlike repeats is in more than one group" in words(page)
    hits = re.findall(r'id="group-(\d+)"', page)[1]
    opened = client.get("/evaluations/1/" + link(page, f"group-{hits}")).text
    (mixed,) = [row for row in rows(opened, "case") if row.startswith("q0")]
    assert "yes" in mixed.split("miss:no")[1] and "[failed]" not in mixed.lower()
    failed = fetch(client, "/evaluations/1/", **asked, show="failed", **{"in": hits})
    assert [row.split()[0] for row in rows(failed, "case")] == ["q1"]


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("expect mean at least 0.5", {"below 0.5": (1, 1, 1), "at least 0.5": (2, 2, 1)}),
        ("expect mean at most 0.5", {"above 0.5": (1, 1, 0), "at most 0.5": (2, 2, 2)}),
        ("", {"with no line to pass": (3, 3, 2)}),
    ],
)
def test_graded_scores_are_cut_where_their_gauge_draws_the_line(command, clause, expected):
    evaluate(command, ["hit:yes", "half:no", "miss:no"], clause=clause)
    assert groups(command, "gauge.found") == expected


def test_runs_to_come_are_pending_and_have_not_failed(command, client):
    set_up(command, ["hit:no"] * 3)
    start(EvaluationRequest(program="bot", dataset="quiz"))
    for path in ("gauge.found", "output.route"):
        assert groups(command, path) == {"(pending)": (3, 3, 0)}
        assert "failed on" not in words(fetch(client, "/evaluations/1/", group=path))


def test_a_field_of_the_cases_keeps_its_short_name(command, client):
    set_up(command, ["hit:yes", "miss:no"])
    cases = [{"input": {"question": f"{n} hit:no"}, "reference": {"answer": "yes"}} for n in range(2)]
    command.write("quiz.jsonl", jsonl(case | {"meta": {"output": {"route": "old"}}} for case in cases))
    command("eval", "bot", "--dataset", "quiz", code=None)
    assert groups(command, "output.route") == {"old": (2, 2, 2)}
    assert groups(command, "run.output.route") == {"hit": (2, 2, 2)}
    assert 'value="run.output.route"' in fetch(client, "/evaluations/1/")
