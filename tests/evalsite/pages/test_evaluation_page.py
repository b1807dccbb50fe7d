import json
import re
import shutil
from pathlib import Path

from django.db import connection
from django.test.utils import CaptureQueriesContext

import evalsite
from runs.actions.evaluations import start
from runs.actions.pins import pin, suppose
from runs.actions.plans import EvaluationRequest
from runs.actions.runs import run_live
from runs.actions.sync import require_sync
from runs.models import Run
from runs.work.foreground import attend
from tests.support.evaluating import evaluate, queue, set_up, write_cases
from tests.support.evaluation_pages import charts, fetch, link, rows, words

WRONG_ON_ODD = "def run(text):\n    return text if int(text[1:]) % 2 else text.upper()\n"
EXEC_GAUGE = 'gauge correct {\n judge via exec "python3 judge.py"\n expect P(ok) at least 0.9\n}\n'


def page_of(client, evaluation, **query):
    return fetch(client, f"/evaluations/{evaluation.pk}/", **query)


def test_the_demo_blames_the_metric_for_one_group_and_the_program_for_another(client, workspace):
    shutil.copytree(Path(evalsite.__file__).with_name("demo"), workspace.path, dirs_exist_ok=True)
    require_sync()
    evaluation = attend(start(EvaluationRequest("editor_cautious", "editorial", split="dev"), attended=True))
    arrival = page_of(client, evaluation)
    assert "2 small groups may be stuck" in words(arrival)
    html = fetch(client, f"/evaluations/{evaluation.pk}/{link(arrival, 'choose-grouping')}")

    groups = rows(html, "group")
    assert [row for row in groups if row.startswith("unnecessary_edit the metric's failure 2 0.650 no interval")]
    assert [row for row in groups if "the program's failure" in row]
    assert "The program left every source unedited" in words(html)
    assert "Word order does not count." in words(html)


def test_an_output_cell_starts_with_the_field_that_the_metric_reads(client, workspace):
    metric = '[metrics.m.v1]\ncandidate = "output.said"\nweights = { json_valid = 1 }\n'
    set_up(workspace, cases=1, program="def run(text):\n    return {'why': 'so', 'said': 'it'}\n", toml=metric)
    html = page_of(client, evaluate(metrics=["m@v1"]), group="-")
    assert "Output (said)" in words(html)
    assert rows(html, "case")[0].startswith("c0 w0 it · why: so")


def test_groups_come_worst_first_and_open_into_their_cases_by_address(client, workspace):
    set_up(workspace, program=WRONG_ON_ODD)
    write_cases(workspace, 9, topic=lambda i: "alone" if i == 8 else ["even", "odd"][i % 2])
    evaluation = evaluate()

    html = page_of(client, evaluation)
    assert [row.split()[0] for row in rows(html, "group")] == ["odd", "even", "alone"]
    assert [row.split()[0] for row in rows(html, "case")] == ["c1", "c3", "c5", "c7"]
    closed = fetch(client, f"/evaluations/{evaluation.pk}/{link(html, 'group-1')}")
    assert rows(closed, "case") == []
    opened = fetch(client, f"/evaluations/{evaluation.pk}/{link(closed, 'group-1')}")
    assert [row.split()[0] for row in rows(opened, "case")] == ["c1", "c3", "c5", "c7"]
    assert "Reference answer: W3" in words(fetch(client, f"/evaluations/{evaluation.pk}/{link(opened, 'case-3')}"))
    assert [row.split()[0] for row in rows(page_of(client, evaluation, sort="name"), "group")] == [
        "alone",
        "even",
        "odd",
    ]
    assert len(rows(page_of(client, evaluation, show="failed"), "group")) == 1
    assert [row.split()[0] for row in rows(page_of(client, evaluation, q="w7"), "case")] == ["c7"]
    assert list(charts(html)[0]["data"][0]["x"]) == [1, 1, 0]


def test_a_filter_that_matches_nothing_says_no_data_and_a_group_of_one_has_no_interval(client, workspace):
    set_up(workspace, toml='[metrics.m.v1]\nreference = "reference.answer"\nweights = { token_f1 = 1 }\n')
    workspace.write("program.py", "def run(text):\n    return text + ' too'\n")
    evaluation = evaluate(metrics=["m@v1"])

    assert "No data" in words(page_of(client, evaluation, q="absent"))
    assert all("no interval" in row for row in rows(page_of(client, evaluation, group="id"), "group"))
    nonsense = {"open": "9" * 30, "in": "77", "case": "99", "page": "x", "sort": "?", "gauge": "\0", "show": "\0"}
    assert len(rows(page_of(client, evaluation, **nonsense), "case")) == 4


