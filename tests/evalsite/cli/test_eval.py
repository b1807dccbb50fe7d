import os
import pty
import shlex
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.commands import jsonl, provider, quiz_cases, write_quiz
from tests.support.model_server import ModelServer
from tests.support.services import until

FLAKY_JUDGE = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"score": 1.0} if json.loads(line)["scenario"] == "q1" else {"reason": "no"}), flush=True)
"""


@pytest.mark.parametrize(("program", "state", "code"), [("good", "met", 0), ("poor", "missed", 1)])
def test_the_bar_sets_the_exit_code_of_eval_but_not_of_show(command, program, state, code):
    write_quiz(command, bar="expect P(ok) at least 0.9")
    shown = command.json("eval", program, "--dataset", "quiz", code=code)
    assert shown["gauges"]["right"]["bar"]["state"] == state
    assert command.json("show", shown["id"]) == shown
    (listed,) = command.json("list")
    assert [listed[key] for key in ("id", "status", "program", "done", "total")] == [
        shown["id"],
        "finished",
        program,
        11,
        11,
    ]


def test_one_score_and_three_judge_errors_leave_the_bar_incomplete(command):
    write_quiz(command, cases=4)
    command.write("judge.py", FLAKY_JUDGE)
    command.write(
        "quiz.gauges", 'gauge g {\n judge via exec "python3 judge.py" streaming\n expect mean at least 0.9\n}'
    )
    printed = command("eval", "good", "--dataset", "quiz", code=1).stdout
    assert "1 of 4 scored, 3 judge errors" in printed
    assert "mean at least 0.9 is incomplete" in printed
    assert "First judge error of g, on q2" in printed


def test_bad_input_is_refused_with_its_cause_and_nothing_on_stdout(command):
    write_quiz(command)
    for arguments, cause in {
        "eval nobody --dataset quiz": "There is no program nobody",
        "eval good --dataset quiz --split train": "has no split train",
        "eval good --dataset quiz --metric same": "Name a version",
        "eval good --dataset quiz --repeats 0": "Repeats must be",
        "eval good --dataset quiz --max-drop 0.1": "need --against",
        "eval good --dataset quiz --against baseline": "There is no baseline",
        "eval good --dataset quiz --against nowhere.bundle": "neither an evaluation's id nor",
        "eval good --dataset quiz --against 1 --max-drop nan": "--max-drop is a number",
        "show 99": "There is no evaluation 99",
        "run good --input {": "not JSON",
    }.items():
        done = command(*arguments.split(), "--json", code=2)
        assert (done.stdout, cause in done.stderr) == ("", True), done.stderr
    assert command.json("list") == []


def test_a_check_error_fails_sync_and_stops_eval(command):
    write_quiz(command, bar="judge via nothing")
    assert "quiz.gauges:3" in command.json("sync", "--check", code=2)["errors"][0]
    assert "quiz.gauges:3" in command("eval", "good", "--dataset", "quiz", code=2).stderr


def test_a_cap_pauses_and_the_printed_command_finishes_with_no_case_paid_twice(command):
    with ModelServer("2") as server:
        program = '[programs.model]\nprompt = "{{ input.question }}"\nmodel = "mock/small"\n'
        write_quiz(command, more=program + provider(server, price=10_000.0))
        paused = command("eval", "model", "--dataset", "quiz", "--spend-cap", "0.25", code=1).stderr
        assert paused.index("Program model: 11 calls to mock/small, $") < paused.index("is paused")
        assert len(server.requests) < 11
        going_on = shlex.split(paused.rpartition("Go on with: evalsite ")[2])
        assert command.json(*going_on)["status"] == "finished"
        assert sorted(request.text for request in server.requests) == sorted(case["question"] for case in quiz_cases())


def test_ctrl_c_on_a_terminal_keeps_finished_cases_and_says_how_to_resume(cli):
    write_quiz(cli, more='[programs.slow]\npython = "slow:answer"\nmodel = "none"\n')
    cli.write(
        "slow.py",
        "import os, time\ncalls = []\ndef answer(question):\n    calls.append(question)\n"
        "    while len(calls) > 3 and not os.path.exists('go'):\n        time.sleep(0.02)\n    return '2'\n",
    )
    screen, terminal = pty.openpty()
    process = cli.start("eval", "slow", "--dataset", "quiz", "--json", stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    os.set_blocking(screen, False)
    seen = bytearray()

    def shows(text):
        with suppress(OSError):
            seen.extend(os.read(screen, 65536))
        return text in seen

    try:
        until(lambda: shows(b" 3 of 11"))
        process.send_signal(signal.SIGINT)
        until(lambda: shows(b"Go on with: evalsite resume 1"))
        assert '"status":"paused"' in process.communicate(timeout=30)[0]
    finally:
        process.kill()
        os.close(screen)
    assert process.returncode == 1
    cli.write("go", "")
    assert cli.json("resume", 1)["done"] == 11
    assert cli.query("SELECT count(*) FROM runs_run") == [(11,)]


def test_users_text_sends_no_control_sequence_to_the_terminal(command):
    write_quiz(command)
    command.write("quiz.jsonl", jsonl(case | {"kind": "a\x1b]0;x\x07\n\x9b\u202e\ud800b"} for case in quiz_cases()))
    printed = command("show", command.evaluate("good"), "--group-by", "kind").stdout
    (line,) = [line for line in printed.splitlines() if "]0;x" in line]
    assert line.isprintable()
    assert "11 of 11" in line


def test_a_group_that_is_stuck_by_the_metric_is_blamed_on_the_metric(command):
    metric = 'source = "input.question"\nreference = "reference.answer"\nweights = { changed = 0.35, overlap = 0.65 }'
    write_quiz(command, more=f"[metrics.edit.v1]\n{metric}")
    rows = [{"question": text, "answer": text, "good": text, "kind": "fine"} for text in ("It rains.", "It snows.")]
    command.write("quiz.jsonl", jsonl(rows))
    printed = command("show", command.evaluate("good", "--metric", "edit@v1"), "--group-by", "kind").stdout
    assert "fine is stuck, and the metric is at fault" in printed
    findings = command.json("audit", "edit@v1", "--dataset", "quiz")["findings"]
    assert [found["cases"] for found in findings if found["kind"] == "reference_below_max"] == [["1", "2"]]
    assert "Cases: 1, 2" in command("audit", "edit@v1", "--dataset", "quiz").stdout


def test_retry_attempts_only_the_errors(command):
    write_quiz(command, cases=3, more='[programs.shaky]\npython = "shaky:answer"\n')
    command.write(
        "shaky.py",
        "import os\ndef answer(question):\n    assert question != '2 + 2' or os.path.exists('up')\n    return '4'",
    )
    printed = command("eval", "shaky", "--dataset", "quiz", "--optimization-allowed").stdout
    assert "First program error, on q2: AssertionError" in printed
    assert "Warning: An optimizer" in printed
    command.write("up", "")
    done = command("retry", command.json("list")[0]["id"])
    assert "1 of 3 runs" in done.stderr
    assert "1 of 3 " in done.stdout
    assert "program error" not in done.stdout


def test_archive_hides_and_delete_asks_first(command):
    write_quiz(command)
    id = command.evaluate("good")
    command("archive", id)
    assert (command.json("list"), len(command.json("list", "--archived"))) == ([], 1)
    command("archive", id, "--undo")
    assert "finished already" in command("cancel", id, code=2).stderr
    command("delete", id, code=2, input="")
    assert command.json("gauges")["right"]["n"] == 11
    command("delete", id, input="y\n")
    assert (command.json("list"), command.json("gauges")["right"]["n"]) == ([], 0)
