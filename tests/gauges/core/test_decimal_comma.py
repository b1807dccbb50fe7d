import pytest

from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.common import common_check
from gauges.core.metrics.definition import MetricDefinition, resolve_versions
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import Record


def decide(check, output):
    definition = resolve_versions("sum", {"v1": common_check(check, "output", "reference.sum")})["v1"].definition
    return Scorer(MetricDefinition.model_validate(definition)).decide(
        Record(output=output, reference={"sum": "718,33"})
    )


def test_the_check_for_numbers_names_the_option_that_reads_a_decimal_comma():
    with pytest.raises(Unscorable, match="decimal_comma = true"):
        decide("number", "718,33")


def test_a_common_check_reads_decimal_commas():
    assert [decide("number_comma", output)["score"] for output in ("718,330 €", "71.833")] == [1, 0]