def test_errors_of_program_and_judge_stay_apart_and_leave_the_bar_incomplete(client, workspace):
    set_up(workspace, cases=4, gauges=EXEC_GAUGE)
    workspace.write(
        "judge.py", "import json, sys\nassert json.load(sys.stdin)['output'] == 'W0'\nprint('{\"ok\": true}')"
    )
    text = words(page_of(client, evaluate()))
    assert "1 of 4 scored" in text
    assert re.search(r"correct mean per run 1(\.0+)? incomplete", text)

    workspace.write("program.py", "def run(text):\n    assert text != 'w2', 'boom'\n    return text.upper()\n")
    html = page_of(client, evaluate(limit=3), show="errors")
    judge_error, program_error = rows(html, "case")
    assert judge_error == "c1 w1 W1 judge error"
    assert "boom" in program_error
    assert "[program error] 0" in program_error


def test_repeats_show_each_mean_per_case_rates_and_the_flaky_case(client, workspace):
    program = """import pathlib
def run(text):
    if text == "w1":
        mark = pathlib.Path("seen")
        if not mark.exists():
            mark.touch()
            return "first time"
    return "never" if text == "w0" else text.upper()
"""
    set_up(workspace, program=program)
    evaluation = evaluate(repeats=2)

    html = page_of(client, evaluation)
    assert [row.partition(" ")[2] for row in rows(html, "case")[:3]] == [
        "w0 never 0 of 2 [failed]",
        "w1 first time [flaky] 1 of 2 [failed]",
        "w2 W2 2 of 2 [passed]",
    ]
    assert "span 0.25 " in words(html)
    assert "N 8 on 4 cases" in words(html)
    assert len(rows(page_of(client, evaluation, show="flaky"), "case")) == 1


def test_hostile_text_and_ids_stay_text_in_tables_and_charts(client, workspace):
    set_up(workspace, program="def run(text):\n    return '<script>x</script> 你好 \\ud800'\n")
    cases = [
        {"id": id, "text": "a", "answer": "b", "kind": kind}
        for id, kind in [("007", "007"), ("107505301260286111", "007"), ("<i>", "<b>%{x}"), ("=1", "<b>%{x}")]
    ]
    workspace.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    html = page_of(client, evaluate(), open=[0, 1], case=2)

    assert [row.split()[0] for row in rows(html, "case")] == ["007", "107505301260286111", "<i>", "=1"]
    assert "<script>x" not in html
    assert "<b>%" not in html
    assert charts(html)[0]["layout"]["yaxis"]["ticktext"] == ["&lt;b&gt;&#37;{x}", "007"]


def test_an_evaluation_shows_what_it_ran_on_after_a_case_is_edited(client, workspace):
    set_up(workspace, cases=1)
    evaluation = evaluate()
    write_cases(workspace, 1, text=lambda i: "edited")
    require_sync()
    assert rows(page_of(client, evaluation), "case") == ["c0 w0 W0 1 [passed]"]


def test_more_rows_take_no_more_queries_and_huge_outputs_make_no_huge_page(client, workspace):
    set_up(workspace, cases=120, program="def run(text):\n    return text * (200_000 if text == 'w0' else 1)\n")
    counts = []
    for evaluation in evaluate(limit=4), evaluate():
        page_of(client, evaluation)
        with CaptureQueriesContext(connection) as queries:
            html = page_of(client, evaluation, case=0, sort="name")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert len(rows(html, "case")) == 50
    assert len(html) < 150_000


def test_the_page_polls_only_while_there_is_work(client, workspace):
    set_up(workspace)
    evaluation = queue()
    path, poll = f"/evaluations/{evaluation.pk}/", {"HX-Request": "true", "X-Seen": "queued 0"}
    assert '"X-Seen": "queued 0"' in page_of(client, evaluation)
    assert client.get(path, headers=poll).status_code == 204

    attend(evaluation)
    html = client.get(path, headers=poll).text
    assert len(rows(html, "case")) == 4
    assert "X-Seen" not in html


def test_a_pinned_case_reads_old_against_new_and_cannot_settle_a_bar(client, workspace):
    set_up(workspace, gauges=EXEC_GAUGE)
    workspace.write("judge.py", "print('{\"ok\": true}')")
    require_sync()
    run_live(program="upper", input={"text": "a"})
    pin(Run.objects.get(), "first")
    text = words(page_of(client, attend(suppose("first", program="upper", attended=True))))

    assert "Old output" in text and "New output" in text
    assert "One case gives no verdict" in text and " met " not in text
    assert "more pinned cases like these would establish the bar" in text
