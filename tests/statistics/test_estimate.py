import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import fitcore
from fitcore import InputError, fit_formula, fit_polynomial
from fitcore.results.rounding import with_error
from simulations.reference import case_named, points
from tests.reference import needs_shared

DECAY, TRUTH = "a*exp(-x/t) + c", {"a": 3.0, "t": 2.0, "c": 1.0}
X = np.linspace(0, 10, 16)


def decay(x, a=3.0, t=2.0, c=1.0):
    return a * np.exp(-x / t) + c


def measured(seed=0, sigma=0.08, x=X):
    return np.random.default_rng(seed).normal(decay(x), sigma)


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.mark.parametrize("absolute", [True, False])
def test_errors_agree_with_scipy(absolute):
    sigma = 0.03 + 0.01 * X
    y = measured(sigma=sigma)
    fit = fit_formula(DECAY, X, y, **({"sigma": sigma} if absolute else {"weights": sigma**-2}))
    values, covariance = optimize.curve_fit(decay, X, y, [3, 2, 1], sigma, absolute)
    np.testing.assert_allclose(list(fit.params.values()), values, rtol=1e-6)
    np.testing.assert_allclose(fit.estimate.covariance, covariance, rtol=1e-4)
    assert fit.has_notice("errors_absolute" if absolute else "errors_relative")
    if absolute:
        assert fit.estimate.chi_square_p == pytest.approx(stats.chi2.sf(fit.rss, 13))
        assert fit.estimate.reduced_chi_square == pytest.approx(fit.rss / 13)


def test_a_line_agrees_with_the_textbook():
    y = measured()
    fit, line = fit_polynomial(X, y, 1), stats.linregress(X, y)
    assert fit.stderr == pytest.approx({"c0": line.intercept_stderr, "c1": line.stderr})
    assert fit.r_squared == pytest.approx(line.rvalue**2)
    assert fit.rmse == pytest.approx(np.sqrt(fit.rss / 16))
    leverage = 1 / 16 + (X - 5) ** 2 / ((X - 5) ** 2).sum()
    reach = stats.t.ppf(0.95, 14) * np.sqrt(fit.rss / 14 * (1 + leverage))
    np.testing.assert_allclose(fit.interval(X, "prediction", 0.9)[1], fit.predict(X) + reach)
    influence = fitcore.influence(fit)
    np.testing.assert_allclose(influence.leverage, leverage)
    without_first = fit_polynomial(X[1:], y[1:], 1).predict(X)
    assert influence.cook[0] == pytest.approx(
        ((fit.predict(X) - without_first) ** 2).sum() / 2 / (fit.rss / 14)
    )


@pytest.mark.parametrize("kind", ["plain", "sigma", "x_sigma", "huber"])
def test_95_percent_intervals_cover_93_to_97(kind):
    rng, hits = np.random.default_rng(11), []
    x = np.linspace(0, 10, 30 if kind == "huber" else 14)
    sigma = 0.04 + 0.005 * x if "sigma" in kind else 0.06
    options = {
        "plain": {},
        "sigma": {"sigma": sigma},
        "x_sigma": {"sigma": sigma, "x_sigma": 0.05},
        "huber": {"loss": "huber"},
    }
    for _ in range(1200 if kind in ("plain", "sigma") else 500):
        seen = rng.normal(x, 0.05) if kind == "x_sigma" else x
        fit = fit_formula(DECAY, seen, rng.normal(decay(x), sigma), start=TRUTH, **options[kind])
        intervals, half_life = fit.estimate.intervals(), fitcore.derive(fit, "t*ln(2)")
        hits.append([covers(intervals[name], value) for name, value in TRUTH.items()])
        hits[-1] += [
            covers(fit.interval(3), decay(3)),
            covers((half_life.lower, half_life.upper), 2 * np.log(2)),
        ]
        if kind in ("plain", "sigma"):
            hits[-1].append(
                covers(fit.interval(x[4], "prediction"), rng.normal(decay(x), sigma)[4])
            )
    assert 0.93 <= np.mean(hits) <= 0.97
    assert np.abs(np.mean(hits, axis=0) - 0.95).max() <= 3.5 * np.sqrt(0.05 * 0.95 / len(hits))


def test_bootstrap_intervals_cover():
    fits = (fit_formula(DECAY, X, measured(seed), start=TRUTH) for seed in range(400))
    found = [fitcore.bootstrap_intervals(fit, resamples=400, seed=s) for s, fit in enumerate(fits)]
    assert 0.93 <= np.mean([covers(each[k], v) for each in found for k, v in TRUTH.items()]) <= 0.97


def test_a_profile_ends_where_the_fit_is_significantly_worse():
    y = measured(sigma=0.3)
    fit = fit_formula(DECAY, X, y)
    limit = fit.rss * (1 + stats.f.ppf(0.95, 1, 13) / 13)
    for name, ends in fitcore.profile_intervals(fit).items():
        assert [fit_formula(DECAY, X, y, fixed={name: end}).rss for end in ends] == pytest.approx(
            [limit] * 2, rel=1e-5
        )


