"""The page, the API, the command and the HTML report, asked the same questions about one evaluation."""

import json
import re
from html import unescape

import pytest

from tests.support.evaluating import TONE, evaluate, provider, set_up, write_cases
from tests.support.evaluation_pages import fetch, rows, words
from tests.support.model_server import ModelServer

# By topic: algebra is right, biology wrong in c2 and flaky in c3, chemistry raises, and drama cannot be judged.
# Nothing in geography is scored or erred, and ethics and french are equally half right, french with more cases.
TOPICS = ["algebra"] * 2 + ["biology"] * 2 + ["chemistry", "drama", "geography"] + ["ethics"] * 2 + ["french"] * 4
PROGRAM = """import urllib.request
from pathlib import Path

def run(text):
    if text == "w4":
        raise ValueError("no chemistry")
    if text == "w3" and not (seen := Path({seen!r})).exists():
        seen.touch()
        return "wrong"
    return "wrong" if text in ("w2", "w7", "w9", "w10") else text.upper()
"""
RIGHT = """import json, sys
record = json.load(sys.stdin)
assert record["scenario"] != "c5"
print(json.dumps({"skip": True} if record["scenario"] == "c6" else {"ok": record["output"].startswith("W")}))
"""
SECOND = """import json, sys
assert json.load(sys.stdin)["scenario"] != "c1"
print(json.dumps({"ok": True}))
"""
# The first gauge has no bar, so the second one leads.
GAUGES = """
gauge easy {\n judge via exec "python3 easy.py"\n}
gauge right {\n judge via exec "python3 right.py"\n expect P(ok) at least 0.9\n}
gauge second {\n judge via exec "python3 second.py"\n}
gauge tone {\n judge via prompt "Fine? {{ output }}"\n model "mock/small"\n}
"""
WORST_FIRST = ["drama", "chemistry", "biology", "french", "ethics", "algebra", "geography"]
CASES = {"failed": ["c2", "c3", "c4", "c7", "c9", "c10"], "errors": ["c1", "c4", "c5"], "flaky": ["c3"]}
# The judge is paid a cent for each of the 24 runs that have an output. Nothing says which model the program calls.
SPEND = {"program": "unknown", "judges": "$0.24", "cap": "$5.00"}


@pytest.fixture
def id(workspace, tmp_path):
    with ModelServer(json.dumps({"ok": True, "score": 1, "reason": ""})) as server:
        set_up(workspace, program=PROGRAM.format(seen=str(tmp_path / "seen")), gauges=GAUGES, toml=provider(server.url))
        write_cases(workspace, len(TOPICS), topic=TOPICS.__getitem__)
        workspace.write("easy.py", "print('{\"ok\": true}')")
        workspace.write("right.py", RIGHT)
        workspace.write("second.py", SECOND)
        return evaluate(gauges=["easy", "right", "second", "tone"], repeats=2, spend_cap=5).pk


def in_dataset_order(ids):
    return sorted(set(ids), key=lambda id: int(id[1:]))


def spend_in(text):
    return dict(re.findall(r"(program|judges|cap) (unknown|\$[\d.]+\d)", text[text.lower().index("spend:") :][:70]))


def spend_from(figures):
    assert (figures.pop("unknown_calls"), figures.pop("assumed")) == (0, 0)
    return {who: "unknown" if amount is None else f"${amount:.2f}" for who, amount in figures.items()}


def groups_in_report(report):
    return re.findall(r'"row"><span class="name">(.*?)</span>', report.partition("<h2>By ")[2].partition("</table>")[0])


def from_the_page(client, command, id):
    page = fetch(client, f"/evaluations/{id}/", group="meta.topic")
    listed = {kind: rows(fetch(client, f"/evaluations/{id}/", group="-", show=kind), "case") for kind in CASES}
    cases = {kind: in_dataset_order(row.split()[0] for row in found) for kind, found in listed.items()}
    return [row.split()[0] for row in rows(page, "group")], cases, spend_in(words(page))


def from_the_api(client, command, id):
    def cases(**query):
        return in_dataset_order(run["case"] for run in client.get(f"{path}/runs", query).json()["items"])

    path = f"/api/v1/evaluations/{id}"
    shown = client.get(path, {"group_by": "meta.topic"}).json()
    kinds = {kind: cases(only=kind, gauge="*" if kind == "errors" else "right") for kind in CASES}
    # As documented, `only` goes by the first gauge unless another is named.
    assert [cases(only=kind) for kind in CASES] == [["c4"], ["c4"], []]
    assert cases(only="errors", gauge="second") == ["c1", "c4"]
    return [group["value"] for group in shown["groups"]], kinds, spend_from(shown["spend"])


