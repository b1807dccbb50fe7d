"""A verdict that program errors decide says so."""

import shlex

from tests.support.commands import jsonl, provider, quiz_cases, write_quiz
from tests.support.model_server import Answer, ModelServer

MODEL = '[programs.model]\nprompt = "{{ input.question }}"\nmodel = "mock/small"\n'
CALLER = '[programs.caller]\npython = "caller:run"\n'
SOURCE = """
import pathlib

def run(question):
    if pathlib.Path("down").exists():
        raise RuntimeError("refused")
    return {"output": str(2 * int(question.split()[0])), "model": "small"}
"""


def answering(refused=(), wrong=()):
    def reply(request):
        n = int(request.text.split()[0])
        return Answer("refused", status=400) if n in refused else "no idea" if n in wrong else str(2 * n)

    return reply


def test_refusals_on_one_side_are_in_the_headline_until_the_offered_retry(command):
    with ModelServer(answering(refused=range(4, 41, 4))) as server:
        write_quiz(command, cases=40, more=MODEL + provider(server))
        refused = command.evaluate("model")
        server.reply = answering()
        gated = command.json("eval", "model", "--dataset", "quiz", "--against", refused, "--summary", "s.md")
        whole, found = gated["id"], gated["comparison"]["gauges"]["right"]
        assert (found["verdict"], found["delta"], found["verdict_without_errors"]) == ("improvement", 0.25, "undecided")
        assert found["program_errors"] == {"baseline": 10, "candidate": 0}
        headline = (
            "Improvement on right, with 10 program errors in the baseline. Without the errors: undecided on right."
        )
        assert gated["comparison"]["summary"] == headline
        assert headline in (command.path / "s.md").read_text()

        backwards = command("compare", whole, refused, "--html", "r.html", code=1)
        assert "Without 10 program errors in the candidate: undecided." in backwards.stderr
        assert f"evalsite retry {refused}" in backwards.stdout
        assert "Regression on right, with 10 program errors" in (command.path / "r.html").read_text()
        rescored = command.json("rescore", refused)["id"]
        assert f"evalsite retry {refused}" in command("compare", rescored, whole).stdout

        (advice,) = gated["gate"]["advice"]
        command(*shlex.split(advice.partition(": evalsite ")[2]))
    settled = command.json("compare", refused, whole)
    assert (settled["summary"], settled["advice"]) == ("Undecided: no change stands out from the noise.", [])
    assert settled["gauges"]["right"]["program_errors"] == {"baseline": 0, "candidate": 0}


def test_errors_that_hide_a_regression_are_in_the_headline_and_others_in_a_note(command):
    def without(column, errors):
        return lambda n, case: {key: value for key, value in case.items() if key != column or n not in errors}

    def compared(edit, code):
        command.write("quiz.jsonl", jsonl(edit(n, case) for n, case in enumerate(quiz_cases(40, wrong=8))))
        return command("compare", command.evaluate("good"), command.evaluate("poor"), code=code).stdout

    write_quiz(command)
    hidden = compared(without("good", range(30, 38)), 0)
    assert hidden.startswith(
        "Undecided, with 8 program errors in the baseline. Without the errors: regression on right."
    )
    assert "evalsite retry" not in hidden
    agreed = compared(without("poor", [39]), 1)
    assert agreed.startswith("Regression on right.\n")
    assert "Without 1 program error in the candidate: regression" in agreed


def test_a_side_whose_calls_all_failed_is_not_another_model_and_does_not_pass(command):
    write_quiz(command, cases=4, more=CALLER)
    command.write("caller.py", SOURCE)
    whole = command.evaluate("caller")
    command.write("down", "")
    gated = command.json("eval", "caller", "--dataset", "quiz", "--against", whole, "--junit", "j.xml", code=1)
    found = gated["comparison"]
    assert (found["comparable"], found["gauges"]["right"]["program_errors"]["candidate"]) == (True, 4)
    assert found["summary"].startswith("Every run of the candidate is a program error.")
    assert not any("which model" in note for note in found["notes"])
    assert gated["gate"]["advice"] == [f"To decide it, retry the candidate's errors: evalsite retry {gated['id']}"]
    assert command("compare", gated["id"], whole).stdout.startswith("Every run of the baseline is a program error.")
