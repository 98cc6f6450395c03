import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitcore import (
    InputError,
    Project,
    bootstrap_intervals,
    fit_circle,
    fit_ellipse,
    fit_implicit,
    influence,
    open_project,
    profile_intervals,
)
from fitcore.dataset import make_dataset
from fitcore.recipes import Recipe, ShapeModel
from fitcore.tables import Selection, table_from_columns
from simulations.reference import case_named, points
from tests.reference import each_case, needs_shared

CIRCLE = {"xc": 3.0, "yc": -2.0, "r": 5.0}
ELLIPSE = {"xc": 3.0, "yc": -2.0, "a": 5.0, "b": 2.0, "angle": 0.6}
KINDS = pytest.mark.parametrize(("fit", "truth"), [(fit_circle, CIRCLE), (fit_ellipse, ELLIPSE)])


def on(shape, angles):
    a, b = (shape.get(name) or shape["r"] for name in "ab")
    turn = np.exp(1j * shape.get("angle", 0))
    return shape["xc"] + 1j * shape["yc"] + turn * (a * np.cos(angles) + 1j * b * np.sin(angles))


def around(shape, count=50, noise=0.05, degrees=360, seed=0):
    rng = np.random.default_rng(seed)
    places = on(shape, np.radians(rng.uniform(0, degrees, count)))
    return rng.normal(places.real, noise), rng.normal(places.imag, noise)


@each_case("circles")
def test_reference_circles(case):
    fit = fit_circle(*points(case))
    assert fit.converged
    assert fit.params == pytest.approx(case["params"], rel=0, abs=1e-11 * case["params"]["r"])


@needs_shared
def test_the_reference_short_arc():
    case = case_named("traps", "short_arc")
    fit = fit_circle(*points(case))
    assert list(fit.params.values()) == pytest.approx(case["measured"]["geometric"], rel=1e-6)
    assert fit.stderr["r"] == pytest.approx(case["measured"]["r_se"], rel=1e-5)
    assert fit.has_notice("short_arc")


def test_a_circle_agrees_with_one_solved_to_forty_digits():
    x, y = around(CIRCLE, 12, 0.2, 120)
    fit = fit_circle(x, y)

    def gradient(xc, yc, r):
        rays = [(u - xc, v - yc, mpmath.hypot(u - xc, v - yc)) for u, v in zip(x, y, strict=True)]
        return [sum((ray[2] - r) * ray[at] / ray[2] for ray in rays) for at in range(3)]

    with mpmath.workdps(40):
        exact = [float(value) for value in mpmath.findroot(gradient, tuple(fit.params.values()))]
    assert list(fit.params.values()) == pytest.approx(exact, rel=1e-11)


@KINDS
@pytest.mark.parametrize("degrees", [360, 100])
def test_exact_points_give_the_exact_shape(fit, truth, degrees):
    found = fit(*around(truth, noise=0, degrees=degrees))
    assert found.params == pytest.approx(truth, rel=1e-9)
    assert not found.notices


@KINDS
@settings(max_examples=15)
@given(power=st.integers(-120, 120), offset=st.sampled_from([0, 1e3, 1e8]), seed=st.integers(0, 99))
def test_size_place_and_order_change_nothing(fit, truth, power, offset, seed):
    x, y = around(truth, degrees=250, seed=seed)
    size = 10.0**power
    plain, moved = fit(x, y), fit((x[::-1] + offset) * size, (y[::-1] - offset) * size)
    for name, value in moved.params.items():
        unit = 1 if name == "angle" else size
        shift = {"xc": offset, "yc": -offset}.get(name, 0)
        assert value / unit - shift == pytest.approx(plain.params[name], abs=1e-6)
        assert moved.stderr[name] / unit == pytest.approx(plain.stderr[name], rel=1e-4)


