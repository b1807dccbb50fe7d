"""Two unrelated tasks in one workspace, whose cases are both numbered 1, 2, 3."""

import pytest

from gauges.gauge_versions import find_gauge
from runs.actions import pins
from runs.actions.sync import sync
from runs.datasets.gauge_fit import is_about
from runs.models import Evaluation, Observation
from runs.work.foreground import attend
from tests.support.commands import jsonl
from tests.support.evaluation_pages import fetch, words, work_off
from tests.support.pages import send

TOML = """
[programs.echo]
recorded = "input.text"

[programs.parrot]
recorded = "input.text"

[metrics.priority.v1]
reference = "reference.priority"
weights = { exact_match = 1 }
pass_at = 1

[metrics.filled.v1]
weights = { not_empty = 1 }
pass_at = 1
"""
TICKETS = [{"id": n, "text": text, "priority": "high"} for n, text in enumerate(["high", "high", "low"], 1)]
POEMS = [{"id": n, "text": f"verse {n}", "title": "Ode"} for n in (1, 2, 3)]
CLASSIFIER = "gauge right { judge via metric priority@v1 expect P(ok) at least 0.5 }\n"
FILLED = "gauge filled { judge via metric filled@v1 %s }\n"
LABELS = 'gauge human { judge via labels "labels.csv" %s }\n'
DERIVED = 'gauge double { judge via exec "python3 double.py" inputs %s }\n'


@pytest.fixture
def tasks(command):
    def declare(gauges, **datasets):
        toml = 'exec_allow = ["python3 *"]\n' + TOML
        for name, rows in (datasets or {"tickets": TICKETS, "poems": POEMS}).items():
            command.write(f"{name}.jsonl", jsonl(rows))
            toml += f'[datasets.{name}]\nfile = "{name}.jsonl"\ninput = ["text"]\nreference = ["{[*rows[0]][2]}"]\n'
        command.write("evalsite.toml", toml)
        command.write("labels.csv", "id,ok\n1,yes\n2,no\n3,no\n")
        command.write("double.py", "print('{\"score\": 2}')")
        command.write("all.gauges", gauges)
        assert sync().errors == []

    return declare


def run(command, dataset, *flags, program="echo"):
    """The evaluation's own gauges, and its notes."""
    found = command.json("eval", program, "--dataset", dataset, *flags)
    return [name for name in found["gauges"] if "." not in name], Evaluation.objects.get(pk=found["id"]).notes


def refusal(command, *arguments):
    return " ".join(command(*arguments, code=2).stderr.split())


def judged(gauge):
    """The dataset of each run that the gauge has judged, or the program of a live one."""
    rows = Observation.objects.filter(gauge_version__gauge__name=gauge).order_by("run_id")
    pairs = rows.values_list("run__case__version__dataset__name", "run__program_version__program__name")
    return [dataset or program for dataset, program in pairs]


def test_a_gauge_whose_field_is_lacking_is_left_out_with_a_note_unless_it_is_named(command, tasks):
    tasks(CLASSIFIER + DERIVED % "right" + FILLED % "")
    gauges, notes = run(command, "poems")
    assert gauges == ["filled"]
    (note,) = notes
    assert "right reads reference.priority, which dataset poems lacks" in note
    assert "double has the input right, which reads" in note
    assert f"Note: {note}" in command("eval", "echo", "--dataset", "poems").stderr
    for name in ("right", "double"):
        said = refusal(command, "eval", "echo", "--dataset", "poems", "--gauge", name)
        assert "reads reference.priority" in said and "reference.title" in said
    assert run(command, "tickets")[1] == []


def test_the_clause_decides_in_eval_and_rescore_and_changes_no_version(command, tasks):
    tasks(FILLED % "")
    version = find_gauge("filled").version
    run(command, "poems")
    tasks(FILLED % "datasets tickets")
    assert find_gauge("filled").version == version
    assert (run(command, "tickets"), run(command, "poems")) == ((["filled"], []), ([], []))
    earlier = Evaluation.objects.earliest("id").pk
    rescored = command.json("rescore", earlier)
    assert ("filled" in rescored["gauges"], Evaluation.objects.get(pk=rescored["id"]).notes) == (False, [])
    for arguments in (["rescore", earlier], ["eval", "echo", "--dataset", "poems"]):
        assert "Gauge filled is for dataset tickets, not poems." in refusal(command, *arguments, "--gauge", "filled")
    # What it judged of the poems before it had the clause is no part of its reading.
    assert (len(judged("filled")), command.json("gauges")["filled"]["n"]) == (6, 3)


