import asyncio
import os
import py_compile
import subprocess
import sys

import pytest

from gauges.core.errors import Unavailable
from gauges.core.usage import Usage
from tests.support.model_server import Answer, ModelServer, refusing_url
from tests.support.programs import run, with_runner

UNRULY = """
import os, sys, time

def f(n, does=""):
    with open("calls", "a") as calls:
        print(n, file=calls)
    exec(does)
    return float("nan") if does == "'nan'" else n
"""


@pytest.fixture
def call(tmp_path):
    def call(source, inputs=({},), **options):
        (tmp_path / "app.py").write_text(source)
        return run(tmp_path, inputs, python="app:f", **options)

    return call


@pytest.mark.parametrize(
    ("source", "args"),
    [
        ("def f(a, b): return a + b", None),
        ("async def f(a, b): return a + b", None),
        ("class f:\n    def __call__(self, a, b): return a + b", None),
        ("def f(more): return lambda a, b: a + more", {"more": 2}),
        ("async def f(): return lambda a, b: a + b", {}),
    ],
)
def test_each_kind_of_callable_gets_the_inputs_fields(call, source, args):
    [outcome] = call(source, [{"a": 1, "b": 2}], args=args)
    assert (outcome.output, outcome.error) == (3, None)


def test_dataclasses_and_pydantic_models_become_objects(call):
    [outcome] = call("""
import dataclasses, datetime, pydantic
class Day(pydantic.BaseModel):
    on: datetime.date
@dataclasses.dataclass
class Plan:
    days: tuple
def f(): return {"output": Plan((Day(on="2020-01-02"),)), "usage": {"input_tokens": 1, "output_tokens": 2}}
""")
    assert (outcome.output, outcome.usage) == ({"days": [{"on": "2020-01-02"}]}, Usage(1, 2))


def test_any_text_of_any_size_makes_the_round_trip(call):
    inputs = ["你好 🙂\n\0\ud800\u2028", "x" * 1_500_000, "y" * 1_500_000, [1], None]
    assert [outcome.output for outcome in call("def f(given): return given", inputs)] == inputs


@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_unruly_case_costs_only_itself_and_no_case_runs_twice(call, tmp_path, concurrency):
    faults = {
        50: ("print('last words'); os._exit(3)", "exited with status 3"),
        51: ("os.kill(os.getpid(), 9)", "was killed"),
        100: ("print('stuck'); time.sleep(600)", "timed out after 1 s"),
        150: ("raise KeyError('x')", "KeyError: 'x'"),
        151: ("sys.exit(0)", "SystemExit"),
        152: ("input()", "EOFError"),
        153: ("'nan'", "NaN"),
        154: ("os.fork() or time.sleep(600); os._exit(4)", "exited with status 4"),
    }
    inputs = [{"n": n, "does": faults.get(n, [""])[0]} for n in range(200)]
    inputs[10]["does"] = "print('x' * 2_000_000); os.write(2, b'the end')"
    outcomes = call(UNRULY, inputs, concurrency=concurrency, timeout=1)
    for n, outcome in enumerate(outcomes):
        assert faults[n][1] in outcome.error if n in faults else (outcome.output, outcome.error) == (n, None)
    assert sorted(map(int, (tmp_path / "calls").read_text().split())) == list(range(200))
    assert outcomes[10].log.endswith("the end") and len(outcomes[10].log) < 9000 and outcomes[11].log == ""
    assert (outcomes[50].log, outcomes[100].log) == ("last words\n", "stuck\n")
    assert 'app.py", line 7' in outcomes[150].log and "serving.py" not in outcomes[150].log


def test_loading_and_queueing_count_towards_neither_latency_nor_timeout(call):
    source = """
import time
time.sleep(0.7)
def f():
    started = time.perf_counter()
    time.sleep(0.1)
    return (time.perf_counter() - started) * 1000
"""
    for outcome in call(source, [{}] * 7, timeout=0.6):
        assert outcome.latency_ms == pytest.approx(outcome.output, abs=90)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks")
@pytest.mark.parametrize(
    ("held", "loads"),
    [("", 1), ("data = open('app.py')", 3), ("threading.Thread(target=time.sleep, args=[99], daemon=True).start()", 3)],
)
def test_concurrent_cases_share_one_load_unless_it_holds_a_file_or_thread(call, tmp_path, held, loads):
    source = f"""
import os, random, threading, time
with open("loads", "a") as loads: loads.write("x")
os.makedirs("met", exist_ok=True)
{held}
def f():
    open(f"met/{{os.getpid()}}", "w").close()
    while len(os.listdir("met")) < 3: time.sleep(0.01)
    return [os.getpid(), random.random()]
"""
    pids, numbers = zip(*(outcome.output for outcome in call(source, [{}] * 9, concurrency=3, timeout=20)), strict=True)
    assert (len(set(pids)), len(set(numbers))) == (3, 9)
    assert (tmp_path / "loads").read_text() == "x" * loads