@settings(max_examples=15)
@given(b=st.floats(0.25, 4.5), seed=st.integers(0, 99))
def test_distances_are_to_the_nearest_place_even_from_deep_inside(b, seed):
    shape = ELLIPSE | {"b": b}
    fit = fit_ellipse(*around(shape, noise=0))
    x, y = np.random.default_rng(seed).normal([[3], [-2]], 3, (2, 60))
    dense = on(shape, np.linspace(0, 2 * np.pi, 20_000))
    nearest = np.abs((x + 1j * y)[:, None] - dense).min(axis=1)
    assert np.abs(fit.distance(x, y)) == pytest.approx(nearest, abs=2e-3)
    assert fit.distance(3, -2) == pytest.approx(-b, rel=1e-3)


@pytest.mark.parametrize(
    ("fit", "truth", "degrees", "noise"),
    [
        (fit_circle, CIRCLE, 360, 0.1),
        (fit_circle, CIRCLE, 30, 0.01),
        (fit_ellipse, ELLIPSE, 300, 0.04),
    ],
)
def test_intervals_cover(fit, truth, degrees, noise):
    hits = []
    for seed in range(400):
        intervals = fit(*around(truth, 25, noise, degrees, seed)).estimate.intervals()
        hits.append([low <= truth[name] <= high for name, (low, high) in intervals.items()])
    assert 0.93 <= np.mean(hits) <= 0.97
    assert np.mean(hits, axis=0).min() > 0.91


@KINDS
@pytest.mark.parametrize("seed", range(4))
def test_a_robust_loss_sets_outliers_aside(fit, truth, seed):
    x, y = around(truth, 80, 0.02, 260, seed)
    x[:16], y[:16] = np.random.default_rng(seed).normal(14, 2, (2, 16))
    found = fit(x, y, loss="tukey")
    assert found.converged
    assert found.params == pytest.approx(truth, abs=0.05)
    assert found.estimate.down_weighted[:16].all()
    assert found.estimate.residual_sd == pytest.approx(0.02, rel=0.7)


def test_errors_and_weights():
    x, y = around(CIRCLE, 400, 0.05)
    known = fit_circle(make_dataset(x, y, sigma=0.05))
    assert known.stderr["r"] == pytest.approx(0.05 / 20, rel=0.02)
    assert known.estimate.reduced_chi_square == pytest.approx(1, abs=0.2)
    twice = fit_circle(np.append(x, x[:99]), np.append(y, y[:99]))
    assert fit_circle(x, y, weights=1 + (np.arange(400) < 99)).params == pytest.approx(twice.params)


def test_unlike_errors_in_x_and_y_count_across_the_curve():
    x, y = around(CIRCLE, 2000, 0)
    rng = np.random.default_rng(1)
    fit = fit_circle(rng.normal(x, 0.01), rng.normal(y, 0.05), sigma=0.05, x_sigma=0.01)
    assert fit.estimate.reduced_chi_square == pytest.approx(1, abs=0.1)
    assert fit.stderr["xc"] < fit.stderr["yc"] / 2


@pytest.mark.parametrize("fit", [fit_circle, fit_ellipse])
@pytest.mark.parametrize(
    ("dx", "dy", "offset"), [(0.1, 0.3, 0), (0, 1, 5), (1, 0, 0), (0.1, 0.7, 1e9)]
)
def test_collinear_points_are_said_to_be(fit, dx, dy, offset):
    with pytest.raises(InputError, match="collinear"):
        fit(offset + dx * np.arange(20), offset + dy * np.arange(20))


def test_a_noisy_line_is_nearly_collinear_and_fits_no_worse_than_a_line():
    warned = 0
    for seed in range(20):
        x, y = np.arange(30.0), np.random.default_rng(seed).normal(np.arange(30) / 2, 0.1)
        fit = fit_circle(x, y)
        line = np.linalg.svd([x - x.mean(), y - y.mean()])[1][1] ** 2
        assert fit.rss <= line * (1 + 1e-6)
        warned += fit.has_notice("collinear")
    assert warned >= 17


