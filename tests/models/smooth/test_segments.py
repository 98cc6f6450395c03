import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitcore import InputError, fit_segments
from fitcore.statistics.autoregression import coloured
from simulations.smooth import broken_line


@settings(max_examples=30)
@given(st.integers(1, 6), st.integers(0, 999))
def test_the_number_and_the_places_are_found(count, seed):
    x, y, breaks = broken_line(count, seed)
    fit = fit_segments(x, y)
    assert fit.breaks == pytest.approx(breaks, abs=0.03)
    hinges = np.column_stack([x**0, x, np.maximum(x[:, None] - breaks, 0)])
    assert fit.rss <= np.linalg.lstsq(hinges, y)[1][0] * 1.001
    assert all(a < at < b for at, (a, b) in zip(fit.breaks, fit.break_intervals(), strict=True))


def test_exact_lines_far_from_zero():
    x = 1.7e9 + np.arange(40.0)
    fit = fit_segments(x, np.interp(x - 1.7e9, [0, 11.5, 17, 39], [0, 0, 5, 5]))
    assert fit.breaks - 1.7e9 == pytest.approx([11.5, 17], abs=1e-5)
    assert fit.slopes == pytest.approx([0, 5 / 5.5, 0], abs=1e-6)


def test_a_given_number_and_a_robust_loss():
    x, y, breaks = broken_line(2, 0)
    y[:3] += 0.5
    assert fit_segments(x, y, 3).count == 3
    assert fit_segments(x, y, 2, loss="tukey").breaks == pytest.approx(breaks, abs=0.01)


@pytest.mark.parametrize("count", [0, 2.5, 99, 4])
def test_impossible_numbers_are_refused(count):
    with pytest.raises(InputError, match="segments"):
        fit_segments(np.arange(6.0), [1, 3, 2, 5, 4, 6], count)


def test_outliers_hide_no_break():
    x = np.linspace(0, 10, 100)
    y = np.random.default_rng(0).normal(np.minimum(x, 5), 0.2)
    y[[7, 31, 64, 90]] += 20
    fit = fit_segments(x, y, loss="tukey")
    assert fit.breaks == pytest.approx([5], abs=0.3)
    assert len(fit.data) == 100 and not fit.has_notice("gross_outliers")
    unaided = fit_segments(x, y)
    assert unaided.breaks == pytest.approx([5], abs=0.3)
    assert len(unaided.data) == 96 and unaided.has_notice("outliers_excluded")
    for kept in (fit_segments(x, y, 2), fit_segments(x, y, allowances=False)):
        assert len(kept.data) == 100 and kept.has_notice("gross_outliers")
    y[[7, 31, 64, 90]] -= 20
    assert not fit_segments(x, y).has_notice("gross_outliers", "outliers_excluded")


@pytest.mark.parametrize("noise", ["auto", "correlated"])
def test_drift_does_not_pass_for_breaks(noise):
    x = np.linspace(0, 10, 150)
    errors = coloured(np.random.default_rng(0).normal(0, 0.2, (5, 150)), 0.8)
    assert [fit_segments(x, np.minimum(x, 5) + e, noise=noise).count for e in errors] == [2] * 5


def test_a_zigzag_is_found_though_its_first_breaks_gain_nothing():
    x = np.linspace(0, 10, 40)
    rows = np.random.default_rng(0).normal(np.abs(x % 4 - 2), 0.1, (5, 40))
    for y in rows:
        assert fit_segments(x, y).breaks == pytest.approx([2, 4, 6, 8], abs=0.3)


@pytest.mark.parametrize(("count", "rows", "noise"), [(5, 60, 0.3), (10, 200, 0.4), (16, 200, 0.2)])
def test_a_faint_or_long_zigzag_is_not_taken_for_drift(count, rows, noise):
    x = np.linspace(0, count, rows)
    y = np.random.default_rng(0).normal(2 * np.abs(x % 2 - 1), noise)
    assert fit_segments(x, y).breaks == pytest.approx(np.arange(1, count), abs=0.3)
