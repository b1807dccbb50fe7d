"""`evaluate` as it is used: from a process of the user's, with its child."""

import asyncio
import signal
import subprocess
import sys
import threading

import pytest

import evalsite
from evalsite.client import Client, ClientError
from tests.support.recipes import follow
from tests.support.services import until

CASES = [{"input": {"n": n}, "reference": {"double": str(2 * n)}} for n in range(6)]
DYING = """
import os, signal, sys
import evalsite
assert "asyncio" not in sys.modules
import gauges, runs

calls = []

def double(n):
    calls.append(n)
    if len(calls) == 4:
        assert (gauges.MINE, runs.MINE, "django" in sys.modules) == (1, 1, False)
        os.kill(os.getpid(), int(sys.argv[1]))
    return str(2 * n)

cases = [{"input": {"n": n}, "reference": {sys.argv[2]: str(2 * n)}} for n in range(6)]
try:
    evalsite.evaluate(double, cases, check="equals", name=sys.argv[2])
except KeyboardInterrupt as interrupt:
    print(*interrupt.__notes__)
    done = evalsite.evaluate(double, resume=int(interrupt.__notes__[0].split()[1]))
    print(done.status, done.gauges["equals"].passes, "calls:", len(calls))
"""


@pytest.fixture(scope="module")
def folder(new_cli):
    return new_cli(unused=True)


def test_the_manual_holds_in_an_empty_folder(folder):
    follow("python.md", folder)
    assert folder.query("SELECT count(*) FROM runs_programversion WHERE kind = 'callable'") == [(1,)]


def test_two_callers_at_once_keep_their_work_when_interrupted_or_killed(folder):
    for file, text in {"dying.py": DYING, "gauges.py": "MINE = 1", "runs.py": "MINE = 1"}.items():
        folder.write(f"own/{file}", text)
    interrupted, _ = callers = [
        subprocess.Popen(
            [sys.executable, "own/dying.py", str(int(number)), name],
            cwd=folder.path,
            env=folder.env | {"DJANGO_SETTINGS_MODULE": "shop.settings"},
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        for number, name in ((signal.SIGINT, "interrupted"), (signal.SIGKILL, "killed"))
    ]
    printed, _ = (caller.communicate(timeout=60)[0] for caller in callers)
    assert interrupted.returncode == 0
    assert "keeps what had finished. To go on: evaluate(program, resume=" in printed
    # Three were kept, the fourth was cut short, and three were left.
    assert "finished 6 calls: 7" in printed
    killed = """SELECT status, (SELECT count(run_id) FROM runs_slot WHERE evaluation_id = e.id) FROM runs_evaluation e
        JOIN runs_programversion v ON v.id = program_version_id JOIN runs_program p ON p.id = v.program_id
        WHERE p.name = 'killed'"""
    until(lambda: folder.query(killed) == [("paused", 3)])


def test_an_async_object_runs_beside_a_running_loop_with_its_steps(folder, monkeypatch, capsys):
    monkeypatch.setattr("os.environ", folder.env)
    client = Client(token="unused")

    @client.step(kind="tool")
    async def add(a, b):
        await asyncio.sleep(0.05)
        return a + b

    class Agent:
        busy = peak = 0

        @client.record("agent")
        async def __call__(self, n):
            self.busy += 1
            self.peak = max(self.peak, self.busy)
            total = await add(n, n)
            self.busy -= 1
            if n == 0:
                raise ValueError("<b>none</b>\x1b[2J")
            return {1: object(), 2: {"output": "4", "usage": {"input_tokens": 7, "output_tokens": 1}}}.get(
                n, str(total)
            )

    async def cell():
        checks = ["equals", "no_tool_errors"]
        return evalsite.evaluate(agent, CASES, check=checks, bar=0.9, concurrency=3, workspace=folder.path)

    agent = Agent()
    done = asyncio.run(cell())
    assert (agent.peak, client.flush(0), client.dropped) == (3, True, 0)
    assert [(row["output"], row["error"]) for row in done.rows()[:4]] == [
        (None, "ValueError: <b>none</b>\x1b[2J"),
        (None, "What the program returned is not JSON: it holds a object."),
        ("4", None),
        ("6", None),
    ]
    assert done.rows()[2]["usage"]["input_tokens"] == 7
    assert (done.gauges["equals"].passes, done.gauges["equals"].program_errors) == (4, 2)
    assert folder.query("SELECT count(*) FROM runs_runtool WHERE name = 'add'") == [(6,)]
    assert "First program error, on 1: ValueError: <b>none</b>\ufffd[2J" in capsys.readouterr().err
    with pytest.raises(AssertionError, match=r"(?s)is missed at 0.667.*case 1: program error · ValueError"):
        done.assert_bars()
    assert "ValueError: &lt;b&gt;none" in done._repr_html_()


def test_a_cancelled_evaluation_does_not_wait_for_a_call_that_hangs(folder, monkeypatch):
    monkeypatch.setattr("os.environ", folder.env)
    called, released, returned = (threading.Event() for _ in range(3))

    def hang(n):
        called.set()
        released.wait(30)
        returned.set()

    async def cell():
        task = asyncio.create_task(evalsite.evaluate_async(hang, CASES, workspace=folder.path))
        await asyncio.to_thread(called.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cell())
    assert called.is_set() and not returned.is_set()
    released.set()


@pytest.mark.parametrize(
    ("program", "cases", "message"),
    [
        (3, CASES, "not a int. Pass the function itself"),
        (lambda n: (yield n), CASES, "A generator has no one output"),
        (str, CASES[0], "not a dict"),
        (str, [*CASES, {"input": {"n": float("nan")}}], "Case 7 is not JSON"),
    ],
)
def test_what_is_no_program_or_no_cases_is_refused_before_anything_is_stored(tmp_path, program, cases, message):
    with pytest.raises(ClientError, match=message):
        evalsite.evaluate(program, cases, workspace=tmp_path)
    assert not list(tmp_path.iterdir())