def test_a_hyperbola_is_no_ellipse():
    t = np.linspace(-1.5, 1.5, 40)
    fit = fit_ellipse(np.cosh(t), np.sinh(t))
    assert fit.failed
    assert fit.has_notice("no_ellipse")


def test_a_wrong_shape_and_a_biased_ellipse_are_warned_of():
    assert fit_circle(*around(ELLIPSE | {"b": 4.7})).has_notice("residual_structure")
    assert not fit_circle(*around(ELLIPSE | {"b": 4}, 5000)).has_notice("bias_corrected")
    noisy = around(ELLIPSE, 20_000, 0.2)
    assert fit_ellipse(*noisy, correct_bias=False).has_notice("curvature_bias")


@pytest.mark.parametrize("typed", [False, True])
def test_the_half_axes_have_no_bias(typed):
    upright = ELLIPSE | {"angle": 0}
    equation, start = "(x - 3)^2/a^2 + (y + 2)^2/b^2 = 1", {"a": 5, "b": 2}
    points = (around(upright, 4000, 0.2, seed=seed) for seed in range(20))
    fits = [fit_implicit(equation, *p, start=start) if typed else fit_ellipse(*p) for p in points]
    misses = [[(fit.params[n] - upright[n]) / fit.stderr[n] for n in "ab"] for fit in fits]
    assert np.abs(np.mean(misses, axis=0)).max() < 0.7
    assert sum(fit.has_notice("residual_structure", "curvature_bias") for fit in fits) <= 1


def test_the_radius_of_a_short_arc_has_the_inverse_of_the_curvatures_interval():
    fit = fit_circle(*around(CIRCLE, 30, 0.02, 20))
    assert fit.has_notice("short_arc")
    for level in (0.8, 0.99):
        ends = fit.estimate.intervals(level)["r"]
        assert ends == pytest.approx(profile_intervals(fit, level)["r"], rel=0.02)
        diameter = fit.measures_at(level)["diameter"]
        assert (diameter.lower / 2, diameter.upper / 2) == pytest.approx(ends)


def test_measures_follow_the_chosen_level():
    fit = fit_ellipse(*around(ELLIPSE))
    shown = fit.describe(0.99).values["measures"]["long_axis"]
    assert (shown["lower"], shown["upper"]) == pytest.approx(fit.estimate.intervals(0.99)["a"])


@pytest.mark.parametrize(
    ("count", "noise", "degrees", "options"),
    [
        (3000, (0.5, 0.5), 360, {}),
        (200, (1.0, 1.0), 360, {}),
        (3000, (0.4, 0.4), 200, {"sigma": 0.4}),
        (3000, (0.3, 0.3), 360, {"loss": "huber"}),
        (3000, (0.3, 0.45), 360, {"x_sigma": 0.3, "sigma": 0.45}),
    ],
)
def test_the_radius_has_no_bias(count, noise, degrees, options):
    misses = []
    for seed in range(60):
        points = np.random.default_rng(seed + 99).normal(
            around(CIRCLE, count, 0, degrees, seed), np.array(noise)[:, None]
        )
        fit = fit_circle(*points, **options)
        misses.append((fit.params["r"] - 5) / fit.stderr["r"])
    assert abs(np.mean(misses)) < 0.35 and np.mean(np.abs(misses) < 1.96) > 0.85


def test_a_corrected_circle_agrees_with_itself_and_a_saved_plain_one_stays():
    x, y = around(CIRCLE, 5000, 0.5)
    fit, plain = fit_circle(x, y), fit_circle(x, y, correct_bias=False)
    assert plain.params["r"] - fit.params["r"] == pytest.approx(0.5**2 / 10, rel=0.1)
    assert plain.estimate.rounded("r") in fit.notices[0].message
    assert not fit.has_notice("curvature_bias")
    distances = np.hypot(x - fit.params["xc"], y - fit.params["yc"]) - fit.params["r"]
    assert fit.residuals == pytest.approx(distances) == fit.distance(x, y)
    assert np.mean(profile_intervals(fit)["r"]) == pytest.approx(fit.params["r"], abs=1e-4)
    table, recipe = (
        table_from_columns({"x": x, "y": y}),
        Recipe(Selection({"x": "x"}, "y"), ShapeModel()),
    )
    as_plain = Recipe(recipe.selection, ShapeModel(correct_bias=False))
    project = Project().with_fit("plain", table, as_plain).with_fit("new", table, recipe)
    again = open_project(project.to_bytes()).replay().results
    assert (again["plain"].params, again["new"].params) == (plain.params, fit.params)


