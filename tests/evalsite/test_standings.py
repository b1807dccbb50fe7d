"""A bar is about one program on one body of evidence."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from runs.actions.deleting import delete_evaluation
from runs.actions.evaluations import set_archived
from runs.actions.sync import require_sync
from runs.models import Evaluation
from tests.support.commands import jsonl
from tests.support.evaluating import CORRECT, edit, evaluate, queue, set_up, write_cases
from tests.support.pages import send, words

LOWER = '[programs.lower]\npython = "lower:run"\n'
RIGHT, WRONG = ({"input": {"text": "a"}, "output": output, "reference": {"answer": "A"}} for output in "AB")
TODAY = datetime(2025, 6, 30, 12, tzinfo=UTC)


def two_programs(workspace, **options):
    """`upper` gets every case right, and `lower` none."""
    set_up(workspace, toml=LOWER, **options)
    workspace.write("lower.py", "def run(text):\n    return text\n")


def days_ago(days, runs):
    return [run | {"started_at": TODAY - timedelta(days=days)} for run in runs]


def standings(command, gauge="correct", *flags):
    """The mean, N and state of each, by program and dataset, or by program and "live"."""
    found = command.json("gauges", *flags)[gauge]["standings"]
    return {(each["program"], each["dataset"] or "live"): brief(each["reading"]) for each in found}


def brief(reading):
    return round(reading["mean"], 2), reading["n"], reading["bar"] and reading["bar"]["state"]


def test_each_program_stands_by_itself_and_the_gauge_has_the_worst_bar(command, workspace):
    two_programs(workspace, cases=40)
    good, poor = evaluate("upper"), evaluate("lower")
    reading = command.json("gauges")["correct"]
    assert (reading["mean"], reading["n"]) == (0.5, 80)
    assert (reading["bar"]["state"], reading["bar"]["value"]) == ("missed", 0)
    keys = ("program", "provenance", "evaluation", "dataset", "split")
    assert [[each[key] for key in keys] for each in reading["standings"]] == [
        ["lower", "regen", poor.pk, "cases", None],
        ["upper", "regen", good.pk, "cases", None],
    ]
    assert command.json("gauges", "--program", "upper")["correct"]["bar"]["state"] == "established"
    lines = command("gauges").stdout.splitlines()
    assert lines[0].startswith("correct: mean 0.5000 · N=80 (80 regen · 0 live) · passes=40")
    assert lines[2].startswith(f"  upper, evaluation {good.pk} on cases: P(ok) at least 0.9 is established at 1.0")


def test_one_passing_live_run_does_not_meet_a_bar_that_the_cases_miss(command, workspace):
    set_up(workspace, cases=80, program="def run(text):\n    return text.upper() if int(text[1:]) < 59 else ''\n")
    evaluate()
    command("run", "upper", "--input", '{"text": "w1"}', "--reference", '{"answer": "W1"}')
    assert standings(command) == {("upper", "live"): (1, 1, "met"), ("upper", "cases"): (0.74, 80, "missed")}
    bar = command.json("gauges")["correct"]["bar"]
    assert (bar["state"], bar["value"]) == ("missed", 59 / 80)


def test_live_runs_stand_for_the_seven_days_up_to_each_programs_latest(command, workspace):
    set_up(workspace, gauges=CORRECT.replace("0.9", "0.8"))
    command("sync")
    send(*days_ago(20, [RIGHT] * 900), *days_ago(7.01, [RIGHT] * 50))
    send(*days_ago(6.99, [RIGHT] * 39 + [WRONG] * 11), *days_ago(0, [RIGHT] * 39 + [WRONG] * 11))
    send(*days_ago(90, [RIGHT] * 3), program="retired")
    assert standings(command) == {("upper", "live"): (0.78, 100, "missed"), ("retired", "live"): (1, 3, "met")}
    assert command.json("gauges")["correct"]["by_provenance"]["live"]["bar"]["value"] == 0.78


def test_only_the_latest_finished_evaluation_of_each_split_stands(command, workspace):
    set_up(workspace)
    write_cases(workspace, 4, split=lambda i: "dev" if i else "test")
    first, dev = evaluate(), evaluate(split="dev")
    edit(workspace, "program.py", "upper()", "lower()")
    second = evaluate()
    queue(), evaluate(case_ids=["c1"]), set_archived(evaluate(), True)
    # A rescore has the runs of its source, which are older than the second's.
    command("rescore", first.pk)
    found = command.json("gauges")["correct"]["standings"]
    assert [(each["evaluation"], each["split"], each["reading"]["mean"]) for each in found] == [
        (second.pk, None, 0),
        (dev.pk, "dev", 1),
    ]


def test_a_standing_is_under_the_bar_in_force_and_an_evaluation_under_its_own(command, workspace):
    set_up(workspace, program="def run(text):\n    return text.upper() if text != 'w0' else ''\n")
    evaluation = evaluate()
    edit(workspace, "all.gauges", "0.9", "0.7")
    command("sync")
    assert standings(command) == {("upper", "cases"): (0.75, 4, "met")}
    assert command.json("show", evaluation.pk)["gauges"]["correct"]["bar"]["state"] == "missed"


def test_a_paid_or_newer_gauge_stands_on_the_latest_evaluation_that_it_judged_whole(command, workspace):
    set_up(workspace, gauges="")
    evaluation = evaluate()
    workspace.write("all.gauges", CORRECT)
    command("score", "correct", "--run", evaluation.slots.first().run_id)
    assert standings(command) == {}
    assert command.json("gauges")["correct"]["bar"]["state"] == "incomplete"
    command("score", "correct")
    assert standings(command) == {("upper", "cases"): (1, 4, "met")}
    workspace.write("all.gauges", CORRECT + CORRECT.replace("correct", "other"))
    evaluate(gauges=["other"])
    assert standings(command) == {}, "the latest has not been judged, and the first one never used the gauge"


@pytest.mark.parametrize("how", ["suppose", "tick"])
def test_picked_runs_count_only_once_the_rest_are_scored(command, workspace, how):
    set_up(workspace, gauges="")
    command("sync")
    *_, one, two = send(*[RIGHT] * 249, *[WRONG] * 51)
    workspace.write("all.gauges", CORRECT)
    for run in (one, two):
        if how == "suppose":
            command("pin", run.pk, "--as", f"p{run.pk}"), command("suppose", f"p{run.pk}", "--program", "upper")
        else:
            command("score", "correct", "--run", run.pk, code=1)
    assert standings(command) == {}
    assert command.json("gauges")["correct"]["bar"]["state"] == "incomplete"
    send(*[RIGHT] * 100)
    (standing,) = command.json("gauges")["correct"]["standings"]
    assert (brief(standing["reading"]), standing["unjudged"]) == ((1, 100, "established"), 300)
    command("score", "correct", "--provenance", "live", code=1)
    assert standings(command) == {("upper", "live"): (round(349 / 400, 2), 400, "missed")}


def test_picking_a_run_that_was_judged_anyway_leaves_it_in(command, workspace):
    set_up(workspace)
    command("sync")
    wrong, *_ = send(WRONG, RIGHT, RIGHT, RIGHT)
    command("pin", wrong.pk, "--as", "wrong"), command("suppose", "wrong", "--program", "upper")
    assert standings(command) == {("upper", "live"): (0.75, 4, "missed")}


def test_deleting_the_scoring_that_took_picks_in_leaves_them_in(command, workspace):
    set_up(workspace, gauges="")
    command("sync")
    *_, wrong = send(RIGHT, RIGHT, RIGHT, WRONG)
    workspace.write("all.gauges", CORRECT)
    command("score", "correct", "--run", wrong.pk, code=1)
    delete_evaluation(Evaluation.objects.get(pk=command.json("score", "correct", code=1)["id"]))
    assert standings(command) == {("upper", "live"): (0.75, 4, "missed")}


@pytest.mark.parametrize("live", [True, False])
def test_a_label_on_a_chosen_run_counts_once_the_review_has_come_to_it(command, client, workspace, live):
    set_up(workspace, cases=12, gauges="gauge human { judge via review expect P(ok) at least 0.9 }")
    command("sync")
    ids = [run.pk for run in send(*[RIGHT] * 12)] if live else list(evaluate().slots.values_list("run", flat=True))
    client.post(f"/runs/{ids[0]}/label/", {"gauge": "human", "answer": "fail"})
    client.post(f"/api/v1/runs/{ids[1]}/labels", {"gauge": "human", "ok": False, "picked": True}, "application/json")
    assert (standings(command, "human"), command.json("gauges")["human"]["n"]) == ({}, 2)
    while run := client.get("/api/v1/review/next?gauge=human").json()["run"]:
        assert client.post(f"/api/v1/runs/{run}/labels", {"gauge": "human", "ok": True}, "application/json").json()[
            "id"
        ]
    assert list(standings(command, "human").values()) == [(round(10 / 12, 2), 12, "missed")]


def test_a_version_that_got_no_score_does_not_inherit_the_standing_of_the_last(command, client, workspace):
    set_up(workspace, cases=40)
    evaluate()
    workspace.write("program.py", "def run(text):\n    return {'output': '', 'eligible': False}\n")
    latest = evaluate()
    (standing,) = command.json("gauges")["correct"]["standings"]
    assert (standing["evaluation"], standing["reading"]["bar"]["state"]) == (latest.pk, "incomplete")
    assert "No program meets P(ok) at least 0.9: no run of upper has a score." in words(client.get("/"))


@pytest.mark.parametrize("few", [{"limit": 3}, {"sample": 3}])
def test_a_look_at_a_few_cases_stands_only_for_a_version_that_has_had_no_more(command, workspace, few):
    set_up(workspace, cases=80, program="def run(text):\n    return text.upper() if int(text[1:]) < 59 else ''\n")
    evaluate(), evaluate(**few)
    assert standings(command) == {("upper", "cases"): (0.74, 80, "missed")}
    edit(workspace, "program.py", "59", "80")
    evaluate(**few)
    assert standings(command) == {("upper", "cases"): (1, 3, "met")}


def test_an_imported_bundle_is_as_old_as_its_runs(command, workspace):
    set_up(workspace)
    good = evaluate()
    command("export", good.pk, "--format", "bundle", "-o", "good.bundle"), command("delete", good.pk, "--yes")
    edit(workspace, "program.py", "upper()", "lower()")
    evaluate()
    command("baseline", "good.bundle")
    assert standings(command) == {("upper", "cases"): (0, 4, "missed")}


def test_live_runs_with_another_tasks_reference_have_no_standing(command, workspace):
    set_up(workspace)
    command("sync")
    send({"output": "card", "reference": {"category": "card"}}, program="classifier")
    reading = command.json("gauges")["correct"]
    assert (reading["standings"], reading["judge_errors"], reading["skipped"]) == ([], 0, 1)


def test_a_run_dated_next_year_does_not_end_the_week(command, workspace):
    set_up(workspace)
    command("sync")
    send(*[WRONG] * 5, RIGHT | {"started_at": datetime.now(UTC) + timedelta(days=365)})
    assert standings(command) == {("upper", "live"): (0, 5, "missed")}


def test_a_regression_still_needs_attention_after_a_case_is_added(command, client, workspace):
    set_up(workspace, cases=40, gauges="gauge correct { judge via metric exact@v1 }")
    command("baseline", evaluate().pk)
    edit(workspace, "program.py", "upper()", "lower()")
    write_cases(workspace, 41)
    evaluate()
    assert "Worse than the baseline, upper v1, on correct." in words(client.get("/"))
    workspace.write("cases.jsonl", jsonl([{"id": "other", "text": "a", "answer": "A"}]))
    evaluate()
    assert "Not comparable with the baseline" in words(client.get("/"))


def test_an_archived_program_stands_only_where_it_is_asked_for(command, workspace):
    two_programs(workspace)
    evaluate("upper"), evaluate("lower")
    edit(workspace, "evalsite.toml", LOWER, "")
    command("sync")
    assert list(standings(command)) == [("upper", "cases")]
    assert list(standings(command, "correct", "--program", "lower")) == [("lower", "cases")]


@pytest.mark.parametrize("seed", range(2))
def test_nothing_that_one_program_does_changes_the_standing_of_another(command, workspace, seed):
    """Half-way, a second gauge is declared, so that suppose also judges old runs."""
    two_programs(workspace)
    edit(workspace, "evalsite.toml", LOWER, LOWER + '[datasets.more]\nfile = "more.jsonl"\nreference = ["answer"]\n')
    workspace.write(
        "more.jsonl", jsonl({"id": f"c{i}", "input": {"text": "x"}, "answer": "xX"[i % 2]} for i in range(3))
    )
    command("sync")
    chance, programs, pins = random.Random(seed), ["upper", "lower"], {}

    def live_runs(program):
        runs = days_ago(chance.randrange(20), chance.choices([RIGHT, WRONG], k=chance.randint(1, 4)))
        pinned = send(*runs, program=program)[0].pk
        command("pin", pinned, "--as", f"p{pinned}")
        pins[f"p{pinned}"] = program

    actions = [
        live_runs,
        lambda program: command("run", program, "--input", '{"text": "a"}', "--reference", '{"answer": "A"}'),
        lambda program: command.json("eval", program, "--dataset", chance.choice(["cases", "more"]), code=None),
        lambda program: command("suppose", chance.choice(list(pins)), "--program", program),
        lambda program: command(
            "settle", "correct", "--program", program, "--split", chance.choice(programs), code=None
        ),
    ]

    def of(program):
        readings = command.json("gauges")
        return {name: [each for each in readings[name]["standings"] if each["program"] == program] for name in readings}

    for program in programs:
        live_runs(program), evaluate(program)
    for half in range(2):
        for action in chance.sample(actions, len(actions)):
            actor, other = chance.sample(programs, 2)
            before = of(other)
            assert len(before["correct"]) >= 2
            action(actor)
            assert of(other) == before
        if not half:
            workspace.write("all.gauges", CORRECT + CORRECT.replace("correct", "later"))
            command("sync")


def test_after_an_edit_is_undone_the_current_version_stands_again(client, command, workspace):
    set_up(workspace)
    good = evaluate()
    edit(workspace, "program.py", "upper()", "lower()")
    evaluate()
    assert standings(command) == {("upper", "cases"): (0, 4, "missed")}
    edit(workspace, "program.py", "lower()", "upper()")
    require_sync()
    assert standings(command) == {("upper", "cases"): (1, 4, "met")}
    overview = words(client.get("/"))
    assert f"upper v1 #{good.pk} " in overview and "earlier version" not in overview and "missed" not in overview
