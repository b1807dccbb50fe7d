import re
import shlex
from xml.etree import ElementTree

import pytest

from tests.support.commands import jsonl, provider, quiz_cases, write_quiz
from tests.support.model_server import ModelServer

EVAL_POOR = ("eval", "poor", "--dataset", "quiz")


def test_breaking_five_of_eleven_against_a_bundle_is_undecided_but_falls_past_max_drop(cli, command):
    write_quiz(cli)
    cli("eval", "good", "--dataset", "quiz", code=0)
    write_quiz(command)
    command.write("main.bundle", cli("export", 1, "--format", "bundle", code=0).stdout)

    found = command.json(*EVAL_POOR, "--against", "main.bundle")["comparison"]["gauges"]["right"]
    assert (found["verdict"], found["p_value"]) == ("undecided", pytest.approx(2 / 2**5))
    printed = command(*EVAL_POOR, "--against", "main.bundle", "--max-drop", "0.1", code=1).stdout
    assert "right, from pass to fail: q1, q2, q3, q4, q5\n" in printed
    assert "right got worse by 0.4545, and --max-drop allows 0.1" in printed
    command(*EVAL_POOR, "--against", "main.bundle", "--max-drop", "0.5")
    assert len(command.json("list")) == 4


def test_a_regression_fails_and_the_reports_keep_users_text_as_text(command):
    write_quiz(command)
    hostile = "<b>@team</b> [x](http://a.example) `|` ]]> \ufffe"
    cases = quiz_cases(wrong=8)
    cases[0]["id"] = hostile
    command.write("quiz.jsonl", jsonl(cases))
    command("baseline", command.evaluate("good"))
    printed = command(*EVAL_POOR, "--against", "baseline", "--junit", "out/j.xml", "--summary", "s.md", code=1).stdout
    assert "The gate fails.\n  right: regression, -0.73" in printed

    suite = ElementTree.parse(command.path / "out/j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "<b>@team</b> [x](http://a.example) `|` ]]>" in suite.find("testcase/failure").text
    summary = (command.path / "s.md").read_text()
    assert summary.startswith("## The gate fails")
    assert "`<b>@team</b>` `[x](http://a.example)` `` `|` `` `]]>`" in summary


def test_max_drop_minds_the_direction(command):
    write_quiz(command, bar="lower is better")
    good, poor = command.evaluate("good"), command.evaluate("poor")
    command.evaluate("poor", "--against", good, "--max-drop", "0")
    command.evaluate("good", "--against", poor, "--max-drop", "0.1", code=1)


@pytest.mark.parametrize(("bar", "code"), [("", 0), ("gauge std.tokens { expect mean at most 1000 }", 1)])
def test_a_built_in_gauge_counts_only_with_a_bar(command, bar, code):
    write_quiz(command)
    costs = {"good": 10, "poor": 99}
    rows = [
        case | {name: {"output": "2", "usage": {"input_tokens": n, "output_tokens": 1}} for name, n in costs.items()}
        for case in quiz_cases()
    ]
    command.write("quiz.jsonl", jsonl(rows))
    command.write("cost.gauges", bar)
    shown = command.json(*EVAL_POOR, "--against", command.evaluate("good"), "--max-drop", "0.1", code=code)
    assert shown["comparison"]["gauges"]["std.tokens"]["verdict"] == "regression"


@pytest.mark.parametrize(
    ("gauge", "flags", "cause"),
    [
        (
            "right { judge via metric same@v1\nexpect mean at least 0.5 }",
            "",
            "is loosened or changed to mean at least 0.5",
        ),
        ("right { judge via metric same@v1 }", "", "mean at least 0.9 in the baseline, is removed"),
        ("other { judge via metric same@v1 }", "", "The baseline's gauge right is missing"),
        ("other { judge via metric same@v1 }", "", "Put this in a .gauges file:\ngauge right {"),
        ("right { judge via metric same@v1\nexpect mean at least 0.9\ntimeout 5 }", "", "gauges.right: "),
        (None, "--split dev", "split: (none) in the baseline, dev here"),
    ],
)
def test_another_experiment_is_refused_before_anything_runs(command, gauge, flags, cause):
    write_quiz(command, bar="expect mean at least 0.9")
    baseline = command.evaluate("good")
    if gauge:
        command.write("quiz.gauges", f"gauge {gauge}")
    assert cause in command(*EVAL_POOR, *flags.split(), "--against", baseline, "--junit", "j.xml", code=2).stderr
    assert cause in ElementTree.parse(command.path / "j.xml").find("testsuite/testcase/error").text
    assert len(command.json("list")) == 1


def test_a_tighter_bar_is_let_through_and_the_baselines_metrics_are_used(command):
    write_quiz(command, bar="expect mean at least 0.5")
    baseline = command.evaluate("good", "--metric", "same@v1", "--gauge", "right")
    write_quiz(command, bar="expect mean at least 0.9")
    shown = command.json("eval", "good", "--dataset", "quiz", "--against", baseline)
    assert set(shown["comparison"]["gauges"]) == {"right", "same@v1"}
    command.evaluate("good", "--split", "dev", "--against", baseline, "--shared-cases")


def test_a_models_small_gain_on_one_repeat_is_withheld_until_the_printed_command_is_run(command):
    with ModelServer(lambda request: str(2 * int(request.text.split()[0]))) as server:
        program = '[programs.model]\nprompt = "{{ input.question }}"\nmodel = "mock/small"\n'
        write_quiz(command, cases=120, wrong=6, more=program + provider(server))
        baseline = command.evaluate("poor")
        shown = command.json("eval", "model", "--dataset", "quiz", "--against", baseline)
        found = shown["comparison"]["gauges"]["right"]
        assert (found["verdict"], found["wins"], found["p_value"] < 0.05) == ("undecided", 6, True)
        assert (found["withheld"], shown["comparison"]["summary"]) == ("one_repeat", "Gain withheld on right.")
        assert shown["gate"]["checks"][-1]["text"].startswith("right: gain withheld, +0.05")
        assert re.search(r"right +gain withheld", command("compare", baseline, shown["id"]).stdout)
        (advice,) = shown["gate"]["advice"]
        repeated = command.json(*shlex.split(advice.partition(": evalsite ")[2]))
    assert command.json("compare", baseline, repeated["id"])["gauges"]["right"]["verdict"] == "improvement"


def test_a_gauge_that_no_longer_scores_anything_does_not_pass(command):
    write_quiz(command)
    command.write("quiz.jsonl", jsonl(case | {"poor": {"output": "2", "eligible": False}} for case in quiz_cases()))
    printed = command(*EVAL_POOR, "--against", command.evaluate("good"), code=1).stdout
    assert "The gate fails.\n  right: no case has a score on both sides." in printed


def test_edited_cases_are_named_and_shared_cases_are_advised_only_if_there_are_any(command):
    write_quiz(command)
    against = (*EVAL_POOR, "--against", command.evaluate("good"))
    cases = quiz_cases()
    cases[2]["answer"] = "six"
    command.write("quiz.jsonl", jsonl(cases))
    said = command(*against, code=2).stderr
    assert '1 case edited since the baseline: "q3".' in said and "add --shared-cases" in said
    command.write("quiz.jsonl", jsonl(case | {"id": f"new-{case['id']}"} for case in cases))
    for flags in ((), ("--shared-cases",)):
        said = command(*against, *flags, code=2).stderr
        assert "No case is unchanged in both" in said and "no id in common" in said and "--shared-cases" not in said
