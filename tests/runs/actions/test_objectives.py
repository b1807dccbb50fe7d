"""What an optimizer maximises, judged in the test's own process."""

import asyncio

import pytest

from gauges.core.errors import Refused
from gauges.core.metrics.check import Unscorable
from gauges.core.record import Record
from runs.actions.objectives import Objective
from tests.support.evaluating import CORRECT, TONE, provider, set_up
from tests.support.model_server import refusing_url

# Its decision is the output's field of the gauge's name.
ECHO = "import json, sys\nprint(json.dumps(json.load(sys.stdin)['output'][sys.argv[1]]))\n"
HALF = """import json, sys
print(json.dumps({"score": sum(json.load(sys.stdin)["inputs"].values()) / 2, "reason": "halved"}))
"""
CASE = Record("c0", input={"text": "w0"}, reference={"answer": "W0"}, meta={})


def echo(name, clauses=""):
    return f'gauge {name} {{\n judge via exec "python3 echo.py {name}"\n {clauses}\n}}\n'


def derived(name, inputs):
    return f'gauge {name} {{\n judge via exec "python3 half.py"\n inputs {inputs}\n}}\n'


def declare(workspace, gauges, toml=""):
    set_up(workspace, gauges=CORRECT + gauges, toml=toml)
    workspace.write("echo.py", ECHO)
    workspace.write("half.py", HALF)


def ask(objective, method, *calls):
    """Each call's answer, or the text of its Unscorable."""

    async def one(call):
        try:
            return await getattr(objective, method)(*call)
        except Unscorable as fault:
            return str(fault)

    async def every():
        try:
            return [await one(call) for call in calls]
        finally:
            await objective.close()

    return asyncio.run(every())


def scores(key, outputs, guards=()):
    found = ask(Objective(key, guards), "score", *((CASE, output) for output in outputs))
    return [getattr(each, "score", each) for each in found]


def test_a_score_has_0_for_the_worst_whichever_way_its_gauge_points(workspace):
    gauges = {
        "stars": ("range 1 to 5", [{"score": 1}, {"score": 4}], [0, 0.75]),
        "slips": ("range 0 to 10\n lower is better", [{"score": 0}, {"score": 8}], [1, 0.2]),
        "toxic": ("expect P(toxic) at most 0.1", [{"toxic": True}, {"toxic": False}], [0, 1]),
        "plain": (
            "",
            [{"score": 7}, {"score": -1}, {"skip": True, "reason": "Not mine."}],
            [
                7,
                "plain gave -1, which is worse than a failure's score. Declare its range.",
                "plain skips it: Not mine.",
            ],
        ),
    }
    declare(workspace, "".join(echo(name, clauses) for name, (clauses, *_) in gauges.items()))
    for name, (_, decisions, expected) in gauges.items():
        assert scores(name, [{name: decision} for decision in decisions]) == expected


def test_a_guard_passes_by_ok_or_its_bar_or_its_best_score(workspace):
    guards = {
        "said": ("", [{"ok": True, "score": 0.2}, {"skip": True}, {"score": 1}], [{"ok": False}, {"score": 0}]),
        "barred": ("expect mean at most 3", [{"score": 3}], [{"score": 3.5}]),
        "ranged": ("range 1 to 5", [{"score": 5}], [{"score": 4}]),
        "toxic": ("expect P(toxic) at most 0.1", [{"toxic": False}], [{"toxic": True}]),
        "leaks": ("lower is better", [{"ok": False}, {"ok": True, "score": 0}], [{"ok": True}]),
    }
    declare(workspace, echo("main") + "".join(echo(name, clauses) for name, (clauses, *_) in guards.items()))
    main = {"main": {"score": 0.5}}
    for name, (_, passing, failing) in guards.items():
        outputs = [main | {name: decision} for decision in passing + failing]
        assert scores("main", outputs, [name]) == [0.5] * len(passing) + [0] * len(failing), name

    outputs = [main | {"said": {"score": 0.7}}, main, {"said": {"ok": False}}]
    unsaid, erred, settled = scores("main", outputs, ["said"])
    assert "nothing says whether 0.7 passes" in unsaid and erred.startswith("said erred:") and settled == 0


def test_the_feedback_has_the_reasons_of_guards_and_inputs(workspace):
    declare(workspace, echo("part") + echo("safe") + derived("whole", "part, std.tokens"))
    output = {"part": {"score": 0.5, "reason": "Too long."}, "safe": {"ok": True}}
    usage = {"input_tokens": 1, "output_tokens": 0}
    unsafe = output | {"safe": {"ok": False, "reason": "It swears."}}
    calls = [(CASE, {"output": each, "usage": usage}) for each in (output, unsafe)]
    passed, failed = ask(Objective("whole", ["safe"]), "score", *calls)
    assert (passed.score, passed.feedback) == (0.75, "It scores 0.75 on whole. halved\nOn its input part: Too long.")
    assert failed.feedback.startswith("It failed safe, so it scores 0. It swears.\nOn whole: halved")


def test_what_cannot_judge_a_prediction_for_free_is_refused_also_as_a_guard(workspace):
    causes = {
        "tone": "is paid",
        "of_tone": "is paid",
        "timed": "needs std.latency",
        "std.tokens": "does not look at the output",
        "marked": "does not look at the output",
        "read": "from people",
        "nothing": "There is no gauge",
    }
    more = 'gauge marked {\n judge via labels "labels.csv"\n}\ngauge read {\n judge via review\n}\n'
    more += derived("of_tone", "tone") + derived("timed", "std.latency") + echo("slips", "lower is better")
    workspace.write("labels.csv", "id,ok\nc0,true\n")
    with refusing_url() as url:
        declare(workspace, TONE + more, provider(url))
        for name, cause in causes.items():
            with pytest.raises(Refused, match=cause):
                Objective("correct", [name])
        with pytest.raises(Refused, match="Declare its range"):
            Objective("slips", [])


def test_a_check_blames_the_case_and_never_the_missing_prediction(workspace):
    metric = """[metrics.sum.v1]
candidate = "output.total"
reference = "reference.answer"
weights = { numeric_match = 0.5, no_tool_errors = 0.5 }
"""
    declare(workspace, 'gauge same {\n judge via exec "python3 same.py"\n}\n' + echo("shaped"), metric)
    workspace.write(
        "same.py",
        "import json, sys\nr = json.load(sys.stdin)\n"
        "print(json.dumps({'ok': r['output'].strip() == r['reference']['answer']}))",
    )
    cases = [Record(input={"text": "w"}, reference=one) for one in ({"answer": "4"}, {"answer": "x"}, {"other": "4"})]
    calls = [(case, []) for case in cases]
    fine, wordy, lacking = ask(Objective("sum@v1", []), "check", *calls)
    assert (fine, wordy) == (None, "reference.answer has no number") and "reference.answer names nothing" in lacking
    assert [bool(fault) for fault in ask(Objective("same", []), "check", *calls)] == [False, False, True]
    unshaped, shaped = ask(Objective("shaped", []), "check", (CASE, []), (CASE, [{"shaped": {"ok": True}}]))
    assert unshaped.startswith("shaped erred") and shaped is None
