"""The commonest job: upload predictions, upload others for the same cases, and compare."""

import csv

import pytest

from tests.support.commands import jsonl
from tests.support.evaluation_pages import fetch, words
from tests.support.needs import public_data

METRIC = '[metrics.same.v1]\nreference = "reference.answer"\nweights = { exact_match = 1 }\npass_at = 1\n'
GAUGE = "gauge right { judge via metric same@v1 }\n"


def first(n):
    return "no" if n < 12 else "yes"


def second(n):
    """It mends the 12 that `first` gets wrong, and breaks 2."""
    return "no" if n in (20, 21) else "yes"


def upload(command, programs, **columns):
    """`programs` maps names to the fields that they replay."""
    rows = (
        {"id": f"t{n}", "question": f"ticket {n}", "answer": "yes"} | {name: cell(n) for name, cell in columns.items()}
        for n in range(40)
    )
    command.write("quiz.jsonl", jsonl(rows))
    declared = "".join(f'[programs.{name}]\nrecorded = "{path}"\n' for name, path in programs.items())
    command.write("evalsite.toml", '[datasets.quiz]\nfile = "quiz.jsonl"\n' + METRIC + declared)
    command.write("quiz.gauges", GAUGE)


def tally(found):
    return tuple(found["gauges"]["right"][key] for key in ("pairs", "wins", "losses", "verdict"))


@pytest.fixture
def old(command):
    upload(command, {"a": "meta.a"}, a=first)
    return command.evaluate("a")


def test_a_second_column_compares_in_both_orders_on_page_route_and_gate(command, client, old):
    upload(command, {"a": "meta.a", "b": "meta.b"}, a=first, b=second)
    gated = command.json("eval", "b", "--dataset", "quiz", "--against", old)
    new = gated["id"]
    assert tally(gated["comparison"]) == (40, 12, 2, "improvement")
    assert tally(command.json("compare", new, old, code=1)) == (40, 2, 12, "regression")
    assert gated["comparison"]["cases"] == {"shared": 40, "changed": [], "removed": [], "added": []}

    note = "Cases are matched without meta.a, meta.b: a field that a recorded program replays is an output"
    assert note in command("compare", old, new, "--html", "report.html").stdout
    assert "Cases are matched without meta.a, meta.b" in (command.path / "report.html").read_text()
    page = words(fetch(client, "/compare/", baseline=old, candidate=new))
    assert "Improvement on right." in page and note in page
    protocols = [command.json("show", id)["protocol"]["cases"]["fingerprint"] for id in (old, new)]
    assert protocols[0] != protocols[1]


@pytest.mark.parametrize("flags", [(), ("--shared-cases",)])
def test_the_same_column_changed_gives_its_wins_and_losses(command, old, flags):
    upload(command, {"a": "meta.a"}, a=second)
    assert tally(command.json("compare", old, command.evaluate("a"), *flags)) == (40, 12, 2, "improvement")


def test_columns_of_other_programs_do_not_count_even_once_those_are_archived(command, old):
    upload(command, {"b": "meta.b", "c": "meta.runs.c"}, b=second, runs=lambda n: {"c": first(n)})
    middle = command.evaluate("b")
    upload(command, {"d": "meta.d"}, d=second, b=first)
    last = command.evaluate("d")
    assert tally(command.json("compare", old, middle)) == (40, 12, 2, "improvement")
    assert tally(command.json("compare", old, last)) == (40, 12, 2, "improvement")
    assert tally(command.json("compare", middle, last)) == (40, 0, 0, "undecided")


def test_a_column_that_no_program_replays_is_named_and_counts_until_one_does(command, old):
    upload(command, {"a": "meta.a"}, a=second, c=lambda n: "yes" if n else "no")
    assert 'The edits are in "meta.c"' in command("eval", "a", "--dataset", "quiz", "--against", old, code=2).stderr
    new = command.evaluate("a")
    assert 'The edits are in "meta.c"' in command("compare", old, new, code=2).stdout
    upload(command, {"a": "meta.a", "c": "meta.c"}, a=second, c=lambda n: "yes" if n else "no")
    command("sync")
    assert tally(command.json("compare", old, new)) == (40, 12, 2, "improvement")


