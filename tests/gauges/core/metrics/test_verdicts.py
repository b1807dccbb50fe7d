import pytest

from gauges.core.metrics.common import common_check
from gauges.core.record import Record
from tests.support.metrics import judged


def judgment_of(value):
    return judged(common_check("is_true", "facts.reward", None), Record(facts=[{"name": "reward", "value": value}]))


@pytest.mark.parametrize(
    ("ok", "values"),
    [
        (True, [True, 1, 1.0, "1", "1.00", "TRUE", " Pass ", "yes", "C"]),
        (False, [False, 0, 0.0, "0", "False", "failed", "I", "N", "P", 0.5, "0.99", 1e-7]),
    ],
)
def test_only_full_credit_passes(ok, values):
    assert [judgment_of(value).decision["ok"] for value in values] == [ok] * len(values)


def test_what_is_no_verdict_is_no_failure():
    for value in (None, "", 5, -1, "c", "nan", "not passed", [1], {"value": "C"}):
        judgment = judgment_of(value)
        assert judgment.score is None and "not a verdict" in judgment.reason