def test_a_profile_is_open_where_the_data_set_no_limit():
    x = np.linspace(0, 1, 10)
    fit = fit_formula("v*x/(k + x)", x, np.random.default_rng(1).normal(x / (8 + x), 0.012))
    low, high = fitcore.profile_intervals(fit)["k"]
    assert 0 < low < fit.params["k"] and high == np.inf
    assert fit.has_notice("barely_determined")


def test_errors_in_x_give_the_orthogonal_line():
    rng = np.random.default_rng(2)
    x, y = rng.normal(1e9 + X, 0.4), rng.normal(2 * X, 0.4)
    fit = fit_polynomial(x, y, 1, sigma=0.4, x_sigma=0.4)
    _, singular, axes = np.linalg.svd(np.column_stack([x - x.mean(), y - y.mean()]))
    assert fit.params["c1"] == pytest.approx(axes[0, 1] / axes[0, 0], rel=1e-6)
    assert fit.rss == pytest.approx((singular[1] / 0.4) ** 2, rel=1e-6)


def test_errors_in_x_agree_with_odrpack():
    odrpack = pytest.importorskip("odrpack", reason="it has no wheel for older macOS")
    x, y = np.random.default_rng(1).normal(X, 0.1), measured()
    fit = fit_formula(DECAY, x, y, sigma=0.08, x_sigma=0.1)
    peer = odrpack.odr_fit(
        lambda x, p: decay(x, *p), x, y, [3.0, 2, 1], weight_x=100.0, weight_y=0.08**-2
    )
    np.testing.assert_allclose(list(fit.params.values()), peer.beta, rtol=1e-5)
    np.testing.assert_allclose(fit.estimate.covariance, peer.cov_beta, rtol=2e-4, atol=1e-6)


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy", "tukey"])
def test_robust_losses_mark_outliers_and_resist_them(loss):
    x = np.linspace(0, 10, 80)
    y = np.random.default_rng(0).normal(2 * np.exp(-((x - 6) ** 2)), 0.03)
    y[[7, 20, 70]] += [25, -4, 9]
    fit = fit_formula("a*exp(-((x - m)/w)^2) + c", x, y, loss=loss)
    assert list(fit.params.values()) == pytest.approx([2, 6, 1, 0], abs=0.04)
    assert fit.estimate.down_weighted[[7, 20, 70]].all() and fit.estimate.down_weighted.sum() < 10
    assert fit.stderr["m"] < 0.02 and not fit.failed


def test_redundant_parameters_are_named_and_the_others_keep_their_errors():
    y = measured()
    fit, plain = fit_formula("a*exp(b - x/t) + c", X, y), fit_formula(DECAY, X, y)
    assert fit.estimate.undetermined == ("a", "b") and fit.has_notice("redundant_parameters")
    assert np.isnan([fit.stderr["a"], fit.stderr["b"]]).all()
    assert [fit.stderr["t"], fit.stderr["c"]] == pytest.approx(
        [plain.stderr["t"], plain.stderr["c"]]
    )
    assert fitcore.derive(fit, "a*exp(b)").stderr == pytest.approx(plain.stderr["a"])


def test_noise_is_not_passed_off_as_a_result():
    x = np.linspace(0, 10, 100)
    for formula in ("a*sin(w*x + p) + c", "a*exp(-((x - m)/w)^2) + c", DECAY):
        fits = [
            fit_formula(formula, x, np.random.default_rng(s).normal(size=100)) for s in range(20)
        ]
        assert sum(fit.failed for fit in fits) >= 17, formula


@pytest.mark.parametrize(
    "formula", ["a*(1 - exp(-k*x))", "a*exp(-x/k) + c", "a*x/(k + x)", "a*ln(1 + k*x)"]
)
@pytest.mark.parametrize("seed", range(4))
def test_a_minimum_at_infinity_is_not_a_clean_result(formula, seed):
    y = np.random.default_rng(seed).normal(X + 0.02 * X**2, 0.05)
    fit = fit_formula(formula, X, y, bounds={"k": (0, None)})
    assert fit.failed or fit.has_notice("at_bound")
    assert np.isnan(fit.stderr["k"])


def test_structure_is_seen_and_rarely_imagined():
    x = np.linspace(0, 10, 40)
    assert fit_polynomial(x, measured(x=x), 2).has_notice("residual_structure")
    assert fit_polynomial(np.repeat(X[::3], 4), measured(x=np.repeat(X[::3], 4)), 1).has_notice(
        "residual_structure"
    )
    alarms = [
        fit_formula(DECAY, x, measured(s, x=x), start=TRUTH).has_notice("residual_structure")
        for s in range(400)
    ]
    assert sum(alarms) <= 3


