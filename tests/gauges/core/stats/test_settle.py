import pytest

from gauges.core.gauge import Bar
from gauges.core.stats.sample import Sample
from gauges.core.stats.settling import settle
from tests.support.samples import sample

BAR = Bar("P", "at least", 0.9, "ok")


@pytest.mark.parametrize("rows", [[True], [False], [[False] * 50]])
def test_one_case_settles_nothing(rows):
    found = settle(sample(rows), BAR)
    assert (found.state, found.cases) == ("undetermined", 1)
    assert "more pinned case" in found.missing


@pytest.mark.parametrize(
    ("rows", "state", "missing"),
    [
        ([True] * 35, "established", ""),
        ([True] * 5 + [False] * 5, "refuted", ""),
        ([True] * 11, "undetermined", "24 more pinned cases like these would establish the bar."),
        ([True] * 35 + ["pending"], "undetermined", "Scores are missing for 1 run."),
        ([False] * 2 + ["judge_error"] * 20, "undetermined", "Scores are missing for 20 runs."),
        ([False] * 20 + ["judge_error"], "refuted", ""),
    ],
)
def test_the_whole_interval_decides_whatever_unscored_runs_would_give(rows, state, missing):
    found = settle(sample(rows), BAR)
    assert (found.state, found.missing) == (state, missing)


def test_constant_scores_and_no_scores_say_so():
    assert "do not vary" in settle(sample([0.65] * 9), Bar("mean", "at least", 0.5)).missing
    assert settle(Sample.empty(), BAR).missing == "No pinned case has a score."
