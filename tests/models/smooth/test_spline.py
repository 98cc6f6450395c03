import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline, PchipInterpolator, make_smoothing_spline

import fitcore
from fitcore import InputError, fit_spline
from fitcore.models.polynomial.conditions import SHAPES
from fitcore.statistics.autoregression import coloured
from simulations.reference import SHARED
from simulations.smooth import CURVES, NOISE, TROUBLES, troubled
from tests.export.tools import RUNNERS
from tests.reference import needs_shared

GRID = np.linspace(0, 1, 2001)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_no_trouble_misleads_the_curve_or_its_band(trouble):
    covered, errors = [], []
    for seed in range(10):
        x, y, true = troubled("sine", trouble, seed)
        fit = fit_spline(x, y)
        low, high = fit.interval(x)
        covered.append(np.mean((low <= true) & (true <= high)))
        errors.append(np.mean((fit.predict(x) - true) ** 2))
        assert fit.has_notice("outliers_excluded") == (trouble == "outliers")
        assert fit.flexibility < 25
    assert np.mean(covered) > 0.88
    assert np.mean(errors) ** 0.5 < NOISE * {"drift": 0.65, "uneven": 0.45}.get(trouble, 0.3)


def test_at_one_flexibility_it_is_the_classical_smoothing_spline():
    x, y, _ = troubled("sine", "none", 0, 25)
    theirs = np.column_stack([make_smoothing_spline(x, row, lam=1e-4)(x) for row in np.eye(25)])
    fit = fit_spline(x, y, flexibility=np.trace(theirs))
    assert fit.predict(x) == pytest.approx(theirs @ y, abs=2e-3)


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(-9, 9), st.integers(-30, 30), st.sampled_from([0, 1e5]))
def test_units_order_and_copies_change_nothing(seed, x_power, y_power, origin):
    x, y, _ = troubled("logistic", "none", seed, 30)
    rows = np.random.default_rng(seed).permutation(np.tile(np.arange(30), 2))
    moved = (x + origin) * 10.0**x_power
    again = fit_spline(moved[rows], y[rows] * 10.0**y_power, allowances=False)
    plain = fit_spline(x, y, allowances=False)
    assert again.predict(moved) / 10.0**y_power == pytest.approx(plain.predict(x), abs=0.03)


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from(list(SHAPES)), st.sampled_from(["decay", "logistic"]))
def test_a_shape_holds_everywhere(seed, shape, curve):
    x, y, _ = troubled(curve, "none", seed, 50)
    order, sign = SHAPES[shape]
    values = fit_spline(x, y, shape).predict(GRID * np.ptp(x) + x[0])
    assert (sign * np.diff(values, order)).min() > -1e-11


def test_a_shape_that_the_data_deny_gets_a_warning():
    x, y, _ = troubled("logistic", "none", 0)
    assert not fit_spline(x, y, "increasing").notices
    assert fit_spline(x, y, "decreasing").has_notice("against_shape")


def test_corners_steps_and_decades_are_followed():
    x = np.arange(40.0)
    for y in (np.abs(x - 11), 1.0 * (x > 9), np.exp(x / 2), 0 * x + 3):
        assert not fit_spline(x, y).has_notice("outliers_excluded")
    x = np.geomspace(1e-9, 1, 60)
    assert np.abs(fit_spline(x, np.log(x)).residuals).max() < 0.01


def test_very_many_rows():
    x = np.random.default_rng(0).uniform(0, 1, 50_000)
    y = np.random.default_rng(1).normal(np.sin(40 * x), 0.1)
    y[77] = 50
    fit = fit_spline(x, y)
    assert np.abs(fit.predict(GRID) - np.sin(40 * GRID)).mean() < 0.006
    assert fit.data.left_out[0].rows.tolist() == [78]


@pytest.mark.parametrize(("kind", "peer"), [("cubic", CubicSpline), ("pchip", PchipInterpolator)])
def test_a_curve_through_every_point(kind, peer):
    x, y, _ = troubled("sine", "none", 0, 12)
    fit, inside = fit_spline(x[::-1], y[::-1], interpolate=kind), GRID * np.ptp(x) + x[0]
    assert fit.predict(inside) == pytest.approx(peer(x, y)(inside), abs=1e-9)
    assert np.isnan(fit.interval(0.5)).all() and "nan" not in repr(fit)