@pytest.mark.parametrize(
    ("source", "cause"),
    [("def f(:", "SyntaxError"), ("import absent", "absent"), ("f = 3", "not callable"), ("exit(7)", "SystemExit")],
)
def test_a_program_that_cannot_load_is_unavailable(call, source, cause):
    for result in call(source, [{}] * 3, concurrency=2):
        assert isinstance(result, Unavailable) and cause in str(result)


def test_changed_source_is_not_loaded_after_a_crash(call):
    checks = []

    def verify():
        if checks:
            raise Unavailable("changed")
        checks.append(1)

    crashed, after = call(UNRULY, [{"n": 0, "does": "os._exit(1)"}, {"n": 1}], verify=verify)
    assert crashed.error and str(after) == "changed"


def test_stale_bytecode_does_not_stand_in_for_an_edit(tmp_path):
    app = tmp_path / "app.py"
    app.write_text("def f(): return 1")
    before = app.stat()
    py_compile.compile(app)
    app.write_text("def f(): return 2")
    os.utime(app, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(tmp_path, [{}], python="app:f")[0].output == 2


def test_the_users_modules_are_theirs_under_another_interpreter(call, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    for name in ("runs", "gauges", "values"):
        (tmp_path / f"{name}.py").write_text("mine = 1")
    source = "import sys, runs, gauges, values\ndef f(): return [runs.mine + gauges.mine + values.mine, sys.prefix]"
    assert call(source, interpreter="env/bin/python")[0].output == [3, str(tmp_path / "env")]


def test_our_secrets_are_withheld_and_the_programs_own_are_hidden(call, monkeypatch):
    for name in ("EVALSITE_TOKEN", "EVALSITE_DATABASE_URL", "EVALSITE_BROKER_URL"):
        monkeypatch.setenv(name, "ours")
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    source = """
import os
def f(fail):
    key = os.environ["MY_API_KEY"]
    print(key)
    assert not fail, key
    return [key, "ours" in os.environ.values()]
"""
    good, bad = call(source, [False, True])
    assert (good.output, good.log, bad.error) == (["[hidden]", False], "[hidden]\n", "AssertionError: [hidden]")


CLIENTS = {
    "urllib": "from urllib.request import *; urlopen(Request(url + '/chat/completions', b'{}'))",
    "requests": "import requests; requests.post(url + '/chat/completions', json={}).raise_for_status()",
    "openai": "import openai; openai.OpenAI(base_url=url, api_key='x', max_retries=0).chat.completions.create("
    "model='m', messages=[])",
}


def wrapping(client):
    return f"""
def f(url):
    try:
        exec({CLIENTS[client]!r}, {{"url": url}})
    except Exception:
        raise RuntimeError("wrapped") from None
"""


@pytest.mark.parametrize(("client", "status"), [("urllib", 401), ("requests", 401), ("openai", 404)])
def test_an_outage_inside_the_program_pauses_it(call, client, status):
    with ModelServer([Answer("too long", status=400), Answer("no", status=status)]) as server:
        first, *rest = call(wrapping(client), [server.url] * 9)
    assert first.error == "RuntimeError: wrapped"
    assert all(isinstance(result, Unavailable) and str(status) in str(result) for result in rest)
    assert len(server.requests) == 2


@pytest.mark.parametrize("client", ["urllib", "requests"])
def test_a_refused_connection_inside_the_program_pauses_it(call, client):
    with refusing_url() as url:
        [result] = call(wrapping(client), [url])
    assert isinstance(result, Unavailable) and "refused" in str(result)


def test_cancelled_cases_are_not_called_and_closing_does_not_wait_for_a_running_one(tmp_path):
    (tmp_path / "app.py").write_text(UNRULY)

    async def work(runner):
        stuck = {"n": 2, "does": "open('stuck', 'w').close(); time.sleep(600)"}
        calls = [asyncio.create_task(runner.run(given)) for given in ({"n": 0}, {"n": 1}, stuck, {"n": 3})]
        await asyncio.sleep(0)
        calls[1].cancel()
        while not (tmp_path / "stuck").exists():
            await asyncio.sleep(0.01)
        await runner.close()
        return await asyncio.gather(*calls, return_exceptions=True)

    results = with_runner(tmp_path, work, python="app:f")
    assert [type(result).__name__ for result in results] == ["Outcome", "CancelledError", "Unavailable", "Unavailable"]
    assert (tmp_path / "calls").read_text().split() == ["0", "2"]
