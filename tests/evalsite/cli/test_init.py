import re
import shlex


def test_the_printed_next_steps_work(command):
    steps = command("init").stdout.partition("Next:\n")[2].splitlines()
    assert steps.pop().strip() == "evalsite up"
    # PostgreSQL's sequences go on from test to test, so the first evaluation may not be number 1.
    evaluated = command(*shlex.split(steps[0])[1:]).stdout
    id = str(command.json("list")[0]["id"])
    printed = [command(*shlex.split(re.sub(r"show \d+", f"show {id}", step))[1:]).stdout for step in steps[1:]]
    assert "10 of 12" in evaluated
    assert "outage" in printed[0]
    assert "well_formed: mean 1.0000 · N=13 (12 regen · 1 live)" in printed[2]


def test_it_overwrites_nothing(command):
    theirs = command.write("triage.py", "mine")
    assert "has its own triage.py" in command("init", code=2).stderr
    assert theirs.read_text() == "mine"
    assert not (command.path / "evalsite.toml").exists()
