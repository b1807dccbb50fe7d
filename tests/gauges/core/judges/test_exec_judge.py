import gzip
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gauges.core.commands import NotAllowed
from gauges.core.config import Config, SandboxConfig
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.core.judges.contract import Runtime, Sources
from gauges.core.judges.exec import EVIDENCE_CHARACTERS, freeze, open_judge
from gauges.core.record import Record
from tests.support.exec_judges import SANDBOXES, Workspace, judge_at_once, judge_in_turn
from tests.support.needs import missing, public_data

OBEYS = "import json, os, sys, time\nexec(json.load(sys.stdin)['output'])"
OBEYS_EACH_LINE = "import json, os, sys, time\nfor line in sys.stdin: exec(json.loads(line)['output'])"
ECHOES = "import json, sys\nfor line in sys.stdin: print(json.dumps({'ok': True, 'record': json.loads(line)}))"
PASS = """print('{"ok": true}')"""
GAUGE = GaugeSpec("checked", ViaExec("python3 judge.py"))
ALLOWED = Config(exec_allow=["python3 *"])


@pytest.fixture(params=SANDBOXES)
def workspace(request, tmp_path, monkeypatch):
    return Workspace(tmp_path, monkeypatch, request.param)


def typed(source, config=ALLOWED):
    return freeze(GAUGE, Sources(Path(__file__).parent, config, metric=None, uploads={"judge.py": source.encode()}))


@pytest.mark.parametrize("streaming", [False, True])
def test_each_record_arrives_unchanged_and_gets_its_own_decision(workspace, streaming):
    workspace.write("judge.py", ECHOES)
    outputs = ["007", 107505301260286111, "a\nb\0 你好 🙂 \ud800", "x" * 1_500_000, *range(30)]
    judgments = judge_at_once(workspace.open(streaming=streaming), [Record(output=each) for each in outputs])
    assert [each.decision["record"]["output"] for each in judgments] == outputs


def test_what_is_no_decision_is_a_judge_error_that_shows_it(workspace):
    printed = ['{"reason": "x"}', '{"ok": "false"}', '{"score": "nan"}', '{"score": NaN}', "{'ok': True}"]
    printed += ['debug\n{"ok": true}', '{"ok": true}{"ok": false}', '{"score": 7}', "[1]", ""]
    judgments = workspace.judge(OBEYS, [f"print({text!r}, end='')" for text in printed], range=(0, 1))
    assert {(each.status, each.score) for each in judgments} == {(Status.JUDGE_ERROR, None)}
    assert [each.evidence["stdout"] for each in judgments] == printed


def test_a_syntax_error_is_a_judge_error_with_its_line(workspace):
    [judgment] = workspace.judge("import json\ndef (")
    assert judgment.status is Status.JUDGE_ERROR
    assert "SyntaxError" in judgment.reason
    assert 'judge.py", line 2' in judgment.evidence["stderr"]


def test_a_decision_does_not_count_after_a_failure(workspace):
    steps = [f"{PASS}; sys.exit(2)", f"{PASS}; sys.stdout.flush(); os.abort()", "while 1: print('x' * 9999)", PASS]
    exited, aborted, flooded, fine = workspace.judge(OBEYS, steps)
    assert (exited.score, aborted.score, flooded.score, fine.score) == (None, None, None, 1)
    assert "status 2" in exited.reason
    assert "signal 6" in aborted.reason
    assert "more than 4 MiB" in flooded.reason


def test_a_judge_that_closes_its_pipes_still_times_out(workspace):
    [judgment] = workspace.judge(OBEYS, ["os.closerange(0, 3); time.sleep(30)"], timeout=0.2)
    assert "timed out after 0.2 s" in judgment.reason


@pytest.mark.parametrize("fork", [True, False])
def test_unread_input_and_a_megabyte_of_stderr_do_no_harm(workspace, fork):
    [judgment] = workspace.judge(f"import sys; sys.stderr.write('e' * 2**20 + 'end'); {PASS}", ["x" * 2**21], fork=fork)
    assert judgment.ok
    assert judgment.evidence["stderr"].endswith("end")
    assert len(judgment.evidence["stderr"]) < EVIDENCE_CHARACTERS + 10


def test_a_streaming_judge_stays_up(workspace):
    count = "n = globals().get('n', 0) + 1; print(n, file=sys.stderr); print(json.dumps({'score': n}))"
    judgments = workspace.judge(OBEYS_EACH_LINE, [count] * 3, streaming=True)
    assert [(each.score, each.evidence["stderr"]) for each in judgments] == [(1, "1\n"), (2, "2\n"), (3, "3\n")]