@pytest.mark.parametrize("b", [0.01, 0.1, 0.25, 4.999])
@pytest.mark.parametrize("degrees", [360, 100])
def test_distances_from_thin_ellipses_and_unmeasured_arcs(b, degrees):
    shape = ELLIPSE | {"b": b}
    x, y = np.random.default_rng(4).normal([[3], [-2]], 3, (2, 400))
    dense = on(shape, np.linspace(0, 2 * np.pi, 20_000))
    nearest = np.abs((x + 1j * y)[:, None] - dense).min(axis=1)
    points = around(shape, noise=0, degrees=degrees)
    fits = [fit_ellipse(*points)]
    if b >= 0.25:
        fits.append(fit_implicit(fits[0].equation.text, *points, start=shape))
    for fit in fits:
        assert np.abs(fit.distance(x, y)) == pytest.approx(nearest, abs=2e-3)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: fit_circle(*np.multiply(around(CIRCLE, degrees=200), 1e-6)),
        lambda: fit_circle(*around(CIRCLE), sigma=np.linspace(0.03, 0.08, 50)),
        lambda: fit_ellipse(*np.add(around(ELLIPSE), 1e5)),
        lambda: fit_implicit("(x - h)^2 + (y - k)^2 = r^2", *around(CIRCLE), fixed={"k": -2}),
    ],
)
def test_shapes_have_profiles_bootstraps_and_influence(fit):
    fit = fit()
    usual = np.array(list(fit.estimate.intervals().values()))
    widths = np.diff(usual)
    for found, slack in (
        (profile_intervals(fit), 0.03),
        (bootstrap_intervals(fit, 0.95, 300), 0.2),
    ):
        ends = np.array(list(found.values()))
        assert (np.isnan(ends) == np.isnan(usual)).all()
        assert np.nanmax(np.abs(ends - usual) / widths) < slack
    assert influence(fit).leverage.sum() == pytest.approx(fit.estimate.fitted_count)


def test_cooks_distance_on_a_circle_is_that_of_a_refit():
    x, y = around(CIRCLE, 30, 0.01)
    fit, without = fit_circle(x, y), fit_circle(x[1:], y[1:])
    move = np.subtract(list(fit.params.values()), list(without.params.values()))
    cook = move @ np.linalg.solve(fit.estimate.covariance, move) / 3
    assert influence(fit).cook[0] == pytest.approx(cook, rel=0.01)


@pytest.mark.parametrize(
    ("fit", "x", "y", "cause"),
    [
        (fit_circle, [0, 1, 1], [0, 1, 1], "at least 3 different points"),
        (fit_ellipse, [0, 1, 2, 3], [0, 1, 0, 2], "at least 5"),
        (fit_circle, [1, 1, 1], [2, 2, 2], "one place"),
        (fit_circle, {"u": [1, 2, 3], "v": [1, 2, 4]}, [1, 0, 1], "one x and one y"),
    ],
)
def test_bad_input(fit, x, y, cause):
    with pytest.raises(InputError, match=cause):
        fit(x, y)


@pytest.mark.parametrize("correct", [False, True])
def test_a_recipe_says_whether_an_ellipse_is_corrected(correct):
    data = make_dataset(*around(ELLIPSE, 3000, 0.2))
    assert ShapeModel("ellipse", correct_bias=correct).fit(data).bias_corrected == correct
