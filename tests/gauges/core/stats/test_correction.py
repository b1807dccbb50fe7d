import pytest
from scipy.stats import beta

from gauges.core.stats.correction import Correction, Stratum


def test_the_mean_weighs_the_persons_rates_by_the_judges():
    found = Correction(Stratum(900, 40, 30), Stratum(100, 10, 1))
    assert found.mean == pytest.approx(0.9 * 0.75 + 0.1 * 0.1)
    assert found.interval() == Correction(Stratum(900, 40, 30), Stratum(100, 10, 1)).interval()


def test_a_judge_that_passes_everything_leaves_the_jeffreys_interval_of_the_labels():
    found = Correction(Stratum(10**6, 30, 21), Stratum(0, 0, 0))
    assert found.interval() == pytest.approx(beta.ppf([0.025, 0.975], 21.5, 9.5), abs=0.005)


def test_a_side_without_labels_may_be_anything():
    found = Correction(Stratum(800_000, 10**6, 500_000), Stratum(200_000, 0, 0))
    assert (found.mean, *found.interval()) == pytest.approx((0.5, 0.4, 0.6), abs=0.002)


def test_crashes_fail_and_runs_without_a_verdict_hold_a_bar_open():
    sure = Stratum(9000, 9000, 9000), Stratum(0, 0, 0)
    assert Correction(*sure).interval()[1] == 1
    crashed = Correction(*sure, crashed=1000)
    assert (crashed.mean, *crashed.interval()) == pytest.approx((0.9, 0.894, 0.906), abs=0.001)
    assert crashed.verdict(0.95) == "refuted"
    unknown = Correction(*sure, unknown=1000)
    assert (unknown.mean, unknown.verdict(0.85), unknown.verdict(0.95)) == (1, "established", "undetermined")
    assert unknown.more_labels(0.95, 10**6) is None


def test_the_labels_that_would_decide_a_bar():
    found = Correction(Stratum(10**6, 20, 16), Stratum(0, 0, 0))
    needed = next(n for n in range(20, 999) if beta.ppf(0.025, 0.8 * n + 0.5, 0.2 * n + 0.5) >= 0.7)
    assert found.more_labels(0.7, 1000) == pytest.approx(needed - 20, abs=3)
    assert (found.more_labels(0.7, 10), found.more_labels(0.8, 10**5), found.more_labels(0.3, 0)) == (None, None, 0)