def test_an_edited_input_or_reference_is_another_case_though_a_program_echoes_it(command, old):
    programs = {"a": "meta.a", "echo": "input.question", "oracle": "reference.answer"}
    edits = {"question": lambda n: f"ticket {n or 'zero'}", "answer": lambda n: "maybe" if n == 1 else "yes"}
    upload(command, programs, a=second, **edits)
    new = command.evaluate("a")
    assert command.json("compare", old, new, code=2)["cases"]["changed"] == ["t0", "t1"]
    assert tally(command.json("compare", old, new, "--shared-cases")) == (38, 10, 2, "improvement")


def test_a_replayed_field_that_a_gauge_judges_by_is_a_reference(command):
    ids = []
    for gold in (first, second):
        upload(command, {"a": "meta.a", "oracle": "meta.expert"}, a=first, expert=gold)
        config = (command.path / "evalsite.toml").read_text()
        command.write("evalsite.toml", config.replace("reference.answer", "meta.expert"))
        ids.append(command.evaluate("a"))
    assert len(command.json("compare", *ids, code=2)["cases"]["changed"]) == 14


def test_a_file_of_outputs_compares_with_a_column(command, old):
    command.write("b.jsonl", jsonl({"id": f"t{n}", "output": second(n)} for n in range(40)))
    command("outputs", "b.jsonl", "--dataset", "quiz", "--program", "added")
    assert tally(command.json("compare", old, command.evaluate("added"))) == (40, 12, 2, "improvement")
    upload(command, {"b": "b.jsonl"})
    assert tally(command.json("compare", old, command.evaluate("b"))) == (40, 12, 2, "improvement")


def test_a_bundle_from_another_workspace_gates_a_new_column(cli, command):
    upload(cli, {"a": "meta.a"}, a=first)
    cli("eval", "a", "--dataset", "quiz", code=0)
    command.write("main.bundle", cli("export", 1, "--format", "bundle", code=0).stdout)
    upload(command, {"b": "meta.b"}, b=second)
    gated = command.json("eval", "b", "--dataset", "quiz", "--against", "main.bundle")
    assert tally(gated["comparison"]) == (40, 12, 2, "improvement")


def test_banking77_uploaded_one_model_at_a_time_gives_its_known_wins_and_losses(command):
    with next((public_data() / "banking77").glob("*.csv")).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    ids = []
    for model in ("naive_bayes", "logistic"):
        upload(command, {model: f"meta.{model}"})
        cases = ({"question": row["text"], "answer": row["category"], model: row[model]} for row in rows)
        command.write("quiz.jsonl", jsonl(cases))
        ids.append(command.evaluate(model))
    assert tally(command.json("compare", *ids)) == (3080, 330, 58, "improvement")


def test_a_changed_field_that_a_script_may_judge_by_is_warned_of(command):
    def evaluate(gold):
        upload(command, {"a": "meta.a", "oracle": "meta.by_b"}, a=lambda n: "yes", by_b=gold)
        command.write("evalsite.toml", 'exec_allow = ["python3 *"]\n' + (command.path / "evalsite.toml").read_text())
        command.write(
            "judge.py", "import json\nr = json.loads(input())\nprint(json.dumps({'ok': r['meta']['by_b'] == 'yes'}))"
        )
        command.write("quiz.gauges", 'gauge right { judge via exec "python3 judge.py" }')
        return command.evaluate("a")

    (warning,) = command.json("compare", evaluate(first), evaluate(lambda n: "yes"))["warnings"]
    assert 'differ in "meta.by_b", which neither replays' in warning
