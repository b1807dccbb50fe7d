import pytest

from gauges.core.config import Config, ProgramConfig
from gauges.core.usage import Usage
from runs.programs.envelope import read_facts, to_outcome

CONFIG = Config(providers={"p": {"base_url": "http://localhost/v1", "prices": {"m": {"input": 1, "output": 4}}}})
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


def outcome(returned, **declared):
    return to_outcome(returned, ProgramConfig(python="a:b", **declared), CONFIG)


@pytest.mark.parametrize("returned", ["text", None, [1], {"usage": USAGE}, {"output": 1, "confidence": 2}])
def test_anything_but_an_envelope_is_the_output(returned):
    assert (outcome(returned).output, outcome(returned).usage) == (returned, None)


def test_an_envelope_is_opened():
    opened = outcome({"output": 1, "facts": {"Reply": "hi"}, "usage": USAGE, "model": "x", "eligible": False})
    assert (opened.output, opened.usage, opened.model, opened.eligible) == (1, Usage(10, 5), "x", False)
    assert (opened.facts, opened.spend) == ([{"name": "Reply", "key": None, "value": "hi"}], None)


@pytest.mark.parametrize(
    ("model", "declared"), [("m", {"provider": "p"}), ("p/m", {}), (None, {"model": "p/m"}), ("m", {"model": "p/m"})]
)
def test_spend_comes_from_the_declared_prices(model, declared):
    assert outcome({"output": 1, "usage": USAGE, "model": model}, **declared).spend == pytest.approx(30e-6)


@pytest.mark.parametrize("part", [{"usage": "a lot"}, {"model": 4}, {"eligible": "false"}, {"facts": 3}])
def test_a_senseless_envelope_is_an_error_that_keeps_the_output(part):
    opened = outcome({"output": 1} | part)
    assert next(iter(part)) in opened.error and opened.output == 1


@pytest.mark.parametrize("fact", ["x", {"name": "A"}, {"name": 1, "value": 1}, {"name": "A", "value": 1, "z": 1}])
def test_a_senseless_fact_is_named(fact):
    with pytest.raises(ValueError, match=r"facts\.1"):
        read_facts([{"name": "A", "key": "k", "value": None}, fact])
