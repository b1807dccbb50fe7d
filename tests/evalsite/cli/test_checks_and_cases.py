"""`eval --check`, and the cases that `show --only` lists."""

import pytest

from tests.support.evaluating import set_up

HALF = "def run(text):\n    return text.upper() if text < 'w2' else 'no'\n"


def test_a_check_judges_one_program_a_set_and_a_gate(command, workspace):
    set_up(workspace, gauges="", program=HALF, toml='[programs.other]\npython = "other:run"\n')
    workspace.write("other.py", "def run(text):\n    return text\n")
    asked = ("--dataset", "cases", "--check", "right=equals")

    first = command.json("eval", "upper", *asked, "--bar", "0.9", code=1)
    assert (first["gauges"]["right"]["passes"], first["gauges"]["right"]["bar"]["text"]) == (2, "mean at least 0.9")
    assert "on right" in command("eval", "upper", "other", *asked).stdout
    gated = command("eval", "other", *asked, "--bar", "P(ok) at least 0.9", "--summary", "summary.md").stdout
    assert "right: P(ok) at least 0.9 is met at 1.00" in gated
    command("eval", "other", *asked, "--bar", "0.9", "--against", first["id"], code=0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--check", "same"], 'There is no common check "same". Choose from equals'),
        (
            ["--check", "correct=number"],
            "pass --gauge correct. To run the check, give it another name: --check correct_2=",
        ),
        (["--check", "equals", "--bar", "nan"], "A check scores from 0 to 1"),
        (["--check", "equals", "--reference", "nothing"], "reference.nothing"),
        (["--check", "a=equals", "--check", "a=json"], "gives the name a to both equals and json"),
        (["--check", "two words=equals"], "two words"),
        (["--check", "std.latency=equals"], "std.latency is built in"),
        (["--bar", "0.9"], "need --check"),
    ],
)
def test_a_faulty_check_is_refused_in_the_commands_own_words(command, workspace, flags, message):
    set_up(workspace)
    assert message in command("eval", "upper", "--dataset", "cases", *flags, code=2).stderr


def test_a_listed_case_shows_its_failing_repeat_within_the_terminal(command, workspace, monkeypatch):
    program = """
import pathlib
def run(text):
    seen = pathlib.Path(text)
    again = seen.exists()
    seen.touch()
    if text == "w2":
        raise ValueError("broken")
    return "長い\\n" * 90 if again and text == "w1" else text.upper()
"""
    set_up(workspace, program=program)
    id = command.json("eval", "upper", "--dataset", "cases", "--repeats", 2, "--concurrency", 1, code=1)["id"]
    monkeypatch.setenv("COLUMNS", "70")

    head, flaky, broken = command("show", id, "--only", "failed").stdout.partition("Failed: 2 cases\n")[2].splitlines()
    assert head.split() == ["case", "input", "expected", "output", "error"]
    assert flaky.split()[:4] == ["c1", "w1", "W1", "長い"] and flaky.endswith("…")
    assert broken.split()[:3] == ["c2", "w2", "W2"] and "ValueError" in broken
    assert max(len(line) + line.count("長") + line.count("い") for line in (head, flaky, broken)) <= 70
    assert command.json("show", id, "--only", "failed")["case_ids"] == ["c1", "c2"]
