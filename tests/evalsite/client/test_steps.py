import asyncio

import pytest
from django.db import connection
from django.test import Client as Browser

from evalsite.access import token
from evalsite.client import Client
from tests.support.stand_in import stand_in


@pytest.fixture
def server():
    with stand_in(lambda _: (201, {})) as running:
        yield running


@pytest.fixture
def client(server):
    return Client(server.url, "secret")


def sent(client, server):
    assert client.flush()
    return [run for request in server.requests for run in request.json]


def tree(run):
    names = {step["id"]: step["name"] for step in run["steps"]}
    return [(names.get(step["parent"]), step["name"], step["error"]) for step in run["steps"]]


def test_steps_nest_and_one_that_raises_has_failed(client, server):
    @client.step(kind="tool")
    def book(seat):
        raise LookupError(f"{seat} is taken")

    @client.record(program="agent")
    def agent(seat):
        with client.step("plan", kind="model", input=(asked := [seat]), model="m") as step:
            asked.append("later")
            step.output, step.usage = "book it", {"prompt_tokens": 3}
        with client.step("act"):
            book(seat)

    with pytest.raises(LookupError):
        agent("1A")
    (run,) = sent(client, server)
    plan, _, booking = run["steps"]
    failure = "LookupError: 1A is taken"
    assert tree(run) == [(None, "plan", None), (None, "act", failure), ("act", "book", failure)]
    assert (plan["input"], plan["output"], plan["model"], plan["usage"]) == (
        ["1A"],
        "book it",
        "m",
        {"prompt_tokens": 3},
    )
    assert (run["status"], booking["kind"], booking["input"]) == ("failed", "tool", {"seat": "1A"})


def test_concurrent_calls_and_tasks_keep_their_own_steps(client, server):
    @client.step
    async def search(query):
        await asyncio.sleep(0)
        async with client.step(f"rank {query}"):
            await asyncio.to_thread(client.step(f"read {query}")(lambda: None))
        client.current_step.model = query
        return query.upper()

    @client.record(program="agent")
    async def agent(text):
        return await asyncio.gather(*map(search, text))

    async def both():
        return await asyncio.gather(agent("ab"), agent("cd"))

    assert asyncio.run(both()) == [["A", "B"], ["C", "D"]]
    runs = sent(client, server)
    assert sorted(run["input"]["text"] for run in runs) == ["ab", "cd"]
    for run in runs:
        steps = {step["id"]: step for step in run["steps"]}
        reads = {step["name"]: steps[step["parent"]] for step in steps.values() if step["name"].startswith("read")}
        assert len(steps) == 6
        for query in run["input"]["text"]:
            rank = reads[f"read {query}"]
            top = steps[rank["parent"]]
            assert (rank["name"], top["output"], top["model"]) == (f"rank {query}", query.upper(), query)


def test_a_recorded_function_within_another_gives_its_steps_to_both(client, server):
    inner = client.record(program="inner")(client.step("look")(lambda: 1))
    client.record(program="outer")(client.step("ask")(lambda: inner()))()
    assert [tree(run) for run in sent(client, server)] == [
        [(None, "look", None)],
        [(None, "ask", None), ("ask", "look", None)],
    ]


def test_a_step_outside_a_run_does_nothing_and_an_output_may_have_steps_of_its_own(client, server):
    assert client.step(lambda: 7)() == 7
    client.record(program="plain")(lambda: {"output": 1, "steps": ["a"]})()
    client.record(program="stated")(lambda: {"output": 1, "evalsite.steps": [{"name": "a"}]})()
    plain, stated = sent(client, server)
    assert plain["output"] == {"output": 1, "steps": ["a"]} and "steps" not in plain
    assert (stated["output"], stated["steps"]) == (1, [{"name": "a"}])


def test_a_run_of_too_many_steps_says_how_many_it_lacks(client, server):
    step = client.step(lambda: None)
    client.record(program="long")(lambda: [step() for _ in range(10_002)] and None)()
    (run,) = sent(client, server)
    assert len(run["steps"]) == 10_000 and run["steps"][-1]["error"].startswith("3 steps were not recorded")


def test_the_server_takes_the_steps_and_the_client_reads_them_back(workspace, caplog):
    def pass_on(request):
        headers = {"Authorization": request.headers["Authorization"]}
        answer = Browser().generic(request.method, request.path, request.body, "application/json", headers=headers)
        connection.close()
        return answer.status_code, answer.content

    def agent(usage):
        with client.step("plan", kind="model", model="m") as step:
            step.usage = usage
        return client.step("book", kind="tool")(lambda seat: "Booked")("1A")

    with stand_in(pass_on) as server:
        client = Client(server.url, token())
        for usage in ({"prompt_tokens": 10, "completion_tokens": 5}, "many"):
            client.record(program="agent")(agent)(usage)
        assert client.flush()
        refused, whole = map(client.read_run, client.run_ids("agent"))
        assert client.run_ids(tool="book") == [whole.id]

    assert [(step.kind, step.input, step.output) for step in whole.steps][1] == ("tool", {"seat": "1A"}, "Booked")
    assert (whole.model, whole.usage["input_tokens"], whole.usage["output_tokens"]) == ("m", 10, 5)
    assert (refused.output, refused.steps) == ("Booked", []) and "without its steps" in caplog.text
