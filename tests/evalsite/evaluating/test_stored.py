"""What `evaluate` stores, and what the rest of evalsite makes of it. The caller is in this process, without pipes."""

import json
import pickle
from concurrent.futures import Future
from dataclasses import asdict

import pytest

from evalsite.client import Client
from evalsite.evaluating.calls import Calls
from evalsite.evaluating.source import describe
from gauges.core.errors import Refused
from runs.actions.evaluations import work_on
from runs.actions.from_python import begin, read_order
from runs.models import Evaluation, Lease, Observation
from runs.programs import callable as callables
from runs.results.programs import find_program, program_standings
from runs.work import leases
from runs.work.queue import waiting_evaluations
from tests.support.commands import provider, write_quiz
from tests.support.model_server import ModelServer

CASES = [{"input": {"n": n}, "reference": {"double": str(2 * n)}} for n in range(1, 9)]


def double(n):
    return str(2 * n)


def sloppy(n):
    return str(2 * n + 1 // (n - 1) + (n > 5))


class Caller:
    def __init__(self, program):
        self.calls = Calls(program, None)

    def ask(self, input=None, examples=None, alone=True):
        answer = Future()
        self.calls.answer = lambda _, reply, steps: answer.set_result(callables.Answer(reply, ""))
        if examples:
            self.calls.answer(0, json.dumps(self.calls.misfit(examples)), [])
        else:
            self.calls.begin(0, input, alone=True)
        return answer


def started(program, cases=None, **options):
    named = {"program": program} if isinstance(program, str) else {"described": describe(program)}
    order = read_order(named | options | ({} if cases is None else {"cases": cases}))
    return begin(order, None if isinstance(program, str) else Caller(program))


def evaluate(program, cases=None, **options):
    try:
        work_on(evaluation := started(program, cases, **options))
    finally:
        callables._callers.clear()
    return evaluation


@pytest.fixture
def served(client, monkeypatch):
    """The Python client, on Django's test client."""

    def request(self, path, body=None, **query):
        return client.get(f"/api/v1/{path}", {key: value for key, value in query.items() if value is not None}).json()

    monkeypatch.setattr("evalsite.client.transport.Transport.request", request)
    monkeypatch.setattr("evalsite.client.rows.RUNS_PER_PAGE", 3)
    return Client(token="my-token")


def test_a_changed_function_is_comparable_and_a_served_evaluation_has_its_rows(command, served):
    poor = evaluate(sloppy, CASES, check="equals", name="double", bar=0.9)
    good = evaluate(double, CASES, check="equals")
    assert (poor.program.number, good.program.number, poor.dataset) == (1, 2, good.dataset)
    assert (good.program.uses_model, good.protocol.settings.timeout) == (False, None)
    change = command.json("compare", poor.pk, good.pk)
    assert (change["comparable"], change["gauges"]["equals"]["wins"]) == (True, 5)

    done = served.read(poor.pk)
    assert [row["output"] for row in done.rows()] == [None, "5", "6", "8", "10", "13", "15", "17"]
    assert [row["case"] for row in done.worst("equals")] == ["1", "2", "6", "7", "8"]
    with pytest.raises(AssertionError, match=r'(?s)mean at least 0.9 is missed at 0.375.*ZeroDivision.*output: +"5"'):
        done.assert_bars()
    with pytest.raises(AssertionError, match="has no bar"):
        served.read(good.pk).assert_bars()
    assert "3 of 8 passed · 1 program error" in done._repr_html_()
    assert b"my-token" not in pickle.dumps(done) and json.dumps(asdict(done))

    held = served.read(evaluate(double, CASES, check="equals", bar=0.9).pk)
    held.assert_bars()
    with pytest.raises(AssertionError, match="met, but not established"):
        held.assert_bars(established=True)


def test_a_check_keeps_its_meaning_for_each_dataset_and_judges_nothing_else(command, served):
    first = evaluate(double, CASES, check="equals", bar=0.5)
    other = [{"input": case["input"], "reference": case["reference"] | {"word": "4"}} for case in CASES]
    second = evaluate(double, other, check="equals", reference="word", dataset="words")
    standings = [standing for _, standing in program_standings(find_program("double"))]
    assert [(each.reading.mean, each.reading.bar) for each in standings] == [(1, None), (1 / 8, None)]
    assert [served.read(each.pk).gauges["equals"].mean for each in (first, second)] == [1, 1 / 8]
    again = command.json("rescore", first.pk)["gauges"]["equals"]
    assert (again["mean"], again["bar"]["text"]) == (1, "mean at least 0.5")

    write_quiz(command)
    judged = Observation.objects.filter(gauge_version__gauge__name="equals")
    assert "equals" not in command.json("eval", "good", "--dataset", "quiz")["gauges"]
    command("ingest", command.write("live.jsonl", '{"program": "double", "input": {"n": 1}, "output": "2"}\n'))
    assert judged.count() == 16
    assert served.read(evaluate("poor", "quiz", check="equals").pk).gauges["equals"].passes == 6


@pytest.mark.parametrize("check", ["equals", "number", "contains"])
def test_an_answer_under_the_references_key_is_judged_as_a_bare_one(command, served, check):
    def wrapped(n):
        return {"double": "0" if n == 8 else str(2 * n), "why": f"not {2 * n}, nor 99"}

    bare, held = (evaluate(program, CASES, check=check) for program in (double, wrapped))
    done = served.read(held.pk)
    assert (done.gauges[check].passes, done.raw["warnings"]) == (7, [])
    change = command.json("compare", bare.pk, held.pk)
    assert (change["comparable"], change["gauges"][check]["losses"]) == (True, 1)


def test_an_output_is_judged_whole_where_that_is_asked_for_or_it_lacks_the_key(served):
    whole = served.read(evaluate(lambda n: {"double": str(2 * n)}, CASES, check="equals", output="output").pk)
    other = served.read(evaluate(lambda n: {"twice": str(2 * n)}, CASES, check="equals").pk)
    assert [each.gauges["equals"].passes for each in (whole, other)] == [0, 0]
    assert "output.twice" in other.raw["warnings"][0]
    nested = [{"input": {"n": 1}, "reference": {"a": {"a": 1}}}]
    assert served.read(evaluate(lambda n: {"a": n}, nested, check="equals").pk).gauges["equals"].passes == 1


def test_only_its_caller_can_run_a_callable(command, client):
    erred = evaluate(sloppy, CASES, check="equals")
    cut = started(sloppy, CASES, check="equals")
    callables._callers.clear()
    assert waiting_evaluations() == []
    Lease.objects.filter(pk=leases.take(cut).pk).update(born=-100)
    leases.sweep()
    assert (waiting_evaluations(), Evaluation.objects.get(pk=cut.pk).status) == ([], "paused")

    for way, id in (("retry", erred.pk), ("resume", cut.pk)):
        assert f"evaluate(sloppy, {way}={id})" in command(way, id, code=2).stderr
        assert f"evaluate(sloppy, {way}={id})" in client.get(f"/evaluations/{id}/").text
    assert (
        "only the Python that has it" in command("eval", "sloppy", "--dataset", cut.dataset.dataset.name, code=2).stderr
    )
    assert "only the Python that has it" in client.get(f"/new/evaluation/?from={erred.pk}").text
    assert "def sloppy(n)" in client.get("/programs/sloppy/").text
    with pytest.raises(Refused, match="this callable differs"):
        evaluate(double, resume=cut.pk)
    assert evaluate(sloppy, resume=cut.pk).is_finished
    assert evaluate(sloppy, retry=erred.pk).program.runs.count() == 17

    command("export", erred.pk, "--format", "bundle", "--output", "erred.bundle")
    client.delete(f"/api/v1/evaluations/{erred.pk}?confirm={erred.pk}")
    with open("erred.bundle", "rb") as bundle:
        imported = client.post("/api/v1/bundles", {"file": bundle}).json()
    assert (imported["id"] > cut.pk, imported["gauges"]["equals"]["passes"]) == (True, 3)


def test_a_paid_gauge_needs_a_cap_which_pauses_and_is_raised(workspace):
    with ModelServer({"ok": True, "reason": "fine"}) as server:
        workspace.write("evalsite.toml", provider(server, price=10_000.0))
        workspace.write("a.gauges", 'gauge kind {\n  judge via prompt "Is {{ output }} kind?" model "mock/small"\n}\n')
        with pytest.raises(Refused, match="which is paid"):
            evaluate(double, CASES, gauges="kind")
        capped = evaluate(double, CASES, gauges="kind", spend_cap=0.25)
        assert (capped.status, len(server.requests)) == ("paused", 3)
        assert (evaluate(double, resume=capped.pk, spend_cap=1).status, len(server.requests)) == ("finished", 8)


def test_what_would_mislead_is_refused(workspace):
    write_quiz(workspace)
    two = [{"input": {"n": 1}, "reference": {"a": 1, "b": 2}}]
    for cases, options, message in [
        (CASES, {"name": "good"}, 'declared in evalsite.toml. To run that one, pass "good"'),
        (CASES, {"check": {"right": "contains"}}, "Gauge right is declared in quiz.gauges"),
        (CASES, {"dataset": "quiz"}, "has its cases from elsewhere"),
        (CASES, {"check": "equal"}, 'no common check "equal"'),
        (CASES, {"check": "equals", "bar": 90}, "cannot be 90"),
        (CASES, {"check": "equals", "bar": "high"}, "A bar is such as"),
        (CASES, {"check": "equals", "reference": "twice"}, "reads reference.twice"),
        (CASES, {"gauges": "right", "bar": 0.5}, "Leave out bar"),
        (two, {"check": "equals"}, "has the fields a, b"),
        ("quiz", {}, r"It takes \(n\), and got \(question\)"),
        ([], {}, "There are no cases"),
        ([{"n": 1}], {}, 'Case 1 has no "input"'),
        ([CASES[0] | {"id": 1}, CASES[1] | {"id": "1"}], {}, 'Case 2 has the id "1", as case 1'),
    ]:
        with pytest.raises(Refused, match=message):
            evaluate(double, cases, **options)
    assert not Evaluation.objects.exists()
    plain = evaluate(double, [{"input": 2, "reference": "4"}], check="equals", bar="P(ok) at least 0.5")
    assert plain.summary["equals"]["bar"]["state"] == "met"
