"""The bounds are lowered, so that each judge here passes them with a dozen processes or a few MiB."""

import asyncio
import os
import resource
import sys
from pathlib import Path

import pytest

from gauges.core.record import Record
from gauges.core.sandbox import bounds, scratch
from tests.support.exec_judges import SANDBOXES, Workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only the Linux sandboxes do this")

JUDGE = """
import json, os, resource, sys, tempfile, time
def nest(depth):
    for _ in range(depth):
        os.mkdir("d"), os.chdir("d")
def fill(file, mib):
    file.write(bytes(mib << 20)), file.flush()
    return file
def spawn(count):
    for _ in range(count):
        if os.fork() == 0:
            os.setsid(), time.sleep(20), os._exit(0)
for line in sys.stdin:
    decision = {"ok": True}
    exec(json.loads(line)["output"])
    print(json.dumps(decision), flush=True)
"""
CLEAN = "assert os.listdir() == ['judge.py']"
each_way = pytest.mark.parametrize("streaming", [False, True], ids=["forked", "streaming"])


@pytest.fixture(params=SANDBOXES)
def workspace(request, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield Workspace(tmp_path, monkeypatch, request.param)
    assert list(tmp_path.glob("evalsite-*")) == []
    assert processes_in(tmp_path) == []


@pytest.fixture
def lowered(monkeypatch):
    for name, most in {"MOST_PROCESSES": 8, "MOST_SCRATCH_MB": 3, "MOST_SCRATCH_FILES": 50}.items():
        monkeypatch.setattr(bounds, name, most)
    monkeypatch.setattr(scratch, "MOST_OPEN_FOLDERS", 10)


def processes_in(folder):
    links = [os.path.join("/proc", pid, "cwd") for pid in os.listdir("/proc") if pid.isdigit()]
    return [link for link in links if f"{folder}/evalsite-" in target(link)]


def target(link):
    try:
        return os.readlink(link)
    except OSError:
        return ""


@each_way
@pytest.mark.parametrize("mess", ["nest(1500)", "os.mkdir('shut', 0o300); os.mkdir('shut/inner', 0)"])
def test_no_folder_is_left_behind_and_the_next_case_is_judged(workspace, tmp_path, mess, streaming):
    kept = workspace.write("kept/file", "kept")
    mess += f"; os.symlink({str(kept.parent)!r}, 'link'); decision = {{'ok': 'no decision'}}"
    first, second = workspace.judge(JUDGE, [mess, CLEAN], streaming=streaming)
    assert "no decision" in first.evidence["stdout"] and second.ok
    assert kept.read_text() == "kept"


@pytest.mark.parametrize(
    ("act", "streaming", "excess"),
    [
        ("spawn(8)", False, "more than 8 processes at once"),
        ("spawn(8)", True, "more than 8 processes at once"),
        ("fill(open('a', 'wb'), 2); nest(20); fill(open('b', 'wb'), 2)", False, "more than 3 MiB in its scratch"),
        ("os.mkdir('shut', 0o300); fill(open('shut/a', 'wb'), 4)", True, "more than 3 MiB in its scratch"),
        ("held = fill(tempfile.TemporaryFile(), 4)", False, "more than 3 MiB in its scratch"),
        ("for n in range(60): open(str(n), 'w')", False, "more than 50 files"),
    ],
)
def test_a_judge_past_a_bound_is_stopped_with_its_cause(workspace, lowered, act, streaming, excess):
    stopped, following = workspace.judge(JUDGE, [f"{act}\ntime.sleep(20)", CLEAN], streaming=streaming)
    assert stopped.score is None and excess in stopped.reason
    assert following.ok


def test_a_judge_within_the_bounds_is_left_alone(workspace, lowered):
    outside = workspace.write("large/file", "x" * (4 << 20)).parent
    act = f"fill(open('a', 'wb'), 2); os.link('a', 'b'); os.symlink({str(outside)!r}, 'c'); nest(30); spawn(7)"
    [judgment] = workspace.judge(JUDGE, [f"{act}; time.sleep(0.4)"])
    assert judgment.ok


def test_a_streaming_judges_ended_orphans_do_not_pile_up(workspace, lowered):
    judgments = workspace.judge(JUDGE, ["os.system('true &'); time.sleep(0.03)"] * 25, streaming=True)
    assert all(judgment.ok for judgment in judgments)


def test_a_streaming_judge_is_bounded_between_its_cases(workspace, lowered, tmp_path):
    workspace.write("judge.py", JUDGE)
    judge = workspace.open(streaming=True)

    async def run():
        later = "import threading; threading.Timer(0.3, spawn, [8]).start()"
        assert (await judge.judge(Record(output=later))).ok
        async with asyncio.timeout(15):
            while processes_in(tmp_path):
                await asyncio.sleep(0.05)
        assert (await judge.judge(Record(output=CLEAN))).ok
        await judge.close()

    asyncio.run(run())


def test_the_kernel_is_given_a_ceiling_on_tasks(workspace):
    [judgment] = workspace.judge(JUDGE, ["decision['most'] = resource.getrlimit(resource.RLIMIT_NPROC)[1]"])
    running = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    assert judgment.decision["most"] != resource.RLIM_INFINITY and judgment.decision["most"] < running + 5000


def test_a_tree_that_branches_at_every_level_is_not_walked_for_ever(tmp_path, lowered):
    for depth in range(10):
        (tmp_path / "top" / ("d/" * depth) / "d").mkdir(parents=True)
    assert bounds.excess(os.getpid(), 10**6, tmp_path / "top") is None
    level = tmp_path / "top"
    for _ in range(12):
        (level / "a").mkdir(), (level / "b").mkdir()
        level /= os.listdir(level)[-1]
    assert "branches on more than 10 levels" in bounds.excess(os.getpid(), 10**6, tmp_path / "top")
