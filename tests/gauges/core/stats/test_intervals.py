"""The two distributions that a reading works out by itself, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from gauges.core.stats.intervals import critical_t, quantile_ranks


def test_the_critical_t_is_scipys():
    degrees = [*range(1, 600), 1000, 9999, 2_000_000]
    # Older releases of SciPy invert the distribution to nine digits only, so the check goes the other way.
    assert stats.t.sf([critical_t(each) for each in degrees], degrees) == pytest.approx(0.025, abs=1e-13)


@pytest.mark.parametrize("level", [0.01, 0.25, 0.5, 0.9, 0.95, 0.99, 0.999])
def test_the_ranks_around_a_quantile_cut_off_the_binomials_tails(level):
    sizes = np.array([*range(1, 500), 10_000, 123_457, 2_000_000])
    lower, upper = np.array([quantile_ranks(level, int(n)) for n in sizes]).T
    assert lower.tolist() == stats.binom.ppf(0.025, sizes, level).tolist()
    assert upper.tolist() == (stats.binom.ppf(0.975, sizes, level) + 1).tolist()


def test_the_least_and_the_greatest_have_a_rank_outside_the_cases():
    assert (quantile_ranks(0.0, 50), quantile_ranks(1.0, 50)) == ((0, 1), (50, 51))
