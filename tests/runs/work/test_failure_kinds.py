import pytest

from gauges.core.config import ProviderConfig
from gauges.core.providers.failures import read_failure


@pytest.mark.parametrize(
    ("status", "kind"), [(429, "retryable"), (503, "retryable"), (401, "permanent"), (400, "input")]
)
def test_a_failure_is_retryable_permanent_or_the_inputs(status, kind):
    assert read_failure(status, {}, "no", ProviderConfig(base_url="http://127.0.0.1/v1")).kind == kind
