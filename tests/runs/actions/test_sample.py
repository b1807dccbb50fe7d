import hashlib

import pytest

from evalsite.client import Client
from runs.models import Evaluation, Protocol
from tests.support.commands import jsonl, quiz_cases, write_quiz
from tests.support.evaluating import evaluate, set_up
from tests.support.evaluation_pages import fetch, words, work_off
from tests.support.stand_in import stand_in


def sorted_classes(count=160):
    return [case | {"topic": f"class {n // 20}"} for n, case in enumerate(quiz_cases(count))]


@pytest.fixture
def quiz(command):
    write_quiz(command)
    command.write("quiz.jsonl", jsonl(sorted_classes()))


def cases_of(id):
    return set(Evaluation.objects.get(pk=id).slots.values_list("case__key", flat=True))


def drawn(size, seed=0, among=range(1, 161)):
    """Spelt out, since a baseline in git relies on the same draw in every release."""
    ids = sorted(
        (f"q{n}" for n in among), key=lambda id: hashlib.blake2b(f"{seed}/{id}".encode(), digest_size=8).digest()
    )
    return set(ids[:size])


def test_a_sample_spreads_over_a_sorted_file_and_is_the_same_for_every_program(command, quiz):
    def classes(id):
        return len(command.json("show", id, "--group-by", "topic")["groups"])

    first, sampled = command.evaluate("good", "--limit", 20), command.evaluate("good", "--sample", 20)
    assert classes(first) == 1 and classes(sampled) >= 6
    assert cases_of(sampled) == cases_of(command.evaluate("poor", "--sample", 20)) == drawn(20)
    assert cases_of(command.evaluate("good", "--sample", 20, "--seed", 7)) == drawn(20, 7) != drawn(20)
    assert cases_of(command.evaluate("good", "--sample", 5, "--split", "dev")) == drawn(5, among=range(1, 161, 2))
    assert len(cases_of(command.evaluate("good", "--sample", 999))) == 160


def test_a_later_version_keeps_the_sample_but_for_the_cases_that_came_or_went(command, quiz):
    gone = min(drawn(20))
    command.write("quiz.jsonl", jsonl(case for case in reversed(sorted_classes(170)) if case["id"] != gone))
    now = cases_of(command.evaluate("good", "--sample", 20))
    added = {id for id in now if int(id[1:]) > 160}
    assert len(now) == 20 and len(drawn(20) - now) <= 1 + len(added) < 6


@pytest.mark.parametrize(
    ("flags", "said"), [(["--sample", 0], "Sample must be from 1"), (["--sample", 3, "--limit", 3], "not both")]
)
def test_a_sample_that_makes_no_sense_is_refused(command, quiz, flags, said):
    assert said in command("eval", "good", "--dataset", "quiz", *flags, code=2).stderr


def test_a_rescore_a_bundle_and_the_gate_keep_the_sample(command, quiz):
    id = command.evaluate("good", "--sample", 20, "--seed", 7)
    rescored = command.json("rescore", id)
    assert rescored["protocol"]["selection"].items() >= {"sample": 20, "seed": 7}.items()
    command("export", id, "--format", "bundle", "-o", "base.bundle")
    for each in (rescored["id"], id):
        command("delete", each, "--yes")

    gate = ("eval", "good", "--dataset", "quiz", "--against", "base.bundle")
    assert "sample: 20 in the baseline" in command(*gate, code=2).stderr
    assert "seed: 7 in the baseline, 0 here" in command(*gate, "--sample", 20, code=2).stderr
    command(*gate, "--sample", 20, "--seed", 7)
    assert [(each.sample, each.is_hand_picked) for each in Evaluation.objects.all()] == [(20, False)] * 2


def test_the_form_the_api_and_the_client_take_a_sample(client, command, quiz):
    asked = {"program": "good", "dataset": "quiz", "sample": 20, "seed": 7}
    client.post("/new/evaluation/", asked)
    id = work_off().pk
    by_api = client.post("/api/v1/evaluations", asked, "application/json").json()
    assert cases_of(id) == cases_of(by_api["id"]) == drawn(20, 7)
    assert "--seed 7 --sample 20" in words(fetch(client, "/new/evaluation/", **{"from": id}))
    with stand_in(lambda _: (200, by_api)) as server:
        Client(server.url, "t").start("good", "quiz", sample=20)
    assert server.requests[0].json["sample"] == 20


def test_only_named_cases_are_hand_picked_even_where_the_protocol_does_not_say(workspace):
    set_up(workspace, cases=6)
    plain = [evaluate(), evaluate(limit=2), evaluate(limit=9), evaluate(sample=2)]
    assert not any(each.is_hand_picked for each in plain)
    assert "selection" not in plain[1].protocol.stored
    assert evaluate(case_ids=["c1", "c4", "c5"], limit=2).is_hand_picked

    older = evaluate(case_ids=["c1", "c4"])
    older.protocol = Protocol({name: part for name, part in older.protocol.stored.items() if name != "selection"})
    assert older.is_hand_picked
