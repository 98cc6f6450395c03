import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fitcore.figures.thinning import MAX_DRAWN, thin


@given(st.integers(0, 2**32), st.integers(1, 30_000), st.integers(-300, 300))
def test_few_enough_points_are_kept_and_the_extremes_among_them(seed, count, power):
    x, y = np.random.default_rng(seed).standard_cauchy((2, count)) * 10.0**power
    kept = thin(x, y)
    assert min(count, MAX_DRAWN // 2) <= len(kept) <= MAX_DRAWN
    assert np.all(np.diff(kept) > 0)
    assert {x.argmin(), x.argmax(), y.argmin(), y.argmax()} <= set(kept)


def test_outliers_that_are_not_extremes_are_kept():
    x = np.linspace(0, 1, 500_000)
    y = 100 * x + np.random.default_rng(0).normal(size=len(x))
    outliers = [100_000, 250_000, 400_000]
    y[outliers] += [20, -20, -30]
    assert set(outliers) <= set(thin(x, y))


def test_a_log_axis_keeps_the_sparse_decades_and_drops_what_it_cannot_show():
    x = np.arange(-5.0, 200_000)
    kept = x[thin(x, np.ones_like(x), log_x=True)]
    assert kept.min() == 1
    assert set(range(1, 10)) <= set(kept)
