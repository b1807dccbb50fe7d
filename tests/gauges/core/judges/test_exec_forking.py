"""Forking is checked against the interpreter itself, started on the same script."""

import json
import subprocess
import sys

import pytest

from gauges.core.record import Record
from tests.support.exec_judges import SANDBOXES, Workspace

JUDGE = """import atexit, json, os, sys, threading, time
import local
record = json.load(sys.stdin)
exec(record["output"])
"""
BEHAVIOURS = [
    "print(__name__, sys.argv, sorted(globals()), os.path.basename(__file__), os.path.isabs(__file__))",
    "print('你好 🙂', end=''); print('note', file=sys.stderr); print(repr(sys.stdin.read()), sys.stdout.isatty())",
    "atexit.register(print, 'first'); atexit.register(print, 'second'); sys.exit(3)",
    "sys.exit('a message')",
    "sys.exit(256)",
    "print('lost'); os._exit(4)",
    "local.fail()",
    "raise KeyboardInterrupt",
    "sys.excepthook = lambda *_: print('hooked'); 1 / 0",
    "threading.Thread(target=lambda: (time.sleep(0.02), print('late'))).start()",
    "out = open(1, 'w', closefd=False); out.write('never flushed')",
    "import io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('wrapped')",
    "class A:\n def __del__(self): print(word)\na = A(); word = 'finalized'",
    "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "import signal; print([signal.getsignal(number) for number in (2, 13, 15, 17)])",
    "print('closed'); sys.stdout.close()",
    "import ctypes; ctypes.CDLL(None).puts(b'from C')",
]
LOCAL = "print('imported')\ndef fail():\n    raise ValueError('inside')\n"


@pytest.fixture(params=SANDBOXES)
def workspace(request, tmp_path, monkeypatch):
    return Workspace(tmp_path, monkeypatch, request.param)


@pytest.fixture(scope="module")
def plainly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "judge.py").write_text(JUDGE)
    (folder / "local.py").write_text(LOCAL)
    return [
        subprocess.run(
            [sys.executable, "judge.py", "--strict"],
            input=json.dumps(Record(output=code).to_json()),
            cwd=folder,
            env={"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        for code in BEHAVIOURS
    ]


def without_folders(traceback):
    return [line.rpartition("/")[2] for line in traceback.splitlines()]


def test_a_forked_judge_behaves_as_a_started_one(workspace, plainly):
    workspace.write("local.py", LOCAL)
    judgments = workspace.judge(JUDGE, BEHAVIOURS, command="python3 judge.py --strict")
    for code, forked, plain in zip(BEHAVIOURS, judgments, plainly, strict=True):
        assert forked.evidence["stdout"] == plain.stdout, code
        assert without_folders(forked.evidence["stderr"]) == without_folders(plain.stderr), code
        ending = f"signal {-plain.returncode}" if plain.returncode < 0 else f"status {plain.returncode}"
        assert (ending if plain.returncode else "The judge must print one") in forked.reason, code


@pytest.mark.parametrize("fork", [True, False])
def test_forking_is_the_default_and_can_be_turned_off(workspace, fork):
    source = "import sys; print('{\"score\": %d}' % (sys._getframe().f_back is not None))"
    assert workspace.judge(source, fork=fork)[0].score == fork


def test_nothing_is_carried_from_case_to_case(workspace):
    workspace.write("local.py", "import random\nseen = []\ndrawn = random.random()")
    source = """
        import json, os, random, tempfile
        import numpy.random
        import local
        found = [local.seen, hasattr(json, "mark"), os.getenv("MARK"), sorted(os.listdir(tempfile.gettempdir()))]
        draws = [random.random(), numpy.random.random(), local.drawn]
        print(json.dumps({"ok": True, "found": found, "draws": draws}))
        local.seen.append(1)
        json.mark = os.environ["MARK"] = "1"
        open("left", "w")
        random.seed(1)
    """
    decisions = [judgment.decision for judgment in workspace.judge(source, range(4))]
    assert [each["found"] for each in decisions] == [[[], False, None, ["judge.py", "local.py"]]] * 4
    assert len({draw for each in decisions for draw in each["draws"]}) == 12


@pytest.mark.parametrize(
    "change",
    [
        "open('../left', 'w')",
        "os.utime('.', (1, 1))",
        "os.utime('judge.py', (1, 1), follow_symlinks=False)",
        "was = os.stat('.'); os.remove('judge.py'); open('judge.py', 'w'); os.utime('.', ns=(1, was.st_mtime_ns))",
    ],
)
def test_the_smallest_change_to_the_scratch_folder_is_gone_in_the_next_case(workspace, change):
    source = """
        import contextlib, json, os, sys
        found = [os.listdir(".."), os.path.islink("judge.py"), 1 in (os.stat(".")[8], os.lstat("judge.py")[8])]
        with contextlib.suppress(PermissionError):  # Under Landlock, times cannot be set.
            exec(json.load(sys.stdin)["output"])
        print(json.dumps({"ok": True, "found": found}))
    """
    judgments = workspace.judge(source, [change, "", change, ""])
    assert [each.decision["found"] for each in judgments] == [[["scratch"], True, False]] * 4


def test_a_local_module_wins_over_the_standard_library(workspace):
    workspace.write("contextlib.py", "mine = '{\"ok\": true}'")
    assert workspace.judge("import contextlib; print(contextlib.mine)")[0].ok
