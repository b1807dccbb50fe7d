import tomllib

import pytest

from evalsite.up import demo
from gauges.core.errors import Refused
from tests.support.services import until
from tests.support.stack import Stack

LIVE_RUNS = "SELECT count(*) FROM runs_run WHERE live"


def test_an_interrupted_demo_goes_on_and_makes_everything_once(unused_cli):
    cli = unused_cli
    steps = tomllib.loads((demo.FOLDER / "tour.toml").read_text())["evaluations"]
    with Stack(cli, "--demo"):
        until(lambda: cli.query("SELECT id FROM runs_evaluation"))
    with Stack(cli, "--demo") as stack:
        until(lambda: "The demo is ready" in stack.log(), 180)

    assert cli.query("SELECT status FROM runs_evaluation") == [("finished",)] * len(steps)
    assert cli.query("SELECT count(*) FROM runs_baseline") == [(sum("baseline" in step for step in steps),)]
    assert cli.query(LIVE_RUNS) == [(len((cli.path / "live_tickets.jsonl").read_text().splitlines()),)]


@pytest.mark.parametrize("name", ["evalsite.toml", "triage.py", "deep/mine.gauges"])
def test_the_demo_keeps_out_of_a_users_workspace(workspace, name):
    mine = workspace.write(name, "# mine")
    with pytest.raises(Refused, match=name):
        demo.install()
    assert [file for file in workspace.path.rglob("*") if file.is_file()] == [mine]


def test_a_readme_and_later_edits_are_kept(workspace):
    readme = workspace.write("README.md", "mine")
    demo.install()
    edited = workspace.write("triage.py", "edited")
    demo.install()
    assert (readme.read_text(), edited.read_text()) == ("mine", "edited")
    assert (workspace.path / "evalsite.toml").exists()