def from_the_commands_json(client, command, id):
    shown = command.json("show", id, "--group-by", "topic")
    cases = {kind: command.json("show", id, "--only", kind)["case_ids"] for kind in CASES}
    return [group["value"] for group in shown["groups"]], cases, spend_from(shown["spend"])


def from_the_commands_text(client, command, id):
    printed = command("show", id, "--group-by", "topic").stdout
    table = printed.partition("right by meta.topic\n")[2].partition("\n\n")[0]
    listed = {kind: command("show", id, "--only", kind).stdout.rpartition("\n\n")[2].splitlines() for kind in CASES}
    assert [lines[0] for lines in listed.values()] == ["Failed: 6 cases", "Errors: 3 cases", "Flaky: 1 case"]
    groups = [line.split()[0] for line in table.splitlines()[1:]]
    return groups, {kind: [line.split()[0] for line in lines[2:]] for kind, lines in listed.items()}, spend_in(printed)


def from_the_report(client, command, id):
    report = command("export", id, "--format", "html", "--group-by", "meta.topic").stdout
    listed = re.findall(r'"row">(\w+)</th><td>\d+</td><td>(.*?)</td>', report.partition("<h2>Cases")[2])
    return groups_in_report(report), {kind.lower(): ids.split(", ") for kind, ids in listed}, spend_in(words(report))


def test_every_front_end_gives_the_same_groups_cases_and_spend(client, command, id):
    for ask in (from_the_page, from_the_api, from_the_commands_json, from_the_commands_text, from_the_report):
        assert ask(client, command, id) == (WORST_FIRST, CASES, SPEND), ask.__name__


def test_a_chosen_gauge_orders_the_groups_alike_everywhere(client, command, id):
    page = fetch(client, f"/evaluations/{id}/", group="meta.topic", gauge="second")
    report = client.get(unescape(re.search(r'href="([^"]*)">Report as HTML', page)[1])).getvalue().decode()
    answer = client.get(f"/api/v1/evaluations/{id}", {"group_by": "meta.topic", "gauge": "second"}).json()
    printed = command.json("show", id, "--group-by", "topic", "--gauge", "second")
    # Only chemistry is below 1. The rest follow by their size, and then as in the dataset.
    expected = ["chemistry", "french", "algebra", "biology", "ethics", "drama", "geography"]
    assert [row.split()[0] for row in rows(page, "group")] == groups_in_report(report) == expected
    assert "has no gauge nope" in command("show", id, "--gauge", "nope", code=2).stderr
    assert [[group["value"] for group in each["groups"]] for each in (answer, printed)] == [expected, expected]


def test_the_archive_holds_the_same_everywhere(client, command, workspace):
    set_up(workspace, gauges="")
    archived, _ = evaluate().pk, evaluate()
    scoring = command.json("score", "exact@v1")["id"]
    for each in (archived, scoring):
        command("archive", each)
    page = re.findall(r'id="evaluation-(\d+)"', fetch(client, "/evaluations/", shelf="archived"))
    answer = client.get("/api/v1/evaluations", {"archived": True}).json()["items"]
    assert list(map(int, page)) == [scoring, archived]
    for entries in (answer, command.json("list", "--archived")):
        assert [(entry["id"], entry["kind"]) for entry in entries] == [(scoring, "scoring"), (archived, "evaluation")]


def test_a_paused_evaluation_has_the_same_groups_counts_and_next_cap_everywhere(client, command, workspace):
    with ModelServer(json.dumps({"ok": True, "score": 1, "reason": ""})) as server:
        set_up(workspace, gauges=TONE, toml=provider(server.url, concurrency=1))
        write_cases(workspace, 40, topic=lambda i: "" if i == 0 else f"t{i}")
        paused = evaluate(gauges=["tone"], spend_cap=0.02, concurrency=1)
    assert (paused.status, paused.done) == ("paused", 2)
    page = fetch(client, f"/evaluations/{paused.pk}/", group="meta.topic")
    shown = command("show", paused.pk, "--group-by", "topic")
    printed = [line.split()[0] for line in shown.stdout.partition("tone by meta.topic\n")[2].splitlines()[1:]]
    report = command("export", paused.pk, "--format", "html", "--group-by", "topic").stdout
    assert [row.split()[0] for row in rows(page, "group")] == printed == groups_in_report(report)
    assert len(printed) == 40 and "(blank)" in printed
    assert all("2 of 40 scored" in text for text in (words(page), shown.stdout, report))
    # Two runs cost two cents, so forty cost 0.40, and a quarter is added.
    assert "--spend-cap 0.50" in shown.stderr and re.search(r'id="resume-cap"[^>]*value="0.5"', page)
