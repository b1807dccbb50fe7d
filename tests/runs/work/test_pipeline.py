import asyncio

import pytest

from runs.programs.contract import Outcome
from runs.work.accounts import Budget, Meter
from runs.work.jobs import Job
from runs.work.pipeline import Pipeline
from runs.work.runner import Work


class Program:
    """Each call costs a dollar, and ends when the test lets it."""

    def __init__(self):
        self.calls = 0
        self.may_end = asyncio.Semaphore(0)

    async def run(self, record):
        self.calls += 1
        await self.may_end.acquire()
        return Outcome(output="A", spend=1.0)


@pytest.fixture
def pipeline():
    pipeline = Pipeline()
    yield pipeline
    pipeline.close([])


def settle(pipeline):
    async def let_others_run():
        for _ in range(20):
            await asyncio.sleep(0)

    pipeline.finish(let_others_run)


def submit(pipeline, count):
    program = Program()
    work = Work([], program, Meter("Program p", "mock", costly=True))
    pipeline.submit([(Job(slot, 1, slot, None, False, None), work) for slot in range(1, count + 1)])
    settle(pipeline)
    return program


def end_calls(pipeline, program, count):
    async def end():
        for _ in range(count):
            program.may_end.release()

    pipeline.finish(end)
    settle(pipeline)


def test_calls_above_a_shrunk_share_are_reported_until_they_end(pipeline):
    program = submit(pipeline, 10)
    assert program.calls == 0
    pipeline.set_shares({"mock": 4})
    pipeline.set_shares({"mock": 1})
    before = pipeline.report()
    end_calls(pipeline, program, 2)
    assert (before.in_flight, pipeline.report().in_flight, program.calls) == ({"mock": 4}, {"mock": 2}, 4)


def test_a_call_keeps_its_place_until_its_spend_is_in_the_budget(pipeline):
    pipeline.set_budget(Budget(cap=2, spent=0))
    pipeline.set_shares({"mock": 2})
    program = submit(pipeline, 10)
    end_calls(pipeline, program, 2)
    results, release = pipeline.collect()
    assert (len(results.ran), program.calls, pipeline.report().ended) == (2, 2, 0)
    pipeline.set_budget(Budget(cap=2, spent=2))
    release()
    settle(pipeline)
    assert program.calls == 2
    assert "spend cap of $2" in pipeline.report().halt


def test_abort_keeps_the_runs_that_wait_to_be_stored(pipeline):
    pipeline.set_budget(Budget(cap=100, spent=0))
    pipeline.set_shares({"mock": 4})
    end_calls(pipeline, submit(pipeline, 10), 3)
    pipeline.abort()
    assert pipeline.report()[:4] == (10, None, None, {"mock": 0})
    assert len(pipeline.collect()[0].ran) == 3


def test_a_halt_from_the_drain_lets_calls_end_and_starts_no_more(pipeline):
    pipeline.set_shares({"mock": 2})
    program = submit(pipeline, 4)
    pipeline.halt("A judge cannot start.")
    end_calls(pipeline, program, 2)
    assert (pipeline.report().ended, pipeline.report().halt) == (4, "A judge cannot start.")
    assert len(pipeline.collect()[0].done) == program.calls == 2
