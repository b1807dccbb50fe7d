import pytest

from tests.support.commands import jsonl

TICKET = '{"ticket":{"id":"T-1","title":"Fix login"}}'


@pytest.fixture
def triage(command):
    command.write("evalsite.toml", 'exec_allow = ["python3 *"]\n[programs.triage]\npython = "triage:triage"\n')
    command.write("triage.py", "def triage(ticket):\n    return {'priority': 'high'}\n")
    command.write(
        "judge_priority.py",
        "import json, sys\nprint(json.dumps({'ok': json.load(sys.stdin)['output']['priority'] == 'high'}))\n",
    )
    command.write(
        "triage.gauges",
        'gauge priority_correct {\n  judge via exec "python3 ./judge_priority.py"\n  expect P(ok) at least 0.9\n}\n',
    )


def test_gauges_counts_live_and_regen_runs_apart(command, triage):
    assert '{"priority": "high"}' in command("run", "triage", "--input", TICKET).stdout
    assert command("gauges").stdout.startswith("priority_correct: mean 1.0000 · N=1 (0 regen · 1 live) · passes=1")
    command.write("tickets.csv", "ticket\nfirst\nsecond\n")
    assert "input: ticket" in command("import", "tickets.csv", "--name", "tickets").stdout
    command("eval", "triage", "--dataset", "tickets")
    assert command("gauges").stdout.startswith("priority_correct: mean 1.0000 · N=3 (2 regen · 1 live) · passes=3")


def test_a_tied_pair_is_even_and_one_case_settles_nothing(command, triage):
    id = command.json("run", "triage", "--input", TICKET)["id"]
    command("pin", id, "--as", "login")
    assert command("runs").stdout.splitlines()[1].split()[3:6] == ["triage", "login", "pass"]
    supposed = command("suppose", "login", "--program", "triage").stdout
    assert [line.split()[-1] for line in supposed.splitlines() if line.startswith("priority_correct")] == ["50%"]
    assert command.json("suppose", "login", "--program", "triage")["gauges"]["priority_correct"]["p_better"] == 0.5
    assert command.json("settle", "priority_correct", "--program", "triage")["state"] == "undetermined"
    assert "is undetermined" in command("settle", "priority_correct", "--program", "triage").stdout


def test_ingest_scores_each_run_once_and_a_new_gauge_can_catch_up(command, triage):
    runs = [{"id": word, "program": "remote", "output": {"priority": word}} for word in ("high", "low")]
    command.write("runs.jsonl", jsonl(runs))
    assert [command.json("ingest", "runs.jsonl")["stored"] for _ in range(2)] == [2, 0]
    reading = command.json("gauges", "--program", "remote")["priority_correct"]
    assert (reading["live"], reading["passes"]) == (2, 1)

    command.write("lenient.py", "print('{\"ok\": true}')")
    command.write("more.gauges", 'gauge lenient { judge via exec "python3 lenient.py" }')
    assert "2 of 2 scored" in command("score", "lenient").stdout
    printed = command("agreement", "priority_correct", "--with", "lenient").stdout
    assert "agree on 1 of 2 runs" in printed
    assert printed.splitlines()[-1].split()[1:3] == ["fail", "pass"]
