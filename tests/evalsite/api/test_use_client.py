import pytest

from evalsite.client import Client, ClientError
from tests.support.services import until


@pytest.fixture
def remote(site):
    return Client(site.url, site.token)


def test_recorded_calls_become_live_runs(site, remote):
    @remote.record("halve", scenario=lambda n: f"n{n}")
    def halve(n):
        return {"output": 10 // n, "usage": {"input_tokens": 3, "output_tokens": 1}}

    assert halve(2)["output"] == 5
    with pytest.raises(ZeroDivisionError):
        halve(0)
    assert remote.flush()
    failed, done = site.api("runs?program=halve")["items"]
    assert (done["scenario"], done["input"], done["output"], failed["status"]) == ("n2", {"n": 2}, 5, "failed")
    assert until(lambda: remote.gauges("halve")["std.tokens"].mean) == 4


def test_an_optimizer_reads_bars_and_comparisons(remote):
    poor, good = (remote.evaluate(program, "quiz", timeout=60) for program in ("poor", "good"))
    assert (poor.bars["right"].state, poor.bars_hold, good.bars_established) == ("missed", False, True)
    assert remote.compare(poor.id, good.id).gauges["right"].verdict == "improvement"
    fewer = remote.evaluate("good", "quiz", limit=6, timeout=60)
    assert not remote.compare(poor.id, fewer.id).comparable
    assert remote.compare(poor.id, fewer.id, shared_cases=True).gauges["right"].pairs == 6
    best, worst = remote.rank([poor.id, good.id], "right").rows
    assert (best.program, best.gap, worst.worse_than, worst.gap > (0, 0)) == ("good", None, [good.id], True)
    ids = poor.id, good.id, fewer.id
    assert (remote.rank(ids).comparable, len(remote.rank(ids, shared_cases=True).rows)) == (False, 3)


def test_a_change_of_model_is_compared_only_when_it_is_the_subject(site, remote):
    for name, temperature in (("cold", 0), ("warm", 1)):
        site.api(
            "programs", {"name": name, "prompt": "{{ input.n }}", "model": "mock/small", "temperature": temperature}
        )
    cold, warm = (remote.evaluate(name, "quiz", limit=2, timeout=60).id for name in ("cold", "warm"))
    assert [each["field"] for each in remote.compare(cold, warm).differences] == ["model.temperature"]
    assert remote.compare(cold, warm, vary_model=True).comparable


def test_a_refusal_keeps_its_status_and_field(remote):
    with pytest.raises(ClientError, match="no dataset nothing") as caught:
        remote.start("good", "nothing")
    assert (caught.value.status, caught.value.field) == (404, "dataset")
