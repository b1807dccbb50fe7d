import gzip
import json
import random
from itertools import combinations, permutations

import pytest

from gauges.core.decision import Status
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import Record
from gauges.core.steps import new_step
from tests.support.metrics import define, judged
from tests.support.needs import public_data


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def run(expected, *made):
    steps = [new_step(str(at), "tool", each["name"], input=each["arguments"]) for at, each in enumerate(made, 1)]
    return Record(output="Done.", reference={"calls": expected}, stated_steps=[new_step("0", "model", "m"), *steps])


def metric(edition=2, **options):
    weights = {"tool_calls": {"weight": 1} | options}
    return {"edition": edition, "reference": "reference.calls", "weights": weights, "pass_at": 1}


def scorer(**options):
    return Scorer(MetricDefinition.model_validate(define(metric(**options))))


A, B, C = call("find", id=1), call("book", id=1), call("find", id=2)


def test_each_match_agrees_with_trying_every_way_to_pair_the_calls():
    chance, scorers = random.Random(1), {match: scorer(match=match) for match in ("subset", "ordered", "exact")}
    seen = set()
    for _ in range(400):
        expected = chance.choices([A, B, C, {"name": "find"}], k=chance.randint(0, 3))
        made = chance.choices([A, B, C], k=chance.randint(0, 4))

        def fit(chosen, expected=expected):
            return all(wanted.items() <= given.items() for wanted, given in zip(expected, chosen, strict=True))

        right = {
            "subset": any(map(fit, permutations(made, len(expected)))),
            "ordered": any(map(fit, combinations(made, len(expected)))),
            "exact": len(made) == len(expected) and fit(made),
        }
        decisions = {match: each.decide(run(expected, *made)) for match, each in scorers.items()}
        assert {match: decision["ok"] for match, decision in decisions.items()} == right, (expected, made)
        assert all(("calls" in decision) != decision["ok"] for decision in decisions.values())
        seen.add(tuple(right.values()))
    assert len(seen) == 4


def test_how_a_reference_may_be_written_and_when_arguments_are_equal():
    made = call("pay", amount=2, card={"saved": True, "tags": ["a", "b"]})
    same = {"card": {"tags": ["a", "b"], "saved": True}, "amount": 2.0}
    equal = [
        *([{"name": "pay", key: same}] for key in ("arguments", "args", "kwargs")),
        [{"name": "pay", "args": [], "kwargs": same}],
        [{"id": "1", "type": "function", "function": {"name": "pay", "arguments": json.dumps(same)}}],
        json.dumps([made]),
        made,
        ["pay"],
        [{"name": "pay"}],
        [],
        "[]",
    ]
    others = [
        {"amount": "2"},
        {"card": {"saved": 1, "tags": ["a", "b"]}},
        {"card": {"saved": True, "tags": ["b", "a"]}},
    ]
    unequal = [*([call("pay", **same | other)] for other in others), [call("pay", amount=2)], [call("pay")], [made, A]]
    for edition in (1, 2):
        decide = scorer(edition=edition).decide
        assert [expected for expected in equal if not decide(run(expected, made))["ok"]] == []
        assert [expected for expected in unequal if decide(run(expected, made))["ok"]] == []
    assert decide(run([made], {"name": "pay", "arguments": json.dumps(same)}))["ok"]
    assert [scorer(arguments=False).decide(run(expected, made))["ok"] for expected in unequal] == [True] * 5 + [False]


def test_a_malformed_reference_is_a_judge_error_that_says_why():
    for expected, why in (
        (None, "is blank; where no call is expected, write []"),
        ("book a flight", 'is "book a flight", and must be a list of calls'),
        ("[{'name': 'find'}]", "must be a list of calls"),
        ([A, {"tool": "find"}], 'number 2, without a "name"'),
        ([[A], [B]], "number 1, that is"),
        (["find(id=1)"], "not a name or an object"),
        ([{"name": "find", "params": {"id": 9}}], 'with the key "params" and no "arguments"'),
        ([{"name": "find", "args": [1], "kwargs": {"a": 1}}], 'both "args" and "kwargs"'),
        ([{"name": "find", "arguments": "{id: 1}"}], "are not JSON"),
    ):
        judgment = judged(metric(), run(expected, A))
        assert judgment.status == Status.JUDGE_ERROR
        assert "reference.calls" in judgment.reason
        assert why in judgment.reason


