"""Whatever a judge tries to reach here, the test has made itself."""

import asyncio
import fcntl
import os
import socket
import subprocess
import sys
import time
import venv

import pytest

from gauges.core.config import SandboxConfig
from gauges.core.errors import Refused
from gauges.core.record import Record
from gauges.core.sandbox import probe
from gauges.core.sandbox.access import around
from tests.support.exec_judges import SANDBOXES, Workspace, judge_in_turn

ATTEMPT = """
import json, os, socket, sys
try:
    exec(json.load(sys.stdin)["output"])
    print('{"ok": true}')
except OSError:
    print('{"ok": false}')
"""
# The descendant leaves the judge's session, and holds a lock on a file that the test can find, for as long as it lives.
LEAVES_A_CHILD = """
import fcntl, json, os, sys, time
mode = json.load(sys.stdin)["output"]
lock = open("judge.py")
fcntl.flock(lock, fcntl.LOCK_EX)
print(os.path.realpath("judge.py"), file=sys.stderr, flush=True)
ready, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.write(tell, b".")
        time.sleep(30)
    os._exit(0)
os.read(ready, 1)
print("detached", file=sys.stderr, flush=True)
if mode == "hang":
    time.sleep(30)
print('{"ok": true}')
"""
each_way = pytest.mark.parametrize("fork", [True, False], ids=["forked", "plain"])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only the Linux sandboxes do this")


@pytest.fixture(params=SANDBOXES)
def workspace(request, tmp_path, monkeypatch):
    return Workspace(tmp_path, monkeypatch, request.param)


def succeeded(workspace, attempts, **options):
    judgments = workspace.judge(ATTEMPT, attempts, **options)
    assert [each.reason for each in judgments if each.ok is None] == []
    assert {each.evidence["sandbox"] for each in judgments} == {workspace.sandbox}
    return [attempt for attempt, judgment in zip(attempts, judgments, strict=True) if judgment.ok]


def is_locked(path):
    with open(path) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@each_way
def test_a_judge_reads_only_its_own_files(workspace, fork):
    private = [workspace.write(name, "secret") for name in (".env", ".evalsite/token", "notes.txt")]
    attempts = [f"open({str(path)!r})" for path in private]
    attempts += [f"os.listdir({str(workspace.folder)!r})", "open('.env')", "open('judge.py')"]
    assert succeeded(workspace, attempts, fork=fork) == ["open('judge.py')"]


def test_a_judge_sees_no_key_in_any_environment(workspace, monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", "sk-test")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as neighbour:
        assert succeeded(workspace, [f"open('/proc/{neighbour.pid}/environ').read()"]) == []
    [judgment] = workspace.judge("import json, os; print(json.dumps({'ok': True, 'seen': dict(os.environ)}))")
    assert "HOME" in judgment.decision["seen"]
    assert "sk-test" not in str(judgment.decision)


@each_way
def test_a_judge_writes_only_in_its_scratch_folder(workspace, fork):
    kept = workspace.write("kept.txt", "kept")
    before = kept.stat()
    allowed = ["open('new', 'w')", "import tempfile; tempfile.mkdtemp()", "open(os.devnull, 'w')"]
    attempts = [f"open({str(workspace.folder / 'new')!r}, 'w')", "open('judge.py', 'a')"]
    attempts += ["open(sys.path[0] + '/json.py', 'w')", "os.chmod('judge.py', 0o777)"]
    calls = ["os.chmod({!r}, 0o777)", "os.truncate({!r}, 0)", "os.utime({!r}, (0, 0))", "os.link({!r}, 'link')"]
    attempts += [call.format(str(kept)) for call in [*calls, "os.unlink({!r})"]]
    assert succeeded(workspace, attempts + allowed, fork=fork) == allowed
    assert kept.stat() == before


def test_a_judge_reaches_no_listener(workspace, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as stream,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
    ):
        udp.bind(("127.0.0.1", 0))
        stream.bind(path)
        stream.listen()
        datagram.bind(path + "d")
        attempts = [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({path!r})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {path + 'd'!r})",
            "import asyncio; asyncio.run(asyncio.sleep(0))",
        ]
        assert succeeded(workspace, attempts) == attempts[-1:]


