"""By default: least-squares values, with intervals that allow for what the residuals show."""

import numpy as np
import pytest

import fitcore
from fitcore import fit_formula, fit_polynomial
from fitcore.formula import evaluate_expression
from fitcore.statistics.findings import Finding
from simulations.noises import counts, decay, drifting, even, line, percent, unsaturated

STANDARDS = line(np.geomspace(1, 1000, 30), percent(0.03))
DRIFT = line(np.linspace(0, 10, 100), drifting(0.8))


def fitted(case, seed=0, **options):
    y = case.draw(np.random.default_rng(seed), case.curve)
    return fit_formula(case.formula, case.x, y, start=case.truth, **options)


def notice(fit, finding):
    return next(each for each in fit.notices if each.code == finding)


@pytest.mark.parametrize("case", [STANDARDS, decay(counts), DRIFT])
def test_intervals_cover_where_the_textbooks_do_not(case):
    fits = [fitted(case, seed) for seed in range(120)]
    misses = np.abs([[fit.params[n] - v for n, v in case.truth.items()] for fit in fits])
    textbook = misses <= 2.05 * np.array([[*fit.stderr.values()] for fit in fits])
    ours = misses <= np.ptp([[*fit.estimate.intervals().values()] for fit in fits], axis=2) / 2
    assert textbook.mean(axis=0).min() < 0.8 and ours.mean(axis=0).min() >= 0.9
    assert sum(f.has_notice(Finding.RESIDUAL_STRUCTURE, Finding.RUNNING_TOTAL) for f in fits) <= 9


def test_even_noise_keeps_the_textbook():
    rng, x = np.random.default_rng(0), np.linspace(1, 10, 30)
    rows = 2 * x + rng.standard_normal((400, 30))
    assert sum(bool(fit_polynomial(x, y).estimate.noise.allowance) for y in rows) <= 4
    plain = fit_polynomial(x, rows[-1], noise="constant")
    assert fit_polynomial(x, rows[-1]).estimate.intervals() == plain.estimate.intervals()


def test_values_and_stderr_stay_while_all_that_is_read_follows_the_noise():
    fit, plain = fitted(STANDARDS), fitted(STANDARDS, noise="constant")
    assert (fit.params, fit.stderr) == (plain.params, plain.stderr)
    error = fit.estimate.interval_stderr["b"]
    assert error > 1.5 * fit.stderr["b"]
    assert fitcore.derive(fit, "2*b").stderr == pytest.approx(2 * error)
    assert fit.regression_f.f == pytest.approx((fit.params["b"] / error) ** 2)
    assert fit.regression_f.p == pytest.approx(fit.estimate.p_values["b"])
    described = fit.describe()
    assert described.headlines[1].stderr == error and "uneven" in described.headlines[1].note
    assert "Textbook error" in described.grids[0].headers
    assert np.ptp(fitcore.bootstrap_intervals(fit)["b"]) == pytest.approx(4.1 * error, rel=0.2)
    assert fit.noise_at({"x": np.array([100.0, 2000.0])}) == pytest.approx([6, 120], rel=0.5)


@pytest.mark.parametrize(
    ("case", "finding", "words", "noise"),
    [
        (
            line(np.geomspace(1, 1000, 3000), percent(0.03)),
            "uneven_noise",
            "3% of y",
            "proportional",
        ),
        (decay(counts, count=200), "uneven_noise", "as in counts", "poisson"),
        (DRIFT, "correlated_noise", "drifts", "correlated"),
    ],
)
def test_the_noise_is_named_and_its_remedy_leaves_nothing_to_say(case, finding, words, noise):
    told = notice(fitted(case), finding)
    assert words in told.message and told.remedy.noise == noise
    assert [each.code for each in fitted(case, noise=noise).notices] == ["noise_model"]


@pytest.mark.parametrize("count", [30, 100, 5000])
def test_a_wrong_model_is_not_taken_for_drift(count):
    x = np.linspace(0, 10, count)
    fit = fit_polynomial(x, even(0.3)(np.random.default_rng(0), x + 0.1 * x**2))
    assert [each.code for each in fit.notices] == ["residual_structure"]


@pytest.mark.parametrize("seed", range(6))
def test_a_missed_jump_is_named_before_any_drift(seed):
    x = np.linspace(0, 10, 100)
    fit = fit_polynomial(x, even(0.1)(np.random.default_rng(seed), x + 1.2 * (x > 4)))
    assert fit.notices[0].code == Finding.RESIDUAL_STRUCTURE


def test_one_outlier_is_not_taken_for_uneven_noise():
    x = np.linspace(0, 10, 30)
    fit = fit_polynomial(x, even(0.1)(np.random.default_rng(0), x) + 8 * (x == 10))
    assert fit.has_notice(Finding.INFLUENTIAL_ROW) and not fit.estimate.noise.allowance


def test_nested_models_are_tested_under_the_noise():
    def chance(seed):
        y = STANDARDS.draw(np.random.default_rng(seed), STANDARDS.curve)
        fits = {str(degree): fit_polynomial(STANDARDS.x, y, degree) for degree in (1, 2)}
        return fitcore.compare_fits(fits).tests[0].p

    assert sum(chance(seed) < 0.05 for seed in range(40)) <= 6


