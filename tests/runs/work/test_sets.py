"""The members of a set work and stop as one, as a model's server sees it."""

import signal
import subprocess

import pytest

from gauges.core.errors import Refused
from runs.actions.evaluations import cancel, resume, set_archived
from runs.actions.plans import EvaluationRequest
from runs.actions.sets import SetRequest, start_set
from runs.models import Evaluation, Slot
from runs.work import drain, jobs, queue, tasks
from runs.work.foreground import attend
from tests.support.evaluating import TONE, VERDICT, in_threads, reading, set_up
from tests.support.model_server import Answer, ModelServer
from tests.support.services import until
from tests.support.sets import BOTH, calls, reply, set_up_prompts, variant_of, widest_gap

MODELS = ["mock/small", "mock/large"]


def start(programs="ab", models=MODELS, attended=True, **options):
    return start_set(SetRequest(EvaluationRequest("", "cases", **options), list(programs), models), attended=attended)


def stored(field):
    return list(Evaluation.objects.order_by("id").values_list(field, flat=True))


@pytest.mark.parametrize("workers", [1, 3])
def test_workers_take_the_variants_in_turn_and_call_each_case_once(workspace, workers):
    with ModelServer(lambda request: reply(request, 0.01)) as server:
        set_up_prompts(workspace, server, cases=20, concurrency=3)
        members = start(attended=False)
        in_threads(*[tasks.work_on_evaluations] * workers)

    assert stored("status") == ["finished"] * 4
    assert [reading(each).mean for each in members] == [0, 1, 0, 1]
    assert list(calls(server.requests).values()) == [1] * 80
    assert widest_gap(server.requests) <= 4
    assert server.peak <= 3


def test_quick_variants_wait_for_a_slow_one_on_another_provider(workspace):
    with ModelServer(reply) as quick, ModelServer(lambda request: reply(request, 0.1)) as slow:
        other = f'[providers.slow]\nbase_url = "{slow.url}"\nconcurrency = 1\n[programs.z]\nmodel = "slow/large"\n'
        set_up_prompts(workspace, quick, "abcde", cases=60, more=other + 'prompt = "z {{ input.text }}"\n')
        first = start("abcdez", [])[0]
        attend(first, lambda each: len(slow.requests) >= 8 and cancel(each))

    assert stored("status") == ["cancelled"] * 6
    # The slow one does 5 calls in half a second.
    assert widest_gap(sorted(quick.requests + slow.requests, key=lambda request: request.at)) <= 6


def test_one_cap_holds_programs_and_judges_of_all_and_any_member_resumes_them(workspace):
    with ModelServer(lambda request: VERDICT if "fine?" in request.text else reply(request)) as server:
        set_up_prompts(workspace, server, cases=5, gauges=TONE)
        members = start(gauges=["tone"], spend_cap=0.245)
        attend(members[0])
        assert stored("status") == ["paused"] * 4
        assert 25 <= len(server.requests) <= 26, "the cap, and at most the 2 calls in flight"
        assert widest_gap([each for each in server.requests if "fine?" not in each.text]) <= 2
        with pytest.raises(Refused, match=r"The set of evaluation \d+ has spent \$0\.2\d* of its cap"):
            resume(members[2], attended=True)

        resume(members[2], spend_cap=1, attended=True)
        attend(members[2])

    assert (stored("status"), stored("spend_cap"), len(server.requests)) == (["finished"] * 4, [1] * 4, 40)
    assert stored("program_spend") + stored("judge_spend") == pytest.approx([0.05] * 8)


def test_an_outage_of_one_model_pauses_all_and_scores_nothing_and_they_can_go_on_without_it(workspace):
    def failing(request):
        is_out = request.body["model"] == "large" and request.number > 8
        return Answer("overloaded", status=500) if is_out else reply(request)

    with ModelServer(failing) as server:
        set_up_prompts(workspace, server, "a", cases=40)
        small, large = start("a")
        attend(small)
        assert stored("status") == ["paused"] * 2
        assert small.reason.startswith("Program a on mock/large could not go on. ")
        assert "overloaded" in small.reason
        assert small.done < 40
        assert (reading(large).mean, reading(large).program_errors) == (1, 0)

        set_archived(large, True)
        resume(small, attended=True)
        attend(small)
        assert stored("status") == ["finished", "paused"]

        server.reply = reply
        resume(large, attended=True)
        assert attend(large).is_finished
        assert (reading(large).n, reading(large).mean) == (40, 1)


def test_all_finish_a_repeat_of_the_same_cases_before_the_next_begins(workspace):
    with ModelServer(reply) as server:
        set_up_prompts(workspace, server, "a", cases=4, concurrency=1)
        members = start(["a", "upper"], repeats=2, sample=3)
        attend(members[0])

    orders = [list(each.slots.order_by("id").values_list("repeat", "case")) for each in members]
    assert orders[0] == orders[1] == orders[2]
    assert [reading(each).passes for each in members] == [0, 6, 6]
    assert [list(calls(half).values()) for half in (server.requests[:6], server.requests[6:])] == [[1] * 6] * 2


def test_a_member_that_has_no_more_to_do_does_not_set_the_pace(workspace, monkeypatch):
    set_up(workspace, cases=300, toml='[programs.old]\nrecorded = "reference.answer"\n')
    ahead, behind = start(["upper", "old"], [], concurrency=1)
    ahead.slots.update(done=True)
    Evaluation.objects.filter(pk=ahead.pk).update(done=300)
    claimed, claim = [], jobs.claim
    monkeypatch.setattr(drain, "LOOKAHEAD", 60)
    monkeypatch.setattr(jobs, "claim", lambda held, count, **more: claimed.append(count) or claim(held, count, **more))

    assert attend(behind).is_finished
    assert max(claimed) > 64


def test_a_fault_while_storing_the_last_member_starts_none(workspace, monkeypatch):
    def refuse_the_last(evaluation):
        if evaluation.program.program.name == "b" and evaluation.program.variant_model:
            raise Refused("No.")

    monkeypatch.setattr(queue, "require_sole_caller", refuse_the_last)
    with ModelServer(reply) as server:
        set_up_prompts(workspace, server)
        with pytest.raises(Refused, match=r"No\."):
            start()

    assert (Evaluation.with_partial.count(), Slot.objects.count()) == (0, 0)


def test_neither_an_interrupt_nor_a_kill_loses_a_run(cli):
    def stop_at(count, sent, *arguments):
        process = cli.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        until(lambda: len(server.requests) >= count)
        process.send_signal(sent)
        process.communicate()

    # The 9th and the 18th are never answered, so that each signal meets a call in flight and all before it stored.
    with ModelServer(lambda request: reply(request, 60 * (request.number in (9, 18)))) as server:
        set_up_prompts(cli, server, concurrency=1)
        stop_at(9, signal.SIGINT, "eval", "a", "b", "--dataset", "cases", *BOTH, "--spend-cap", 1)
        assert cli.query("SELECT status FROM runs_evaluation") == [("paused",)] * 4
        stop_at(18, signal.SIGKILL, "resume", 2)
        ranking = cli.json("resume", 3)

    assert {row["evaluation"]: row["mean"] for row in ranking["rows"]} == {1: 0, 2: 1, 3: 0, 4: 1}
    assert (len(server.requests), cli.query("SELECT count(*) FROM runs_run")) == (26, [(24,)])
    assert len(set(map(variant_of, server.requests[:4]))) == 4