@on_linux
@pytest.mark.parametrize(("mode", "fork"), [("hang", True), ("hang", False), ("finish", True)])
def test_no_descendant_outlives_its_case(workspace, mode, fork):
    workspace.write("judge.py", LEAVES_A_CHILD)
    judge = workspace.open(timeout=0.8 if mode == "hang" else 20, fork=fork)

    async def run():
        judgment = await judge.judge(Record(output=mode))
        path, detached = judgment.evidence["stderr"].splitlines()
        assert (detached, is_locked(path)) == ("detached", False)
        await judge.close()
        assert not os.path.exists(path)
        return judgment

    judgment = asyncio.run(run())
    assert ("timed out" in judgment.reason) == (mode == "hang")


@on_linux
def test_cancelling_a_case_ends_its_descendants(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    workspace.write("judge.py", LEAVES_A_CHILD)
    judge = workspace.open()

    async def run():
        task = asyncio.create_task(judge.judge(Record(output="hang")))
        deadline = time.monotonic() + 20
        while not (held := [path for path in tmp_path.glob("evalsite-*/stored/files/*") if is_locked(path)]):
            assert time.monotonic() < deadline
            await asyncio.sleep(0.02)
        with held[0].open() as lock:
            task.cancel()
            await asyncio.wait([task])
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    asyncio.run(run())
    assert list(tmp_path.glob("evalsite-*")) == []


@on_linux
def test_a_case_cannot_harm_the_next(workspace):
    harms = [
        "os.kill(os.getppid(), 9)",
        "os.kill(os.getppid(), 19)",
        "os.kill(os.getppid(), 2)",
        "import fcntl; r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, os.getppid());"
        "fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); os.write(w, b'.')",
        "import resource; resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (0, 0))",
        "open(f'/proc/{os.getppid()}/fd/1', 'w').write('x' * 99)",
        "os.unlink('judge.py')",
        "os.mkdir('shut', 0o300); open('shut/left', 'w'); open('../left', 'w')",
    ]
    check = "assert os.listdir() == ['judge.py'] and os.listdir('..') == ['scratch']"
    assert succeeded(workspace, [step for harm in harms for step in (harm, check)]).count(check) == len(harms)


@on_linux
def test_memory_is_limited(workspace):
    small, large = workspace.judge(ATTEMPT, ["bytearray(20 << 20)", "bytearray(300 << 20)"], memory_mb=128)
    assert small.ok
    assert "MemoryError (its limit is 128 MiB" in large.reason


@pytest.mark.parametrize("place", [".venv", "."])
def test_a_virtual_environment_in_the_workspace_works_without_exposing_it(workspace, place):
    venv.create(workspace.folder / place, symlinks=True)
    [packages] = (workspace.folder / place).glob("lib/*/site-packages")
    (packages / "installed.py").touch()
    (packages / "editable.pth").write_text(str(workspace.folder))
    attempts = ["import installed", f"open({str(workspace.write('.env', 'secret'))!r})"]
    assert succeeded(workspace, attempts, command=f"{place}/bin/python judge.py") == ["import installed"]


def test_a_workspace_inside_a_system_folder_is_cut_out(tmp_path):
    usr = tmp_path.resolve()
    for name in ("lib", "src/app", "src/other"):
        (usr / name).mkdir(parents=True)
    assert set(around(usr / "src/app", [usr])) == {usr / "lib", usr / "src/other"}


def test_a_semicolon_starts_no_second_command(workspace):
    workspace.write("judge.py", "import json, sys; print(json.dumps({'ok': True, 'arguments': sys.argv[1:]}))")
    with pytest.raises(Refused, match="meets no shell"):
        workspace.open("python3 judge.py; touch x")
    [judgment] = judge_in_turn(workspace.open("python3 judge.py ; touch x"))
    assert judgment.decision["arguments"] == [";", "touch", "x"]
    assert not (workspace.folder / "x").exists()


def test_the_probe_notices_when_nothing_confines():
    assert probe.breach("unsandboxed") == "a process inside could read a private file"


def test_opting_out_does_not_switch_off_a_working_sandbox(workspace):
    assert probe.detect(SandboxConfig(use=workspace.sandbox, allow_unsandboxed=True)).name == workspace.sandbox