def test_a_failure_names_the_missing_call_and_the_nearest():
    wanted = call("book", legs=[{"day": 20}], bags=1, paid=True)
    near, far = call("book", legs=[{"day": 21}], paid=True, seat="4A", bags=1.0), call("book", legs=[])
    decision = scorer().decide(run([A, wanted], A, far, near))
    assert decision["reason"] == (
        'tool_calls: missing book {"legs": [{"day": 20}], "bags": 1, "paid": true}; the nearest is call 3, '
        'where legs.0.day is 21, not 20; seat is "4A", and should be absent'
    )
    (fault,) = decision["calls"][0]["faults"]
    assert [tuple(each.values()) for each in fault["differences"]] == [
        ("legs.0.day", "20", "21"),
        ("seat", None, '"4A"'),
    ]
    for match, expected, made, reason in (
        ("subset", [A, A], [A], 'missing find {"id": 1}, which was made less often than it is listed'),
        ("subset", [call("book", id=5), C], [A], "that tool was never called (and 1 more fault)"),
        ("subset", [call("finds", id=2)], [A], "the nearest is call 1, to find, where id is 1, not 2"),
        ("subset", [call("find", id=True)], [A], "where id is 1, not true"),
        ("subset", [A], [], "no tool was called"),
        ("ordered", [A, B], [B, A], "is out of order: it is number 2 of those expected, and was made as call 1"),
        ("exact", [A], [A, B], 'call 2, book {"id": 1}, was not expected'),
    ):
        assert scorer(match=match).decide(run(expected, *made))["reason"].endswith(reason)


def test_only_a_tool_step_with_an_error_fails_no_tool_errors():
    declared = {"gate": ["no_tool_errors"], "pass_at": 1}
    retried = new_step("1", "model", "m", error="429")
    fine, failed = new_step("2", "tool", "find", output="Error: E4"), new_step("3", "tool", "book", error="No seats")
    assert judged(declared, Record(stated_steps=[retried, fine])).ok
    judgment = judged(declared, Record(stated_steps=[retried, fine, failed]))
    assert (judgment.ok, judgment.score) == (False, 0)
    assert judgment.reason.endswith('1 of 2 calls failed, first call 2, to "book": No seats')


def test_a_run_without_steps_is_never_cleared_of_tool_errors():
    record = Record(output="Booked.", reference={"calls": [A]})
    unknown, failed = judged({"gate": ["no_tool_errors"]}, record), judged(metric(), record)
    assert unknown.status == Status.JUDGE_ERROR
    assert "it has no steps" in unknown.reason
    assert failed.ok is False
    assert "the run has no steps" in failed.reason


def test_the_calls_may_be_a_field_of_the_output():
    record = Record(output={"calls": [A], "text": "hi"}, reference={"calls": [A]})
    assert judged(metric(candidate="output.calls"), record).ok
    assert judged(metric() | {"candidate": "output.calls"}, record).ok
    assert "not a conversation" in judged(metric(candidate="output.text"), record).reason
    beside_another = metric() | {"candidate": "output", "gate": ["not_empty"]}
    assert judged(beside_another, run([A], A)).ok
    assert set(MetricDefinition.model_validate(beside_another | {"candidate": "output.text"}).paths) == {
        "output.text",
        "steps",
        "reference.calls",
    }


@pytest.mark.parametrize(("arguments", "passes"), [(True, 76), (False, 114)])
def test_tau_bench(arguments, passes):
    rows = json.loads(gzip.decompress((public_data() / "tau-bench/gpt-4o-airline.json.gz").read_bytes()))
    records = [Record(output=row["traj"], reference={"calls": row["info"]["task"]["actions"]}) for row in rows]
    assert sum(decision["ok"] for decision in map(scorer(arguments=arguments).decide, records)) == passes


def test_the_faults_are_those_of_the_calls_that_were_scored():
    unwrapping = define(metric(candidate="output") | {"unwrap": "calls"})
    record = Record(output={"calls": [C]}, reference={"calls": [A]})
    (found,) = Scorer(MetricDefinition.model_validate(unwrapping)).decide(record)["calls"]
    assert found["faults"][0]["differences"] == [{"argument": "id", "expected": "1", "made": "2"}]
