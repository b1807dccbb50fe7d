"""Which field an evaluation is grouped by when nobody chooses, and what its groups are blamed for."""

import re

import pytest

from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from runs.work.foreground import attend
from tests.support.commands import jsonl
from tests.support.evaluating import evaluate, set_up, write_cases
from tests.support.evaluation_pages import fetch, link, rows, words

TEAMS = ["billing", "access", "sales", "legal"]


def page_of(client, evaluation, **query):
    return fetch(client, f"/evaluations/{evaluation.pk}/", **query)


def automatic(client, evaluation):
    found = re.search(r"(\S+) \(automatic\)", words(page_of(client, evaluation)))
    return found and found[1]


def team(i):
    return TEAMS[i % 4]


@pytest.mark.parametrize(
    ("fields", "toml", "expected"),
    [
        ({"other": lambda i: "xy"[i % 2]}, "", "meta.other"),
        ({"other": lambda i: "xy"[i % 2]}, '[programs.old]\nrecorded = "meta.other"\n', "reference.answer"),
        (
            {"old": lambda i: {"text": f"t{i}", "good": i % 3 == 0}},
            '[programs.old]\nrecorded = "meta.old.text"\n',
            "reference.answer",
        ),
        ({}, '[programs.oracle]\nrecorded = "reference.answer"\n', "reference.answer"),
        ({"naive_bayes": lambda i: team(i // 3)}, "", "reference.answer"),
        ({"category_b": lambda i: team(i + (i % 5 == 0)).upper()}, "", "reference.answer"),
        ({"predictedClass": lambda i: i % 3}, "", "reference.answer"),
        ({"logistic": lambda i: team(i // 3), "zone": lambda i: "xy"[i % 2]}, "", "meta.zone"),
    ],
)
def test_no_models_predictions_are_taken_for_a_kind_of_case(client, workspace, fields, toml, expected):
    set_up(workspace, toml=toml)
    write_cases(workspace, 24, answer=team, **fields)
    assert automatic(client, evaluate()) == expected


def test_groups_are_counted_on_the_cases_that_were_evaluated(client, workspace):
    set_up(workspace)
    write_cases(workspace, 222, topic=lambda i: f"t{i % 37}", zone=lambda i: f"z{i // 30}")
    assert [automatic(client, evaluate(limit=limit)) for limit in (None, 80, 30)] == ["meta.topic", "meta.zone", None]


def test_a_tiny_group_is_blamed_only_under_a_grouping_that_someone_chose(client, workspace):
    set_up(workspace, program="def run(text):\n    return 'no' if int(text[1:]) < 7 else text.upper()\n")
    write_cases(workspace, 12, topic=lambda i: "tiny" if i < 2 else "wrong" if i < 7 else "right")
    evaluation = evaluate()

    def blamed(html):
        return sorted(row.split()[0] for row in rows(html, "group") if "the program's failure" in row)

    arrival = page_of(client, evaluation)
    assert blamed(arrival) == ["wrong"]
    assert '<option value="">meta.topic (automatic)' in arrival and 'value="meta.topic" selected' not in arrival
    assert blamed(fetch(client, f"/evaluations/{evaluation.pk}/{link(arrival, 'choose-grouping')}")) == [
        "tiny",
        "wrong",
    ]


def test_right_answers_of_another_shape_get_a_warning_everywhere_and_no_blame(client, command, workspace):
    set_up(workspace, program="def run(text):\n    return 'high'\n")
    write_cases(workspace, 12, answer=lambda i: {"priority": "high"}, topic=lambda i: "ab"[i % 2])
    printed = command("eval", "upper", "--dataset", "cases", code=1).stdout
    id = command.json("list")[0]["id"]

    page = words(fetch(client, f"/evaluations/{id}/", group="meta.topic"))
    shown, report = command("show", id, "--group-by", "topic").stdout, command("export", id, "--format", "html").stdout
    (warning,) = client.get(f"/api/v1/evaluations/{id}").json()["warnings"]
    assert "reference.answer.priority" in warning
    assert [text.count(warning) for text in (printed, page, shown, words(report))] == [1, 1, 1, 1]
    assert "'s failure" not in page and "at fault" not in shown
    assert client.get(f"/api/v1/evaluations/{id}/findings", {"group_by": "topic"}).json() == []


def test_component_means_do_not_depend_on_the_names_that_another_dataset_got(client, workspace):
    gauge = 'gauge parts {\n judge via exec "python3 judge.py"\n}\n'
    set_up(workspace, gauges=gauge, toml='[datasets.other]\nfile = "other.jsonl"\ninput = ["text"]\n')
    judge = "import json, sys\nprint(json.dumps({'score': 1, 'components': json.load(sys.stdin)['meta']['parts']}))"
    workspace.write("judge.py", judge)
    workspace.write("other.jsonl", jsonl([{"text": "a", "parts": {f"n{n}": 1 for n in range(16)}}]))
    parts = [{"tone": 0.25, "facts": 1}, {"facts": 0, "tone": 0.75}, {"tone": 1}, {"tone": 0.5}]
    write_cases(workspace, 4, topic=lambda i: "aabb"[i], parts=parts.__getitem__)
    attend(start(EvaluationRequest("upper", "other"), attended=True))

    html = page_of(client, evaluate(), group="meta.topic", sort="name")
    assert re.findall(r'this component[^"]*">(\w+)', html) == ["tone", "facts"]
    means = [row.split()[-3:-1] for row in rows(html, "group")]
    assert [[float(mean) if mean != "–" else None for mean in row] for row in means] == [[0.5, 0.5], [0.75, None]]


def test_a_groups_passes_are_not_headed_by_the_fault_that_they_lack(client, workspace):
    set_up(workspace, gauges='gauge safe {\n judge via exec "python3 judge.py"\n expect P(toxic) at most 0.1\n}\n')
    workspace.write("judge.py", "print('{\"toxic\": false}')")
    write_cases(workspace, 4, topic=lambda i: "aabb"[i])
    assert re.search(r"Interval Passes Errors a .* 2 of 2", words(page_of(client, evaluate())))
