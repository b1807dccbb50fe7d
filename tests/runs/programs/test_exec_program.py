import os

import pytest

from gauges.core.config import Config
from gauges.core.errors import Refused, Unavailable
from tests.support.programs import freeze, run, with_runner

COMMAND = "python3 ./app.py"


def call(workspace, source, given=None):
    (workspace / "app.py").write_text(f"import json, sys\n{source}")
    return run(workspace, [given], exec=COMMAND)[0]


def test_json_goes_in_and_an_envelope_comes_out(tmp_path):
    source = "print(json.dumps({'output': json.load(sys.stdin), 'eligible': False}, indent=2)); sys.stderr.write('hm')"
    outcome = call(tmp_path, source, {"text": "你好"})
    assert (outcome.output, outcome.eligible, outcome.log) == ({"text": "你好"}, False, "hm")


def test_unread_input_and_a_flood_on_stderr_do_not_block(tmp_path):
    assert call(tmp_path, "sys.stderr.write('x' * 2**20); print(1)", "y" * 2**20).output == 1


@pytest.mark.parametrize(
    ("source", "cause", "log"),
    [
        ("print('debug'); print(1)", "one JSON value", "debug\n1\n"),
        ("print('NaN')", "NaN", "NaN\n"),
        ("", "printed nothing", ""),
        ("print(1); sys.exit('broken')", "exited with status 1", "1\nbroken\n"),
    ],
)
def test_a_failure_shows_what_arrived(tmp_path, source, cause, log):
    outcome = call(tmp_path, source)
    assert cause in outcome.error and (outcome.output, outcome.log) == (None, log)


def test_a_command_outside_the_allow_list_neither_freezes_nor_runs(tmp_path):
    with pytest.raises(Refused, match="exec_allow"):
        freeze(tmp_path, Config(), exec=COMMAND)
    with pytest.raises(Refused, match="exec_allow"):
        run(tmp_path, [1], Config(), exec=COMMAND)


def test_the_version_holds_the_script_and_its_imports(tmp_path):
    (tmp_path / "app.py").write_text("import rules")
    (tmp_path / "rules.py").write_text("import re")
    source = freeze(tmp_path, exec=COMMAND)
    assert (list(source.files), source.uses_model) == (["app.py", "rules.py"], False)


def test_an_edit_between_cases_is_noticed(tmp_path):
    app = tmp_path / "app.py"
    app.write_text("print(1)")

    def verify():
        if app.read_text() != "print(1)":
            raise Unavailable("changed")

    async def work(runner):
        assert (await runner.run(None)).output == 1
        app.write_text("print(22)")
        await runner.run(None)

    with pytest.raises(Unavailable, match="changed"):
        with_runner(tmp_path, work, verify=verify, exec=COMMAND)


def test_exit_status_75_pauses_it(tmp_path):
    result = call(tmp_path, "sys.stderr.write('the server is down'); sys.exit(75)")
    assert isinstance(result, Unavailable) and "the server is down" in str(result)


def test_stale_bytecode_does_not_stand_in_for_an_edit(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for number in (1, 2):
        (tmp_path / "rules.py").write_text(f"n = {number}")
        os.utime(tmp_path / "rules.py", (0, 0))
        assert call(tmp_path, "import rules; print(rules.n)").output == number
