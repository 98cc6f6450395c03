"""A curve gets one verdict: in the table, from `batch.fit`, and fitted by itself."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares
from scipy.stats import t

from fitcore import InputError, bootstrap_intervals, fit_formula, fit_many, profile_intervals
from fitcore.axis import Axis
from fitcore.dataset import make_dataset
from fitcore.statistics.findings import Finding

X = np.linspace(0, 10, 50)
DECAY = "a*exp(-x/tau) + c"


def decays(rng, count=14, tau=2.0, x=X):
    return rng.uniform(2, 5, (count, 1)) * np.exp(-x / tau) + rng.uniform(0, 1, (count, 1))


def rippled(rng, count=14):
    ripples = rng.uniform(0, 0.09, (count, 1)) * np.sin(3 * X)
    return DECAY, X, rng.normal(decays(rng, count) + ripples, 0.05), {}


def spiked(rng, count=14):
    rows = rng.normal(decays(rng, count), 0.03)
    rows[np.arange(count), rng.integers(0, 4, count)] += rng.uniform(0, 2, count)
    return DECAY, X, rows, {}


def totals(rng, count=14):
    return "a*x + b", X, np.cumsum(rng.uniform(0, 1, (count, len(X))), axis=1), {}


def misjudged_bars(rng, count=14):
    rows = rng.normal(decays(rng, count), rng.uniform(0.02, 0.1, (count, 1)))
    return DECAY, X, rows, {"sigma": 0.05 + 0 * X}


def replicates(rng, count=14):
    x = np.repeat(np.linspace(0, 10, 10), 4)
    offsets = np.repeat(rng.normal(0, 0.05, (count, 10)), 4, axis=1)
    return DECAY, x, rng.normal(decays(rng, count, x=x) + offsets, 0.04), {"weights": 1 + x}


def bounded(rng, count=14):
    return DECAY, X, rng.normal(decays(rng, count), 0.05), {"bounds": {"c": (0.5, None)}}


def poles(rng, count=14):
    rows = 1 / (X - rng.choice([3.17, 6.22, 11, 12], (count, 1)))
    return "a/(x - m)", X, rng.normal(rows, 0.01), {}


def hidden_poles(rng, count=14):
    rows = 1 / ((X - 5) ** 2 + rng.choice([-0.002, 0.3], (count, 1)))
    return "a/((x - m)^2 + g)", X, rng.normal(rows, 0.01), {}


def nearly_straight(rng, count=14):
    return DECAY, X, rng.normal(decays(rng, count, tau=40.0), 0.02), {}


def cancelling_digits(rng, count=14):
    rows = rng.normal(rng.uniform(1, 2, (count, 1)) * X, 0.001)
    return "a*(exp(k*x) - 1)/k", X, rows, {"fixed": {"k": 1e-14}}


def two_variables(rng, count=14):
    u, v = rng.uniform(0, 3, (2, 40))
    rows = rng.uniform(1, 2, (count, 1)) * u + v + rng.uniform(0, 0.2, (count, 1)) * np.sin(4 * v)
    return "a*u + b*v + c", {"u": u, "v": v}, rng.normal(rows, 0.05), {}


def misled(rng, count=14):
    rows = rng.normal(3 * np.exp(-((X - rng.uniform(1, 9, (count, 1))) ** 2) / 0.8), 0.08)
    return "a*exp(-(x - m)^2/s^2) + c", X, rows, {"start": {"a": 3, "m": 5, "s": 1, "c": 0}}


CASES = {
    misled: Finding.BETTER_MINIMUM,
    rippled: Finding.RESIDUAL_STRUCTURE,
    spiked: Finding.INFLUENTIAL_ROW,
    totals: Finding.RUNNING_TOTAL,
    misjudged_bars: Finding.CHI_SQUARE_UNLIKELY,
    replicates: Finding.RESIDUAL_STRUCTURE,
    bounded: Finding.AT_BOUND,
    poles: Finding.POLE_IN_RANGE,
    hidden_poles: Finding.POLE_IN_RANGE,
    nearly_straight: Finding.BARELY_DETERMINED,
    cancelling_digits: Finding.DIGITS_LOST,
    two_variables: Finding.RESIDUAL_STRUCTURE,
}


def disordered(rng, x, rows, options):
    """The same curves with their points shuffled, and a few missing."""
    order = rng.permutation(rows.shape[1])
    rows = np.where(rng.random(rows.shape) < 0.03, np.nan, rows)[:, order]
    x = {name: v[order] for name, v in x.items()} if isinstance(x, dict) else x[order]
    return x, rows, {k: v[order] if isinstance(v, np.ndarray) else v for k, v in options.items()}


def assert_row_is(batch, index, fit):
    row = batch.table.iloc[index]
    assert row.note == " ".join(n.message for n in fit.notices if n.level == "warning")
    assert row.converged != fit.failed
    if row.converged:
        errors = np.array([*fit.stderr.values()])
        for (name, value), error in zip(fit.params.items(), errors, strict=True):
            assert row[name] == pytest.approx(value, abs=1e-3 * np.nan_to_num(error) + 1e-12)
            ours = row[f"{name}_stderr"], batch.interval_stderr[name][index]
            wanted = error, fit.estimate.interval_stderr[name]
            assert ours == pytest.approx(wanted, rel=2e-3, nan_ok=True)
        assert (row.rss, row.r_squared) == pytest.approx((fit.rss, fit.r_squared))
        scale = np.outer(errors, errors)
        np.testing.assert_allclose(
            batch.covariance[index] / scale, fit.estimate.covariance / scale, atol=4e-3
        )


@pytest.mark.parametrize("tidy", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_a_row_says_what_its_single_fit_says(case, tidy):
    rng = np.random.default_rng(1)
    formula, x, rows, options = case(rng)
    if not tidy:
        x, rows, options = disordered(rng, x, rows, options)
    batch = fit_many(formula, x, rows, **options)
    singles = [fit_formula(formula, x, y, **options) for y in rows]
    assert any(fit.has_notice(CASES[case]) for fit in singles)
    for index, fit in enumerate(singles):
        assert_row_is(batch, index, fit)
        if not fit.failed:
            assert_row_is(batch, index, batch.fit(index))


@pytest.mark.parametrize("loss", [None, "huber"])
@pytest.mark.parametrize(
    ("case", "shared"),
    [
        (rippled, "tau"),
        (spiked, "tau"),
        (totals, "a"),
        (misjudged_bars, "tau"),
        (bounded, "tau"),
        (poles, "a"),
        (two_variables, "b"),
    ],
)
def test_a_row_of_a_joint_fit_says_what_its_fit_says(case, shared, loss):
    rng = np.random.default_rng(2)
    formula, *given = case(rng)
    x, rows, options = disordered(rng, *given)
    batch = fit_many(formula, x, rows, shared=[shared], loss=loss, **options)
    assert loss or any(batch.notes)
    for index in range(len(rows)):
        assert_row_is(batch, index, batch.fit(index))


def test_datasets_keep_their_names_rows_and_kinds_of_error():
    rng = np.random.default_rng(3)
    rows = rng.normal(np.outer(np.ones(4), 3 * X), 0.05)
    rows[1, 0] -= 20
    curves = {
        "named": make_dataset(X, rows[0], y_axis=Axis("cumulative")),
        "numbered": make_dataset(X, rows[1], rows=np.arange(101, 151)),
        "bars": make_dataset(X, rows[2], sigma=0.01),
        "weights": make_dataset(X[:30], rows[3, :30], weights=1 + X[:30]),
    }
    batch = fit_many("a*x + b", curves)
    for note, words in zip(batch.notes, ["cumulative", "Row 101", "error bars"], strict=False):
        assert words in note
    for index, data in enumerate(curves.values()):
        assert_row_is(batch, index, fit_formula("a*x + b", data))
    with pytest.raises(InputError, match="already hold"):
        fit_many("a*x + b", curves, sigma=0.1)


@pytest.mark.parametrize(
    "options", [{"loss": "tukey"}, {"x_sigma": 0.05}, {"x_sigma": 0.05, "sigma": 0.03}]
)
def test_robust_losses_and_errors_in_x_act_as_in_a_single_fit(options):
    formula, x, rows, _ = spiked(np.random.default_rng(4), 3)
    batch = fit_many(formula, x, rows, **options)
    for index, y in enumerate(rows):
        assert_row_is(batch, index, fit_formula(formula, x, y, **options))
        assert_row_is(batch, index, batch.fit(index))


def test_errors_in_x_come_with_datasets_and_cannot_be_shared():
    formula, x, rows, _ = rippled(np.random.default_rng(4), 1)
    plain = make_dataset(x, rows[0], sigma=0.05)
    curves = {"plain": plain, "blurred": replace(plain, x_sigma=0.1 + 0 * x)}
    batch = fit_many(formula, curves)
    for index, data in enumerate(curves.values()):
        assert_row_is(batch, index, fit_formula(formula, data))
    with pytest.raises(InputError, match="errors in x"):
        fit_many(formula, curves, shared=["tau"])


def test_each_of_several_variables_may_have_a_row_for_each_curve():
    rng = np.random.default_rng(5)
    u, v = rng.uniform(0, 3, (3, 30)), rng.uniform(0, 3, 30)
    rows, formula = rng.normal(2 * u * np.exp(-v / 2), 0.02), "a*u*exp(-v/tau)"
    batch = fit_many(formula, {"u": u, "v": v}, rows)
    for index, y in enumerate(rows):
        assert_row_is(batch, index, fit_formula(formula, {"u": u[index], "v": v}, y))
    joint = fit_many(formula, {"u": u, "v": v}, rows, shared=["tau"])
    assert joint.params["tau"] == pytest.approx([2, 2, 2], abs=0.03)
    with pytest.raises(InputError, match="u has 2 rows"):
        fit_many(formula, {"u": u[:2], "v": v}, rows)


def three_decays(_, *flat):
    a, c = np.reshape(flat[1:], (2, 3, 1))
    return (a * np.exp(-X / flat[0]) + c).ravel()


def test_a_curve_of_a_joint_fit_has_the_joint_covariance_and_band():
    rng = np.random.default_rng(6)
    rows = rng.normal(decays(rng, 3), [[0.02], [0.05], [0.1]])
    batch = fit_many(DECAY, X, rows, shared=["tau"], noise="constant")
    _, covariance = curve_fit(three_decays, None, rows.ravel(), [2, 3, 3, 3, 0.5, 0.5, 0.5])
    first, last, fit = [1, 0, 4], [3, 0, 6], batch.fit(-1)
    block = covariance[np.ix_(last, last)]
    np.testing.assert_allclose(fit.estimate.covariance, block, rtol=1e-3)
    np.testing.assert_allclose(batch.covariance_between(2, -1), block, rtol=1e-3)
    between = covariance[np.ix_(first, last)]
    np.testing.assert_allclose(batch.covariance_between(0, 2), between, rtol=1e-3)
    assert not fit_many(DECAY, X, rows).covariance_between(0, 2).any()
    a, tau, _ = fit.params.values()
    slopes = np.array([np.exp(-1 / tau), a * np.exp(-1 / tau) / tau**2, 1])
    variance = slopes @ block @ slopes + batch.rows.rss.sum() / 143
    reach = fit.interval(1.0, "prediction")[1] - fit.predict(1.0)
    assert (fit.dof, reach) == pytest.approx((143, t.ppf(0.975, 143) * variance**0.5), rel=1e-4)
    for intervals in (profile_intervals, bootstrap_intervals):
        with pytest.raises(InputError, match="joint fit"):
            intervals(fit)


def test_a_robust_joint_fit_minimises_its_loss():
    rng = np.random.default_rng(7)
    rows = rng.normal(decays(rng, 3), 0.02)
    rows[:, 8] += 2
    batch = fit_many(DECAY, X, rows, shared=["tau"], loss="huber")
    ours = [batch.params["tau"][0], *batch.params["a"], *batch.params["c"]]
    fit = batch.fit(1)
    theirs = least_squares(
        lambda flat: three_decays(None, *flat) - rows.ravel(),
        np.multiply(ours, 1.05),
        loss="huber",
        f_scale=1.345 * fit.estimate.residual_sd,
    )
    np.testing.assert_allclose(ours, theirs.x, rtol=1e-4)
    assert fit.estimate.down_weighted[8] and fit.params["tau"] == pytest.approx(2, abs=0.04)
    assert not batch.has_notice(Finding.SHARING_UNLIKELY)
    unlike = rng.normal(decays(rng, 3, tau=np.array([[1.5], [2], [3]])), 0.02)
    doubted = fit_many(DECAY, X, unlike, shared=["tau"], loss="huber")
    assert doubted.has_notice(Finding.SHARING_UNLIKELY)


NOISES = ("constant", "poisson", "binomial", "proportional", "power", "correlated", "1/y", "1/x")


def noisy(noise, count=3):
    rng, x = np.random.default_rng(4), np.linspace(0.2, 10, 30)
    means = 0.05 + decays(rng, count, x=x) / 8
    if noise == "binomial":
        return x, rng.binomial(200, means), {"trials": np.full(len(x), 200)}
    return x, rng.poisson(400 * means), {"noise": noise}


@pytest.mark.parametrize("noise", NOISES)
def test_a_row_is_its_single_fit_under_every_noise(noise):
    x, rows, options = noisy(noise)
    batch = fit_many(DECAY, x, rows, start={"tau": 2}, **options)
    for index, y in enumerate(rows):
        assert_row_is(batch, index, fit_formula(DECAY, x, y, start={"tau": 2}, **options))
        assert batch.fit(index).data.noise == noise


@pytest.mark.parametrize("noise", ["poisson", "binomial", "proportional"])
def test_sharing_under_a_noise_is_the_one_fit_that_says_the_same(noise):
    x, rows, options = noisy(noise, 2)
    batch = fit_many(DECAY, x, rows, shared=["tau", "c"], start={"tau": 2}, **options)
    columns = {"x": np.tile(x, 2), "g": np.repeat([0, 1], len(x))}
    options = {"trials": 200} if noise == "binomial" else options
    formula = "(a*(1 - g) + b*g)*exp(-x/tau) + c"
    one = fit_formula(formula, columns, rows.ravel(), start={"tau": 2}, **options)
    for found, wanted in ((batch.params, one.params), (batch.stderr, one.estimate.interval_stderr)):
        ours = [*found["a"], found["tau"][0], found["c"][0]]
        assert ours == pytest.approx([wanted[name] for name in ("a", "b", "tau", "c")], rel=1e-5)


def test_sharing_under_drift_is_refused():
    x, rows, options = noisy("correlated")
    with pytest.raises(InputError, match="Fit the curves apart"):
        fit_many(DECAY, x, rows, shared=["tau"], **options)
