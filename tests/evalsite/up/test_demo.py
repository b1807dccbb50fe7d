import time
import tomllib

import pytest

from evalsite.up import demo
from evalsite.up.month import send_month
from evalsite.up.tour import run_tour
from gauges.core.errors import Refused
from runs.models import Evaluation, Observation, Run
from runs.results.alerts import Segment, list_alerts
from tests.support.services import until
from tests.support.stack import Stack

LIVE_RUNS = "SELECT count(*) FROM runs_run WHERE live"
GENERATED_RUNS, DAY = 1800, 86_400


def test_an_interrupted_demo_goes_on_and_makes_everything_once(unused_cli):
    cli = unused_cli
    steps = tomllib.loads((demo.FOLDER / "tour.toml").read_text())["evaluations"]
    with Stack(cli, "--demo"):
        until(lambda: cli.query("SELECT id FROM runs_evaluation"))
    with Stack(cli, "--demo") as stack:
        until(lambda: "The demo is ready" in stack.log(), 180)

    assert cli.query("SELECT status FROM runs_evaluation") == [("finished",)] * len(steps)
    assert cli.query("SELECT count(*) FROM runs_baseline") == [(sum("baseline" in step for step in steps),)]
    tickets = len((cli.path / "live_tickets.jsonl").read_text().splitlines())
    assert cli.query(LIVE_RUNS) == [(tickets + GENERATED_RUNS,)]


def test_a_demo_from_before_gains_the_month_once_and_nothing_else(workspace, settings):
    (settings.STATE / demo.TOURED).touch()
    # As if it had been stopped before it could leave its mark.
    send_month()
    run_tour()

    runs = list(Run.objects.order_by("started"))
    assert (len(runs), Observation.objects.count(), Evaluation.objects.count()) == (GENERATED_RUNS, GENERATED_RUNS, 0)
    assert [round((time.time() - run.started) / DAY) for run in (runs[0], runs[-1])] == [30, 0]
    assert all("generated" in run.scenario and "generated" in run.given["input"]["ticket"]["id"] for run in runs)
    assert demo.is_done(demo.GENERATED)
    (alert,) = list_alerts()
    assert (alert.state, alert.segment) == ("open", Segment("meta.region", "de"))
    assert round((time.time() - alert.since.timestamp()) / DAY) == 4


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