def test_the_slope_and_the_integral_agree_with_the_curve():
    fit = fit_spline(*troubled("sine", "none", 0)[:2])
    first, slope, integral = fit.data.x[0], fit.derivative(), fit.integral()
    for x in (0.4, 1.3):
        assert slope.predict(x) == pytest.approx(
            np.diff(fit.predict([x - 1e-6, x + 1e-6]))[0] / 2e-6
        )
        area = fitcore.area(fit, first, x)
        assert integral.predict(x) == pytest.approx(area.value)
        assert integral.interval(x) == pytest.approx((area.lower, area.upper))
    table = fit.resampled(5)
    assert table["Slope"].to_numpy() == pytest.approx(slope.predict(table["x"]))


@pytest.mark.parametrize("language", RUNNERS)
def test_exports_draw_the_curve(language, tmp_path):
    x, y, _ = troubled("six cycles", "none", 0)
    fits = [
        fit_spline(x, y),
        fit_spline(x[::6] + 2000, y[::6], flexibility=9),
        fit_spline(x[::4], y[::4], interpolate="pchip"),
    ]
    points = [[np.linspace(low - 0.1, high, 23)] for low, high in (f.data.x_range for f in fits)]
    found = RUNNERS[language]([fit.export(language) for fit in fits], points, tmp_path)
    for fit, (at,), values in zip(fits, points, found, strict=True):
        assert values == pytest.approx(fit.predict(at), abs=1e-7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": "wiggly"}, "no shape"),
        ({"shape": ("convex", "concave")}, "at once"),
        ({"flexibility": 1}, "flexibility"),
        ({"interpolate": "cubic", "shape": "convex"}, "every point"),
        ({"interpolate": "linear"}, "choices"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        fit_spline(GRID, GRID, **options)


@needs_shared
def test_real_data():
    def points(name):
        table = fitcore.read_table(SHARED / "reference" / "experiments" / name)
        return fitcore.select(table, fitcore.guess_selection(table))

    assert np.abs(fit_spline(points("mcycle.csv")).predict(np.arange(3, 13))).max() < 5
    mercury = fit_spline(points("mercury_pressure.csv"), shape=("increasing", "non-negative"))
    assert mercury.predict(360 * GRID).min() >= 0
    segments = fitcore.fit_segments(points("stagnant.csv"))
    assert [*segments.breaks, *segments.slopes] == pytest.approx([0.036, -0.422, -1.017], abs=1e-3)


def test_the_noise_that_is_named_decides_on_drift():
    x = np.linspace(0, 10, 200)
    y = np.sin(x / 2) + coloured(np.random.default_rng(0).normal(0, 0.3, (1, 200)), 0.7)[0]
    assert fit_spline(x, y).smoother.rho
    assert not fit_spline(x, y, noise="constant").smoother.rho
    assert fit_spline(x, y, noise="correlated", allowances=False).smoother.rho
    few = fit_spline(x[:25], y[:25], noise="correlated")
    assert few.has_notice("drift_allowed_for" if few.smoother.rho else "no_drift_found")


def test_counts_and_probabilities_keep_their_limits():
    x, rng = np.linspace(0, 10, 100), np.random.default_rng(0)
    counts = fit_spline(x, rng.poisson(50 * np.exp(-((x - 5) ** 2))), noise="poisson")
    shares = fit_spline(x, rng.binomial(10, 1 / (1 + np.exp(15 - 3 * x))), trials=10)
    for fit, top in ((counts, np.inf), (shares, 1 + 1e-15)):
        values = np.array([fit.predict(x), *fit.interval(x), *fit.interval(x, "prediction")])
        assert values.min() >= 0 and values.max() <= top
    assert counts.predict(5.0) == pytest.approx(50, rel=0.15)
    assert shares.predict(5.0) == pytest.approx(0.5, abs=0.1)


def test_settings_that_cannot_act_are_spoken_of():
    x = np.arange(12.0)
    with pytest.raises(InputError, match="flexibility of up to 11"):
        fit_spline(x, np.sin(x), flexibility=12)
    assert fit_spline(x, np.sin(x), interpolate="cubic", sigma=0.1).has_notice("errors_unused")


def test_a_band_on_few_drifting_points_keeps_its_coverage():
    covered = []
    for seed in range(60):
        x, y, true = troubled(list(CURVES)[seed % len(CURVES)], "drift", seed, 60)
        low, high = fit_spline(x, y).interval(x)
        covered.append(np.mean((low <= true) & (true <= high)))
    assert np.mean(covered) > 0.88