def test_a_bar_on_the_ledger_binds_only_on_its_datasets(command, tasks):
    tasks("gauge std.latency { expect mean at most 5 datasets tickets }")
    # Recorded outputs have no latency, so a bar that binds is not met.
    assert command.json("eval", "echo", "--dataset", "tickets", code=1)["gauges"]["std.latency"]["bar"]
    assert command.json("eval", "echo", "--dataset", "poems")["gauges"]["std.latency"]["bar"] is None


def test_labels_without_the_clause_stay_with_the_dataset_that_they_first_scored(command, tasks):
    tasks(LABELS % "", tickets=TICKETS)
    assert run(command, "tickets") == (["human"], [])
    corrected = [*TICKETS[:2], TICKETS[2] | {"text": "lower"}]
    tasks(LABELS % "", tickets=TICKETS, poems=POEMS, corrected=corrected)
    gauges, (note,) = run(command, "poems")
    assert not gauges and "has labels for dataset tickets, and poems gives the same ids to other cases" in note
    assert "give the gauge its datasets" in refusal(command, "eval", "echo", "--dataset", "poems", "--gauge", "human")
    assert "Some runs are left out: human has labels for dataset tickets" in refusal(command, "score", "human")
    assert run(command, "corrected") == (["human"], [])
    assert set(judged("human")) == {"tickets", "corrected"}


def test_labels_that_fit_two_datasets_alike_score_neither_until_one_is_named(command, tasks):
    tasks(LABELS % "")
    gauges, (note,) = run(command, "poems")
    assert not gauges and "ids mean different cases in poems and tickets" in note
    assert run(command, "tickets", "--gauge", "human") == (["human"], [])
    assert (run(command, "tickets")[0], run(command, "poems")[0]) == (["human"], [])


def test_new_labels_go_to_the_dataset_that_has_most_of_their_ids(command, tasks):
    tasks(LABELS % "", tickets=TICKETS, poems=POEMS[:2])
    assert (run(command, "poems")[0], run(command, "tickets")[0]) == ([], ["human"])


def test_labels_that_once_scored_the_wrong_dataset_first_stay_with_the_one_that_has_more_of_their_ids(command, tasks):
    tasks(LABELS % "datasets tickets, poems", tickets=TICKETS, poems=POEMS[:2])
    run(command, "poems"), run(command, "tickets")
    tasks(LABELS % "", tickets=TICKETS, poems=POEMS[:2])
    assert (run(command, "poems")[0], run(command, "tickets")[0]) == ([], ["human"])


@pytest.mark.parametrize("by_clause", [True, False])
def test_a_renamed_column_does_not_lift_the_datasets_own_bar(command, tasks, by_clause):
    gauge = CLASSIFIER.replace("expect", "datasets tickets expect") if by_clause else CLASSIFIER
    tasks(gauge, tickets=TICKETS)
    if not by_clause:
        run(command, "tickets")
    tasks(gauge + FILLED % "", tickets=[{"id": 1, "text": "low", "gold": "high"}])
    assert "Gauge right reads reference.priority" in refusal(command, "eval", "echo", "--dataset", "tickets")
    assert run(command, "tickets", "--gauge", "filled")[0] == ["filled"]


def test_a_datasets_page_and_a_check_from_the_api_keep_to_the_gauges_that_fit(command, client, tasks):
    tasks(CLASSIFIER + FILLED % "datasets poems")
    assert client.get("/datasets/poems/", {"program": "echo"}).context["gauges"] == ["filled"]
    check = {"name": "same", "check": "equals", "reference": "input.text", "datasets": ["poems"]}
    assert client.post("/api/v1/checks", check, "application/json").status_code == 201
    assert (run(command, "poems")[0], run(command, "tickets")[0]) == (["filled", "same"], ["right"])


def test_labels_warn_when_their_dataset_gives_the_ids_to_other_rows(command, tasks):
    tasks(LABELS % "datasets tickets", tickets=POEMS)
    assert "go by id" not in command("eval", "echo", "--dataset", "tickets").stderr
    tasks(LABELS % "datasets tickets", tickets=[row | {"id": 4 - row["id"]} for row in POEMS])
    assert "other inputs than in version 1 of tickets" in command("eval", "echo", "--dataset", "tickets").stderr


def test_what_labels_once_scored_of_another_dataset_leaves_their_reading(command, tasks):
    tasks(LABELS % "datasets tickets, poems")
    run(command, "tickets"), run(command, "poems")
    assert command.json("gauges")["human"]["n"] == 6
    tasks(LABELS % "")
    assert command.json("gauges")["human"]["n"] == 3
    assert [is_about(find_gauge("human"), "echo", name) for name in ("tickets", "poems")] == [True, False]