@pytest.mark.parametrize("fault", [f"print('debug'); time.sleep(0.1); {PASS}", "1 / 0", "time.sleep(30)"])
def test_a_streaming_fault_costs_one_case(workspace, fault):
    steps = [fault, """print('{"score": 0.5}')"""]
    failed, after = workspace.judge(OBEYS_EACH_LINE, steps, streaming=True, timeout=1)
    assert (failed.status, after.score) == (Status.JUDGE_ERROR, 0.5)


def test_a_streaming_judges_extra_line_is_not_the_next_decision(workspace):
    steps = [f"{PASS}; time.sleep(0.1); {PASS}; time.sleep(5)", """print('{"ok": false}')"""]
    assert workspace.judge(OBEYS_EACH_LINE, steps, streaming=True)[1].status is Status.JUDGE_ERROR


def test_a_judge_runs_from_its_stored_copy(workspace):
    workspace.write("judges/main.py", "import rules; print(open('data/%s.json' % rules.name).read())")
    workspace.write("judges/rules.py", "name = 'decision'")
    workspace.write("data/decision.json", '{"score": 0.25}')
    judge = workspace.open(f"python3 {workspace.folder}/judges/main.py", files=("data/*.json",))
    shutil.rmtree(workspace.folder)
    assert judge_in_turn(judge)[0].score == 0.25


@pytest.mark.parametrize(
    ("command", "name", "source"),
    [
        ("sh judge.sh", "judge.sh", "cat > seen; touch made; grep -q yes seen && echo '{\"ok\": true}'"),
        ("./judge.sh", "judge.sh", "#!/bin/sh\npython3 -c 'import pytest' && echo '{\"ok\": true}'"),
        ("./judge.py", "judge.py", f"#!/usr/bin/env python3\nimport numpy; {PASS}"),
        ("python3 -m checks.main", "checks/main.py", PASS),
        (
            "node judge.js",
            "judge.js",
            "console.log(JSON.stringify({ok: JSON.parse(require('fs').readFileSync(0)).output === 'yes'}))",
        ),
    ],
    ids=["sh", "shell calls python", "shebang", "module", "node"],
)
def test_other_commands_are_judges_too(workspace, command, name, source):
    if command.startswith("node") and not shutil.which("node"):
        missing("node is not installed")
    workspace.write(name, source)
    [judgment] = judge_in_turn(workspace.open(command), ["yes"])
    assert judgment.ok, judgment


def test_the_allow_list_is_checked_when_freezing_and_when_opening():
    with pytest.raises(NotAllowed) as refusal:
        typed(PASS, Config())
    assert refusal.value.line == 'exec_allow = ["python3 judge.py"]'
    with pytest.raises(NotAllowed):
        open_judge(GAUGE, typed(PASS), Runtime(Config(), models=None))


def test_without_a_sandbox_a_judge_runs_only_after_opting_out():
    absent = "seatbelt" if sys.platform == "linux" else "landlock"

    def opened(from_page=False, **options):
        config = Config(exec_allow=["python3 *"], sandbox=SandboxConfig(use=absent, **options))
        return open_judge(GAUGE, replace(typed(PASS), from_page=from_page), Runtime(config, models=None))

    with pytest.raises(Refused, match=r"it needs (.|\n)*\[sandbox\]\nallow_unsandboxed = true"):
        opened()
    [judgment] = judge_in_turn(opened(allow_unsandboxed=True))
    assert (judgment.ok, judgment.evidence["sandbox"]) == (True, "unsandboxed")
    with pytest.raises(Refused, match="only in a sandbox"):
        opened(from_page=typed(PASS).from_page, allow_unsandboxed=True)


def test_humaneval_solutions_pass_and_empty_bodies_fail(workspace):
    [path] = (public_data() / "humaneval").glob("*.jsonl*")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        problems = [json.loads(line) for line in lines]
    workspace.write(
        "judge.py",
        """
        import contextlib, io, json, sys, typing
        record = json.load(sys.stdin)
        problem = record["reference"]
        code = f"{problem['prompt']}{record['output']}\\n{problem['test']}\\ncheck({problem['entry_point']})"
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code, {})
            print('{"ok": true}')
        except Exception:
            print('{"ok": false}')
        """,
    )
    records = [Record(reference=each, output=each["canonical_solution"]) for each in problems]
    records += [Record(reference=each, output="") for each in problems]
    assert [each.ok for each in judge_at_once(workspace.open(), records)] == [True] * 164 + [False] * 164
