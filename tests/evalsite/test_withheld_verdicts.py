"""A small p without a verdict says why, beside it."""

import pytest

from gauges.core.gauge import GaugeSpec
from runs.results.pairs import compare_on
from tests.support.evaluating import edit, evaluate, set_up
from tests.support.evaluation_pages import fetch, words
from tests.support.samples import sample


@pytest.mark.parametrize(
    ("gauge", "after", "why"),
    [
        ("std.latency", [95.0 + n / 10 for n in range(20)], "may be too small to matter"),
        ("std.tokens", [101.0] * 19 + [900.0], "the interval includes no change"),
        ("std.tokens", [99.0] * 19 + ["ineligible"], "more ineligible runs"),
    ],
)
def test_each_rule_that_holds_a_verdict_back_is_named(gauge, after, why):
    found = compare_on(GaugeSpec(gauge, None), sample([100.0] * 20), sample(after))
    assert (found.verdict, found.p_value < 0.05, found.held_back) == ("undecided", True, why)


def test_a_verdict_or_a_large_p_needs_no_such_reason():
    for after in ([200.0] * 20, [99.0, 101.0] * 10):
        assert not compare_on(GaugeSpec("std.latency", None), sample([100.0] * 20), sample(after)).held_back


def test_the_page_and_the_command_explain_a_gauge_that_has_no_bar(client, command, workspace):
    program = "def run(text):\n    return {'output': text, 'usage': {'input_tokens': 100, 'output_tokens': 0}}\n"
    set_up(workspace, cases=12, program=program)
    before = evaluate().pk
    edit(workspace, "program.py", "100", "900 if text == 'w0' else 101")
    after = evaluate().pk
    why = "Undecided although p is small: the interval includes no change."
    page = words(fetch(client, "/compare/", baseline=before, candidate=after))
    assert "undecided the interval includes no change 100" in page and why in page
    assert f"std.tokens: {why}" in " ".join(command("compare", before, after).stdout.split())
