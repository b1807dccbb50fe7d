"""Whatever is killed or told twice, each case ends with one run a repeat and one observation a gauge."""

import itertools
import os
import signal
import subprocess
import threading
from contextlib import suppress
from http.client import HTTPException

import pytest

from runs.work import broker
from tests.support.counting import calls, write_workspace
from tests.support.services import until
from tests.support.stack import Stack, running

CASES, REPEATS = 40, 2


@pytest.fixture(params=["SQLite with its own broker", "PostgreSQL and Redis"])
def site(request, redis, new_cli):
    cli = new_cli(postgresql=request.param.startswith("PostgreSQL"))
    cli.redis = None
    if request.param.startswith("PostgreSQL"):
        cli.redis = redis
        cli.env["EVALSITE_BROKER_URL"] = cli.redis.url
    write_workspace(cli, cases=CASES, pause=0.03)
    return cli


def assert_exact(cli, evaluation, repeats):
    """The program is wrong on every fourth number, so an undisturbed evaluation passes three in four."""
    rows = cli.query(f"""
        SELECT c.key, s.repeat, o.score FROM runs_slot s JOIN runs_case c ON c.id = s.case_id
        JOIN runs_observation o ON o.run_id = s.run_id WHERE s.evaluation_id = {evaluation["id"]}
    """)
    expected = [(str(n), repeat + 1, float(n % 4 > 0)) for n in range(CASES) for repeat in range(repeats)]
    assert sorted(rows) == sorted(expected)
    assert cli.query("SELECT count(*) FROM runs_run WHERE NOT live") == [(CASES * repeats,)]
    reading = evaluation["gauges"]["right"]
    assert (evaluation["status"], reading["regen"], reading["mean"]) == ("finished", CASES * repeats, 0.75)


class Sender(threading.Thread):
    """Posts live runs until told to stop, and remembers those that were acknowledged."""

    def __init__(self, stack):
        super().__init__(daemon=True)
        self.stack, self.acknowledged, self.enough = stack, set(), threading.Event()

    def run(self):
        for n in itertools.count():
            if self.enough.wait(0.1):
                return
            with suppress(OSError, HTTPException):
                self.stack.api("runs", {"id": f"live-{n}", "program": "double", "input": {"n": n}, "output": 2 * n})
                self.acknowledged.add(f"live-{n}")


def test_under_up_work_goes_on_by_itself(site):
    hold = site.write("hold", "")
    with Stack(site) as stack:
        started = stack.api("evaluations", {"program": "double", "dataset": "numbers", "repeats": REPEATS})
        url = site.redis.url if site.redis else (site.path / ".evalsite/broker.url").read_text()
        sender = Sender(stack)
        sender.start()
        until(lambda: calls(site)[13] and sender.acknowledged)

        for word in ("celery evaluations", "up.web", "celery live"):
            victim = stack.child(word)
            family = [victim, *victim.children(recursive=True)]
            victim.kill()
            until(lambda family=family: not running(family), 20)
        hold.unlink()
        before = calls(site).total()
        until(lambda: calls(site).total() > before)

        broker.send(url, "evaluations", (started["id"],), copies=3)
        broker.send(url, "live", (), copies=3)
        if site.redis:
            site.redis.stop()
        else:
            stack.child("redis.sock").kill()
        stack.child("celery evaluations").kill()
        count = len(sender.acknowledged)
        until(lambda: len(sender.acknowledged) > count + 2)
        sender.enough.set()
        sender.join()
        if site.redis:
            site.redis.start()

        until(lambda: site.query("SELECT status FROM runs_evaluation") == [("finished",)])
        until(lambda: site.query("SELECT id FROM runs_slot WHERE NOT done") == [])
        assert_exact(site, stack.api(f"evaluations/{started['id']}"), REPEATS)

    live = site.query(
        "SELECT external_id, score FROM runs_run r LEFT JOIN runs_observation ON run_id = r.id WHERE live"
    )
    assert len(live) == len(dict(live))
    assert sender.acknowledged <= dict(live).keys()
    assert {score for _, score in live} == {1.0}
    assert "locked" not in stack.log()


def interrupt_eval(site, number):
    """Signals `eval` while it is in case 13, once all that it finished before is stored."""
    hold = site.write("hold", "")
    command = site.start("eval", "double", "--dataset", "numbers", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        until(lambda: calls(site)[13])
        finished = calls(site).total() - 1
        assert finished, "case 13 came first, so nothing could be kept"
        until(lambda: site.query("SELECT count(*) FROM runs_run") == [(finished,)])
        os.killpg(command.pid, number)
        said = command.communicate(timeout=30)[1]
    finally:
        command.kill()
        hold.unlink()
    return command.returncode, said


def test_a_killed_command_resumes_at_once_and_repeats_only_the_case_it_was_in(site):
    interrupt_eval(site, signal.SIGKILL)
    assert_exact(site, site.json("resume", 1), 1)
    assert calls(site) == dict.fromkeys(range(CASES), 1) | {13: 2}


def test_ctrl_c_keeps_finished_cases_and_says_how_to_resume(cli):
    write_workspace(cli, cases=CASES)
    code, said = interrupt_eval(cli, signal.SIGINT)
    assert code == 1
    assert "evalsite resume 1" in said
    assert_exact(cli, cli.json("resume", 1), 1)
    assert calls(cli) == dict.fromkeys(range(CASES), 1) | {13: 2}
