import csv
import io
import json

import pytest

from tests.support.commands import jsonl, write_quiz

OUTPUTS = ['Say "hi", then\nstop: 你好 🙂', "=SUM(A1:A9)", "<script>alert(1)</script>", '["not", "a list"]']
IDS = ["107505301260286111", "007", "-1", "x"]


@pytest.fixture
def evaluation(command):
    write_quiz(command)
    rows = [
        {"id": id, "question": ["Anna", "Paris"], "answer": "x", "good": output, "poor": {"deep": [None, 1.5]}}
        for id, output in zip(IDS, OUTPUTS, strict=True)
    ]
    command.write("quiz.jsonl", jsonl(rows))
    return command.evaluate("good")


def exported(command, *arguments):
    return [json.loads(line) for line in command("export", *arguments).stdout.splitlines()]


def test_a_run_has_the_documented_keys_and_its_text_unchanged(command, evaluation):
    runs = exported(command, evaluation)
    assert [(run["case"], run["repeat"], run["output"]) for run in runs] == [
        (i, 1, o) for i, o in zip(IDS, OUTPUTS, strict=True)
    ]
    assert runs[0].keys() >= {
        "status",
        "input",
        "facts",
        "reference",
        "meta",
        "model",
        "usage",
        "latency_ms",
        "eligible",
    }
    assert runs[0]["observations"]["right"].keys() == {"status", "score", "ok", "components", "reason"}


def test_csv_starts_no_formula_and_imports_to_equal_values(command, evaluation):
    text = command("export", evaluation, "--format", "csv").stdout_bytes.decode()
    assert not [
        cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row if cell.startswith(("=", "-"))
    ]
    command.write("runs.csv", text)
    command("import", "runs.csv", "--name", "again")
    cases = exported(command, "--dataset", "again")
    assert [(case["id"], case["meta"]["output"]) for case in cases] == list(zip(IDS, OUTPUTS, strict=True))
    assert cases[0]["input"] == {"question": ["Anna", "Paris"]}


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_dataset_imports_again_unchanged(command, evaluation, format):
    command("export", "--dataset", "quiz", "--format", format, "--output", f"copy.{format}")
    command("import", f"copy.{format}", "--name", "copy")
    cases = exported(command, "--dataset", "copy")
    assert cases == exported(command, "--dataset", "quiz")
    assert [case["id"] for case in cases] == IDS


def test_every_run_comes_once_and_in_order_across_pages(command, monkeypatch):
    monkeypatch.setattr("runs.reports.rows.SLOTS_PER_QUERY", 3)
    write_quiz(command)
    runs = exported(command, command.evaluate("poor", "--repeats", "2"))
    found = [(run["case"], run["repeat"], run["observations"]["right"]["ok"]) for run in runs]
    assert found == [(f"q{n}", repeat, n > 5) for n in range(1, 12) for repeat in (1, 2)]