def test_past_runs_are_scored_only_where_the_gauge_applies(command, client, tasks):
    tasks("")
    run(command, "tickets"), run(command, "poems")
    send({"output": "x"}, program="chatbot")
    send({"output": "x"}, program="echo")
    tasks(CLASSIFIER + FILLED % "datasets poems")
    page = words(fetch(client, "/gauges/right/score/", provenance="regen"))
    assert "has 3 runs to judge" in page and "right reads reference.priority, which dataset poems lacks" in page
    client.post("/gauges/right/score/?provenance=regen")
    assert (work_off().summary["right"]["judge_errors"], judged("right")) == (0, ["tickets"] * 3)

    said = command("score", "filled").stderr
    assert "is for dataset poems, not tickets" in said and "on which chatbot has not been evaluated" in said
    assert judged("filled") == ["poems"] * 3 + ["echo"]
    ticket = Observation.objects.filter(gauge_version__gauge__name="right").earliest("id").run_id
    assert "is for dataset poems, not tickets" in refusal(command, "score", "filled", "--run", ticket)


@pytest.mark.parametrize(
    ("gauge", "programs"),
    [
        (FILLED % "datasets tickets", ["echo"]),
        (FILLED % "datasets tickets for parrot, chatbot", ["parrot", "chatbot"]),
        (FILLED % "", ["echo", "parrot", "chatbot"]),
        (LABELS % "datasets tickets", []),
        (LABELS % "datasets tickets for echo", ["echo"]),
    ],
)
def test_whose_live_runs_are_judged(command, tasks, gauge, programs):
    tasks("")
    run(command, "tickets"), run(command, "poems", program="parrot")
    tasks(gauge)
    everyone, name = ["echo", "parrot", "chatbot"], gauge.split()[1]
    for program in everyone:
        send({"scenario": "1", "output": "x"}, program=program)
    assert judged(name) == programs
    assert [program for program in everyone if is_about(find_gauge(name), program, None)] == programs


def test_on_pins_a_gauge_follows_the_task_of_the_program_that_made_them(command, tasks):
    tasks(FILLED % "datasets tickets expect P(ok) at least 0.5" + LABELS % "datasets tickets")
    run(command, "tickets")
    for name, program in (("1", "echo"), ("2", "chatbot")):
        pins.pin(send({"input": {"text": name}, "output": "x"}, program=program)[0], name)
    own, other = (attend(pins.suppose(name, program="parrot", attended=True)) for name in "12")
    assert [[name for name in each.summary if "." not in name] for each in (own, other)] == [["filled"], []]
    assert own.notes == ["Gauge human is left out: it has labels for dataset tickets, not for live runs or pins."]
    said = refusal(command, "settle", "filled", "--program", "parrot", "--split", "chatbot")
    assert "on which parrot has not been evaluated" in said
    settled = attend(pins.start_settling("filled", program="parrot", split="echo", attended=True))
    assert settled.summary["filled"]["bar"] is not None


def test_the_form_and_the_api_show_the_note_and_the_evaluation_keeps_it(command, client, tasks):
    tasks(CLASSIFIER + FILLED % "datasets poems" + LABELS % "datasets tickets")
    asked, note = (
        {"program": "echo", "dataset": "poems"},
        "Gauge right is left out: it reads reference.priority, which dataset poems lacks.",
    )
    page = client.get("/new/evaluation/", asked)
    assert [(each.name, each.proposed) for each in page.context["form"].offers[:2]] == [
        ("filled", True),
        ("right", False),
    ]
    assert note in words(page.text) and 'value="human"' not in page.text
    assert note in client.post("/api/v1/evaluations/plan", asked, "application/json").json()["notes"]
    assert "is for dataset tickets, not poems" in client.post("/new/evaluation/", asked | {"gauges": "human"}).text
    assert not Evaluation.objects.exists()

    started = client.post("/new/evaluation/", asked | {"gauges": "filled"})
    id = work_off().pk
    assert note in words(fetch(client, started.url)) and note in command.json("show", id)["notes"]
    command("export", id, "--format", "bundle", "-o", "poems.bundle")
    command("delete", id, "--yes")
    assert command("eval", "echo", "--dataset", "poems", "--against", "poems.bundle").exit_code == 0
    assert note in Evaluation.objects.get(imported=True).notes


def test_an_unknown_dataset_in_the_clause_is_pointed_out(command, tasks):
    tasks(FILLED % "datasets tikets, poems, pinned")
    assert command.json("sync")["warnings"] == [
        'Gauge filled is for dataset tikets, which is neither declared nor imported. Did you mean "tickets"?'
    ]
