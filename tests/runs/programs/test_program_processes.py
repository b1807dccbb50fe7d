"""No process outlives its case or its evaluation, and none is ended by the terminal."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.programs import eventually, has_ended, run

APP = """
import json, os, subprocess, time

def f(wait):
    children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, True)]
    with open("pids.new", "w") as pids:
        print(os.getpid(), *(child.pid for child in children), file=pids)
    os.rename("pids.new", "pids")
    while wait and not os.path.exists("go"):
        time.sleep(0.01)
    return "finished"

if __name__ == "__main__":
    print(json.dumps(f(True)))
"""
DRIVER = """
import signal, pathlib
from tests.support.programs import run
signal.signal(signal.SIGINT, lambda *_: None)
print(run(pathlib.Path.cwd(), [True], **{})[0].output)
"""
PYTHON, FORKED, EXEC = {"python": "app:f"}, {"python": "app:f", "concurrency": 2}, {"exec": "python3 app.py"}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    yield tmp_path
    (tmp_path / "go").touch()


def all_ended(workspace):
    return eventually(lambda: all(has_ended(int(pid)) for pid in (workspace / "pids").read_text().split()))


def start_driver(workspace, declared):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", DRIVER.format(declared)]
    driver = subprocess.Popen(command, cwd=workspace, env=environment, stdout=subprocess.PIPE, start_new_session=True)
    assert eventually((workspace / "pids").exists)
    return driver


@pytest.mark.parametrize("declared", [FORKED, EXEC])
def test_a_timeout_ends_descendants(workspace, declared):
    assert "timed out" in run(workspace, [True], timeout=1, **declared)[0].error
    assert all_ended(workspace)


@pytest.mark.parametrize("declared", [PYTHON, FORKED])
def test_closing_ends_descendants(workspace, declared):
    assert run(workspace, [False], **declared)[0].output == "finished"
    assert all_ended(workspace)


def test_closing_lets_a_program_run_its_exit_handlers(tmp_path):
    (tmp_path / "app.py").write_text("import atexit\natexit.register(open, 'left', 'w')\ndef f(): pass")
    run(tmp_path, [{}], **PYTHON)
    assert (tmp_path / "left").exists()


@pytest.mark.parametrize("declared", [FORKED, EXEC])
def test_killing_evalsite_ends_programs_and_their_descendants(workspace, declared):
    with start_driver(workspace, declared) as driver:
        driver.kill()
    assert all_ended(workspace)


def test_ctrl_c_does_not_reach_a_running_case(workspace):
    with start_driver(workspace, PYTHON) as driver:
        os.killpg(driver.pid, signal.SIGINT)
        (workspace / "go").touch()
        assert driver.communicate()[0] == b"finished\n"
