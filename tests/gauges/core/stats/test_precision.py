import pytest

from gauges.core.stats.precision import interval_text, rounded


@pytest.mark.parametrize(
    ("value", "interval", "text"),
    [
        (0.7893, (0.66, 0.92), "0.79"),
        (0.7893, (0.7868, 0.7918), "0.789"),
        (1.0, (0.741, 1.0), "1.00"),
        (0.65, None, "0.650"),
        (412.34, (380.0, 445.0), "412"),
        (17903.4, None, "17,903"),
        (0.00001234, (0.00001, 0.000015), "0.000012"),
        (0.00001234, None, "0.000012"),
        (0.9996, (0.97, 1.0), "0.9996"),
        (0.9999, None, "0.9999"),
        (-0.0004, (-0.2, 0.2), "-0.0004"),
        (-0.0, None, "0.000"),
        (3e-20, None, "3e-20"),
        (None, None, "–"),
        (58 / 80, (0.62, 0.81), "0.73"),
        (0.7250000000000001, (0.62, 0.81), "0.73"),
        (0.7249999999999996, (0.62, 0.81), "0.73"),
        (0.72499, (0.62, 0.81), "0.72"),
        (-0.125, (-0.3, 0.05), "-0.13"),
        (1234567890123456.0, None, "1,234,567,890,123,456"),
    ],
)
def test_digits_follow_the_evidence(value, interval, text):
    assert rounded(value, interval) == text


def test_an_interval_has_the_precision_of_its_value():
    assert interval_text((0.7412, 1.0)) == "0.74 to 1.00"
    assert interval_text((-0.01504, 0.07139)) == "-0.015 to 0.071"
    assert interval_text(None) == "no interval"