def test_a_pole_is_pointed_out_but_not_a_removable_one():
    assert fit_formula("a/(x - m)", X, 1 / (X - 4.3)).has_notice("pole_in_range")
    assert not fit_formula("a*sin(x - m)/(x - m)", X, np.sinc((X - 4.3) / np.pi)).has_notice(
        "pole_in_range"
    )


def test_wrong_error_bars_are_pointed_out():
    assert fit_formula(DECAY, X, measured(), sigma=0.01).has_notice("chi_square_unlikely")
    assert not fit_formula(DECAY, X, measured(), sigma=0.08).has_notice("chi_square_unlikely")


def test_slope_area_and_value_agree_with_their_formulas():
    fit = fit_formula(DECAY, X, measured())
    pairs = [
        (fitcore.value_at(fit, 3), "a*exp(-3/t) + c"),
        (fitcore.slope_at(fit, 3), "-a/t*exp(-3/t)"),
        (fitcore.area(fit), "a*t*(1 - exp(-10/t)) + 10*c"),
        (fitcore.area(fit, 5, 0), "-a*t*(1 - exp(-5/t)) - 5*c"),
        (fitcore.solve_for_x(fit, 2)[0], "t*ln(a/(2 - c))"),
    ]
    for found, formula in pairs:
        expected = fitcore.derive(fit, formula)
        assert (found.value, found.stderr) == pytest.approx(
            (expected.value, expected.stderr), rel=1e-9
        )


def test_every_root_is_found_and_its_interval_ends_on_the_band():
    x = np.linspace(0, 20, 150)
    fit = fit_formula("a*sin(w*x + p)", x, np.random.default_rng(0).normal(np.sin(x), 0.05))
    roots = fitcore.solve_for_x(fit, 0.5)
    expected = sorted(
        v for k in range(4) for v in 2 * np.pi * k + np.array([1, 5]) * np.pi / 6 if v < 20
    )
    assert [root.value for root in roots] == pytest.approx(expected, abs=0.04)
    assert fit.interval(roots[0].lower)[1] == pytest.approx(0.5)
    assert fit.interval(roots[0].upper)[0] == pytest.approx(0.5)
    assert fitcore.solve_for_x(fit, 2) == []


def test_a_curve_that_only_touches_has_that_root():
    (root,) = fitcore.solve_for_x(fit_polynomial(X, (X - 3.3) ** 2, 2), 0)
    assert root.value == pytest.approx(3.3, abs=1e-6)


def test_an_area_across_a_pole_is_refused():
    with pytest.raises(InputError, match="infinite"):
        fitcore.area(fit_formula("a/(x - m)", X, 1 / (X - 4.3)))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (12.3456, 0.2123, "12.35 ± 0.21"),
        (1.23456e-7, 2.1e-9, "(1.235 ± 0.021)e-7"),
        (224000.0, 19000.0, "(2.24 ± 0.19)e5"),
        (-0.001, 0.996, "0.0 ± 1.0"),
        (1234.5, 123.0, "1230 ± 120"),
        (2.5, np.nan, "2.5"),
    ],
)
def test_rounding_together(value, error, text):
    assert with_error(value, error) == text


@given(st.floats(-1e30, 1e30), st.floats(1e-12, 1e3))
def test_rounding_stays_well_within_the_error(value, share):
    error = share * (abs(value) + 1e-30)
    numbers, _, power = with_error(value, error).strip("(").partition(")")
    shown = [float(part + power) for part in numbers.split(" ± ")]
    assert shown == pytest.approx([value, error], abs=0.051 * error)


@needs_shared
def test_the_reference_traps():
    case = case_named("traps", "redundant")
    fit = fit_formula("a*exp(b - c*x) + d", *points(case))
    assert fit.rss == pytest.approx(case["measured"]["rss"]) and fit.estimate.undetermined == (
        "a",
        "b",
    )
    case = case_named("traps", "hard_step")
    fit = fit_formula("a*step(x - x0) + c", *points(case))
    assert fit.estimate.intervals()["x0"] == pytest.approx(case["measured"]["interval"])
    case = case_named("traps", "error_bars")
    for sigma in (0.1, 1):
        error = fit_polynomial(*points(case), 1, sigma=sigma).stderr["c1"]
        assert error == pytest.approx(case["measured"][f"slope_se_sigma{sigma}_absolute"])


def test_profiles_that_were_not_asked_for_give_way_when_the_steps_run_out(monkeypatch):
    x = np.linspace(1, 8, 8)
    y = np.random.default_rng(1).normal(10 * x / (30 + x), 0.1)
    assert fitcore.fit_formula("V*x/(K + x)", x, y).estimate.lopsided
    monkeypatch.setattr("fitcore.statistics.profile._MOST_STEPS", 5)
    estimate = fitcore.fit_formula("V*x/(K + x)", x, y).estimate
    assert estimate.intervals() == estimate.linearised_intervals()