def test_a_lopsided_interval_is_the_profile():
    fit = fitted(unsaturated(), 1)
    for level in (0.95, 0.8):
        found = fit.estimate.intervals(level)["K"]
        assert found == pytest.approx(fitcore.profile_intervals(fit, level)["K"]) and found[0] > 0
    low, high = fit.estimate.intervals()["K"]
    derived = fitcore.derive(fit, "1/K")
    assert (derived.lower, derived.upper) == pytest.approx((1 / high, 1 / low))
    assert fitted(unsaturated(), 1, noise="constant").estimate.intervals()["K"][0] < low


def test_no_interval_crosses_a_bound():
    case = line(np.linspace(0, 10, 8), even(1))
    assert fitted(case).estimate.intervals()["a"][0] < 0 < fitted(case).params["a"]
    assert fitted(case, bounds={"a": (0, None)}).estimate.intervals()["a"][0] == 0


@pytest.mark.parametrize("variables", [1, 2])
def test_a_prediction_band_follows_mixed_error_bars(variables):
    rng = np.random.default_rng(0)
    u, v = np.repeat(np.arange(100.0), 4), rng.uniform(0, 1, 400)
    sigma = np.tile([0.1, 0.1, 1, 3], 100) if variables == 1 else 10 ** (2 * v)
    x, formula = ({"u": u}, "a*u + c") if variables == 1 else ({"u": u, "v": v}, "a*u + b*v")
    fit = fit_formula(formula, x, rng.normal(u, sigma), sigma=sigma)
    assert fit.noise_at(x) == pytest.approx(sigma)
    lower, upper = fit.interval({name: column[::-1] for name, column in x.items()}, "prediction")
    new = rng.normal(u, sigma, (20, 400))[:, ::-1]
    assert 0.93 < np.mean((lower < new) & (new < upper)) < 0.98


def test_the_classical_tests_of_a_line():
    from scipy.stats import f_oneway, linregress

    x = np.repeat(np.arange(6.0), 3)
    y = even(1)(np.random.default_rng(2), 3 - x)
    fit, peer = fit_polynomial(x, y), linregress(x, y)
    assert (fit.r, fit.estimate.p_values["c1"]) == pytest.approx((peer.rvalue, peer.pvalue))
    assert fit.regression_f == pytest.approx((fit.estimate.t_values["c1"] ** 2, 1, 16, peer.pvalue))
    flat = fit_polynomial(x, y, 0).lack_of_fit
    assert (flat.f, flat.p) == pytest.approx(tuple(f_oneway(*y.reshape(6, 3))))
    through_zero = fit_polynomial(x, y, intercept=False)
    assert through_zero.regression_f.f == pytest.approx(through_zero.estimate.t_values["c1"] ** 2)
    assert fit_polynomial(x[::3], y[::3]).lack_of_fit is None


def test_error_bars_that_are_too_small_count_as_relative():
    rng, x = np.random.default_rng(3), np.linspace(1, 10, 25)
    sigma = 0.1 + x / 50
    y = 2 * x + 4 * sigma * rng.standard_normal(25)
    fit = fit_polynomial(x, y, sigma=sigma)
    stated = fit_polynomial(x, y, sigma=sigma, noise="constant")
    relative = fit_polynomial(x, y, weights=sigma**-2)
    assert fit.stderr == stated.stderr and fit.stderr["c1"] < relative.stderr["c1"] / 3
    assert fit.estimate.intervals()["c1"] == pytest.approx(relative.estimate.intervals()["c1"])
    for kind in ("confidence", "prediction"):
        np.testing.assert_allclose(fit.interval(x, kind), relative.interval(x, kind))
    low, high = fitcore.bootstrap_intervals(fit)["c1"]
    assert high - low == pytest.approx(np.ptp(relative.estimate.intervals()["c1"]), rel=0.2)
    assert "allow for that" in notice(fit, Finding.CHI_SQUARE_UNLIKELY).message
    assert "too small" in notice(stated, Finding.CHI_SQUARE_UNLIKELY).message
    assert not fit_polynomial(x, y, sigma=40 * sigma).estimate.noise.allowance


def test_a_peak_that_a_sample_would_miss_shows_its_own_noise():
    x, start = np.linspace(0, 100, 200_000), {"A": 1000, "m": 61.2345, "s": 0.02}
    formula, rng = "A*exp(-(x - m)^2/(2*s^2))", np.random.default_rng(0)
    peak = evaluate_expression(formula, {"x": x, **start})
    for _ in range(3):
        assert not fit_formula(formula, x, rng.normal(peak), start=start).estimate.noise.allowance
    y, options = rng.poisson(peak + 20), {"start": start | {"c": 20}}
    auto, counted = (
        fit_formula(formula + " + c", x, y, noise=noise, **options).estimate.interval_stderr["A"]
        for noise in ("auto", "poisson")
    )
    assert auto == pytest.approx(counted, rel=0.3)


@pytest.mark.parametrize("noise", [percent(0.03), drifting(0.8)])
def test_noise_is_no_misfit_however_many_the_rows(noise):
    case = line(np.linspace(3, 10, 200_000), noise)
    for seed in range(5):
        fit = fitted(case, seed)
        assert fit.estimate.noise.allowance and not fit.has_notice(Finding.RESIDUAL_STRUCTURE)
