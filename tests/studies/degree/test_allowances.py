import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import toeplitz

from fitcore import fit_polynomial, select_degree
from fitcore.statistics.autoregression import RHOS, DriftProfile, whitened
from simulations.polynomials import drift, places, troubled

ALLOWANCES = {"outliers_left_out", "copies_left_out", "replicates_pooled", "drift_allowed_for"}


def allowed(choice):
    return ALLOWANCES & {notice.code for notice in choice.notices}


@pytest.mark.parametrize(
    ("trouble", "codes"),
    [
        ("none", set()),
        ("replicates", set()),
        ("outlier", {"outliers_left_out"}),
        ("copies", {"copies_left_out"}),
        ("shared", {"replicates_pooled"}),
        ("drift", {"drift_allowed_for"}),
    ],
)
def test_the_true_degree_is_found_and_the_allowance_named(trouble, codes):
    cases = [troubled(trouble, seed) for seed in range(100)]
    choices = [select_degree(x, y) for x, y, _ in cases]
    assert sum(c.best_degree == case[2] for c, case in zip(choices, cases, strict=True)) >= 93
    assert sum(allowed(choice) == codes for choice in choices) >= (93 if codes else 98)


@pytest.mark.parametrize("count", [60, 30_000])
@pytest.mark.parametrize("slip", ["y", "x"])
def test_the_fit_the_table_and_the_notice_leave_out_the_same_row(count, slip):
    x = np.linspace(1, 5, count)
    y = np.random.default_rng(0).normal((x - 2) * (x - 3) * (x - 5), 0.1)
    x[20], y[20] = (x[20], 900) if slip == "y" else (100 * x[20], y[20])
    choice, without = select_degree(x, y), fit_polynomial(np.delete(x, 20), np.delete(y, 20), 3)
    assert choice.excluded_rows == (21,) and "Row 21 " in choice.notices[0].message
    assert choice.fit.params == pytest.approx(without.params)
    assert choice.table.rss[3] == pytest.approx(without.rss)
    assert len(choice.held_out) == count - 1
    assert not select_degree(x, y, allowances=False).excluded_rows


def test_copies_never_stand_on_both_sides_of_a_split():
    x, y, _ = troubled("none", 2)
    once, often = select_degree(x, y), select_degree(np.tile(x, 5), np.tile(y, 5))
    assert often.table.equals(once.table) and often.fit.stderr == once.fit.stderr
    x, y, _ = troubled("shared", 2)
    held = select_degree(x, y).held_out
    assert not set(x[held]) & set(x[~held])


def test_coarse_readings_that_tie_are_no_copies():
    x = np.repeat(np.arange(12.0), 300)
    choice = select_degree(x, np.round(np.random.default_rng(0).normal(0.3 * x**2, 1)))
    assert choice.best_degree == 2 and not allowed(choice)


@pytest.mark.parametrize("count", [100, 400, 4000])
def test_a_smooth_curve_or_too_low_a_degree_is_not_drift(count):
    shapes = [np.exp, np.abs, lambda x: np.sin(25 * x), lambda x: 1 / (1 + 25 * x**2), np.arcsin]
    mistaken = 0
    for seed in range(45):
        rng = np.random.default_rng(seed)
        x = places(rng, count, seed % 3)
        y = rng.normal(shapes[seed % 5](x), [0.05, 0.01, 1e-3][seed // 15])
        mistaken += "drift_allowed_for" in allowed(select_degree(x, y, 15 if seed % 2 else 2))
    assert mistaken <= 1


def test_the_one_point_that_shows_a_bend_is_no_outlier():
    x = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 200.0])
    for seed in range(20):
        y = np.random.default_rng(seed).normal(x + 0.002 * x**2, 0.2)
        assert not select_degree(x, y).excluded_rows


@pytest.mark.parametrize("method", ["holdout", "kfold", "loo", "tail", "aicc", "bic"])
@pytest.mark.parametrize("count", [4, 5, 6, 7])
@pytest.mark.parametrize("noise", [0, 0.05, 0.5])
def test_a_method_that_cannot_judge_says_so(method, count, noise):
    x = np.linspace(-2, 2, count)
    y = np.random.default_rng(count).normal(x**2, noise)
    choice = select_degree(x, y, method=method, folds=4)
    assert choice.best_degree == 2 or not choice.judged
    assert choice.best_degree in choice.columns["degree"][choice.columns["tied"]]
    assert ("Recommended" in repr(choice)) == choice.judged
    assert choice.figure().layout.shapes[0].x0 == choice.best_degree
    if (method, count) == ("aicc", 5):
        assert "cannot judge" in choice.notices[0].message


@pytest.mark.parametrize("count", [30, 1500])
def test_the_drift_profile_is_generalised_least_squares(count):
    rng, at = np.random.default_rng(0), 27
    columns = np.vstack([chebvander(places(rng, count, 1), 2).T, drift(rng, count)])
    profile = DriftProfile.of(lambda rows: columns[:, rows].copy(), count)
    covariance = toeplitz(RHOS[at] ** np.arange(count)) / (1 - RHOS[at] ** 2)
    exact = np.linalg.solve(np.linalg.cholesky(covariance), columns.T)
    ours = whitened(columns, np.roll(columns, 1, axis=1), np.arange(count) == 0, RHOS[at])
    np.testing.assert_allclose(ours.T, exact, atol=1e-9)
    for size in (1, 2, 3):
        rss = np.linalg.lstsq(exact[:, :size], exact[:, -1])[1][0]
        assert profile.rss[at, size - 1] == pytest.approx(rss)


def test_rho_allows_for_the_fitted_terms():
    basis, ours, plain = chebvander(np.linspace(-1, 1, 60), 3), [], []
    for seed in range(200):
        columns = np.vstack([basis.T, y := drift(np.random.default_rng(seed), 60, 0.8)])
        ours.append(DriftProfile.of(lambda rows, m=columns: m[:, rows].copy(), 60).rho(4))
        residuals = y - basis @ np.linalg.lstsq(basis, y)[0]
        plain.append(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    assert np.mean(ours) == pytest.approx(0.8, abs=0.03) and np.mean(plain) < 0.68


def test_replicates_that_share_their_error_give_the_intervals_of_their_means():
    rng, levels = np.random.default_rng(1), np.linspace(-1, 1, 20)
    y = rng.normal(rng.normal(levels + levels**2, 0.05), 0.01, (5, 20))
    choice = select_degree(np.tile(levels, 5), y.ravel())
    means = fit_polynomial(levels, y.mean(axis=0), 2, noise="constant")
    assert choice.pooled and choice.best_degree == 2
    for name, ends in means.estimate.intervals().items():
        assert choice.fit.estimate.intervals()[name] == pytest.approx(ends)
