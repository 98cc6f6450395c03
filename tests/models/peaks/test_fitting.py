"""Finding peaks, and what is said of them."""

import json
import os
from functools import cache

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import curve_fit

import fitcore
from fitcore import InputError
from fitcore.formula import evaluate_expression
from fitcore.models.peaks.fitting import fit_peaks
from fitcore.models.peaks.shapes import SHAPES
from simulations.reference import SHARED
from simulations.spectra import BASELINES, NOISES, spectrum

X = np.linspace(0, 100, 501)
PAIR = "5*gaussian(x - 40, 10) + 3*gaussian(x - 48, 8) + 1 + x/100"


def made(formula, size=0.02, seed=0):
    return evaluate_expression(formula, {"x": X}) + np.random.default_rng(seed).normal(0, size, 501)


@cache
def pair():
    return fit_peaks(X, made(PAIR))


def assert_right(fit, truth, sign=1):
    table = fit.table
    assert len(table) == len(truth.areas)
    assert (np.abs(table.area - sign * truth.areas) < 4.5 * table.area_stderr).all()


@pytest.mark.parametrize("count", [1, 3, 8, 30])
@pytest.mark.parametrize("sign", [1, -1])
def test_count_and_areas(count, sign):
    for seed in range(2):
        truth = spectrum(seed, count, gaps=(1, 2.5))
        assert_right(fit_peaks(truth.x, sign * truth.y), truth, sign)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_fitted_and_recognised(shape):
    truth = spectrum(2, 4, shape, size=0.001)
    assert_right(fit_peaks(truth.x, truth.y, shape=shape), truth)
    chosen = fit_peaks(truth.x, truth.y, shape="auto")
    assert (chosen.shape, chosen.count) == (shape, 4)


def test_a_wrong_shape_is_told_of():
    truth = spectrum(0, 3, "lorentzian", size=0.005)
    assert "3 Lorentzian peaks" in str(fit_peaks(truth.x, truth.y).notices)
    assert not pair().notices


def test_each_peak_gets_its_own_form_only_where_they_differ():
    for own in (False, True):
        truth = spectrum(1, 5, "pseudo_voigt", size=0.001, own_forms=own)
        fit = fit_peaks(truth.x, truth.y, shape="pseudo_voigt")
        assert_right(fit, truth)
        assert ("eta1" in fit.params) == own


@pytest.mark.parametrize("baseline", BASELINES)
def test_baselines(baseline):
    truth = spectrum(4, 6, baseline=baseline)
    assert_right(fit_peaks(truth.x, truth.y), truth)


@pytest.mark.parametrize(("name", "terms"), [("constant", 1), ("straight", 2), ("curved", 3)])
def test_a_chosen_baseline_is_kept(name, terms):
    fit = fit_peaks(X, made(PAIR), 2, baseline=name)
    assert (fit.baseline, len(fit.params)) == (name, 6 + terms)


@pytest.mark.parametrize("noise", NOISES)
def test_noise_breeds_no_peaks(noise):
    for seed in range(4):
        empty, truth = (spectrum(seed, count, noise=noise, gaps=(1.2, 2)) for count in (0, 5))
        fit = fit_peaks(empty.x, empty.y)
        assert fit.table.empty and fit.has_notice("no_peaks") and not fit.failed
        assert_right(fit_peaks(truth.x, truth.y), truth)


def test_counts_are_fitted_by_their_likelihood():
    y = np.random.default_rng(3).poisson(made("20*gaussian(x - 40, 6) + 0.5", 0))
    fit = fit_peaks(X, y, noise="poisson")
    same = fitcore.fit_formula("a*gaussian(x - m, w) + c", X, y, noise="poisson")
    assert fit.params["height1"] == pytest.approx(same.params["a"], rel=1e-5)


def test_the_table_agrees_with_scipy_in_the_coordinates_of_area():
    def model(x, a1, p1, w1, a2, p2, w2, c0, c1):
        unit = np.sqrt(np.pi / np.log(16))
        bells = (
            a / (w * unit) * 16 ** -(((x - p) / w) ** 2) for a, p, w in ((a1, p1, w1), (a2, p2, w2))
        )
        return sum(bells) + c0 + c1 * x

    start, tight = [50, 40, 10, 25, 48, 8, 1, 0.01], {"xtol": 1e-14, "ftol": 1e-14}
    values, covariance = curve_fit(model, X, made(PAIR), start, **tight)
    table, errors = pair().table, np.sqrt(covariance.diagonal())
    names = ["area", "position", "fwhm"]
    np.testing.assert_allclose(table[names].to_numpy().ravel(), values[:6], rtol=1e-7)
    found = table[[f"{name}_stderr" for name in names]].to_numpy().ravel()
    np.testing.assert_allclose(found, errors[:6], rtol=1e-4)
    by_area = np.array([values[3], -values[0]]) / (values[0] + values[3]) ** 2
    share_error = np.sqrt(by_area @ covariance[np.ix_([0, 3], [0, 3])] @ by_area)
    np.testing.assert_allclose(table.share_stderr, share_error, rtol=1e-4)


def test_exact_points_give_exact_peaks():
    table = fit_peaks(X, made(PAIR, 0)).table
    np.testing.assert_allclose(table[["position", "height", "fwhm"]], [[40, 5, 10], [48, 3, 8]])


@pytest.mark.parametrize(
    ("unit", "origin", "gain"), [(1e-12, 0, 1e30), (1, 1e9, 1e-20), (-1, 0, 1)]
)
def test_units_and_order_do_not_matter(unit, origin, gain):
    order = np.random.default_rng(0).permutation(len(X))
    fit = fit_peaks((X * unit + origin)[order], made(PAIR)[order] * gain)
    np.testing.assert_allclose(
        sorted(fit.table.area / abs(unit * gain)), sorted(pair().table.area), 1e-5
    )


def test_a_common_width():
    fit = fit_peaks(
        X,
        made("2*gaussian(x - 30, 8) + gaussian(x - 35, 8) + gaussian(x - 70, 8)"),
        common_width=True,
    )
    assert fit.table.fwhm.tolist() == [fit.params["fwhm"]] * 3
    np.testing.assert_allclose(fit.table.position, [30, 35, 70], atol=0.2)


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_a_given_count_is_kept(count):
    fit = fit_peaks(X, made(PAIR), count, baseline="straight")
    assert fit.count == count
    assert fit.has_notice("other_count_better") == (count != 2)


def test_a_marginal_peak_is_called_so():
    fits = [fit_peaks(X, made(f"{PAIR} + {h}*gaussian(x - 80, 4)")) for h in np.arange(9) * 0.008]
    counts, unsure = [fit.count for fit in fits], [f.has_notice("count_uncertain") for f in fits]
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (2, 3)
    assert not unsure[0] and not unsure[-1] and any(unsure[counts.index(3) - 1 :][:2])


def test_edits():
    y = made(f"{PAIR} + 0.02*gaussian(x - 80, 4)")
    assert fit_peaks(X, y).count == 2
    added = fit_peaks(X, y, edits=[("add", 79)])
    np.testing.assert_allclose(added.table.position, [40, 48, 80], atol=2)
    assert fit_peaks(X, y, edits=[("add", 79), ("remove", 80), ("remove", 49)]).count == 1
    for edit in (("add", 400), ("remove", 95)):
        refused = fit_peaks(X, y, edits=[edit])
        assert refused.count == 2 and refused.has_notice("edit_refused")


def test_a_spike_is_no_peak():
    y = made(PAIR)
    y[[60, 200]] += 30
    fit, robust = fit_peaks(X, y), fit_peaks(X, y, loss="tukey")
    assert fit.data.left_out[0].rows.tolist() == [61, 201] and not robust.data.left_out
    for each in (fit, robust):
        np.testing.assert_allclose(each.table.area, pair().table.area, rtol=0.01)


def test_a_spike_in_counts_is_left_out_too():
    x = np.linspace(0, 10, 100)
    y = np.random.default_rng(0).poisson(100 * np.exp(-((x - 5) ** 2)) + 20)
    y[20] = 3000
    fit = fit_peaks(x, y, noise="poisson")
    assert fit.data.left_out[0].rows.tolist() == [21]
    assert fit.table.area.tolist() == pytest.approx([100 * np.pi**0.5], rel=0.1)


def test_the_tools_of_any_fit_work():
    fit = pair()
    np.testing.assert_allclose(sum(fit.components(X).values()), fit.predict(X))
    slope = np.diff(fit.predict([42 - 1e-5, 42 + 1e-5]))[0] / 2e-5
    assert fitcore.slope_at(fit, 42).value == pytest.approx(slope, rel=1e-7)
    assert fitcore.derive(fit, "position2 - position1").value == pytest.approx(8, abs=0.1)
    profile, linear = fitcore.profile_intervals(fit)["fwhm1"], fit.estimate.intervals()["fwhm1"]
    assert profile == pytest.approx(linear, rel=1e-3)
    names = [trace.name for trace in fit.figure().data]
    assert {"Peak 1", "Peak 2", "Baseline"} <= set(names)
    assert "Peak 1" not in [trace.name for trace in fit.figure(components=False).data]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_equation_draws_the_curve(shape):
    truth = spectrum(2, 3, shape, "wave")
    fit, namespace = fit_peaks(truth.x, truth.y, shape=shape), {}
    exec(fit.export("python"), namespace)
    curve, span = fit.predict(truth.x), np.ptp(truth.y)
    np.testing.assert_allclose(namespace["model"](truth.x), curve, atol=1e-9 * span)
    typed = evaluate_expression(fit.export("text").removeprefix("y = "), {"x": truth.x})
    np.testing.assert_allclose(typed, curve, atol=1e-3 * span)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"count": -1}, "whole number"),
        ({"count": 2.5}, "whole number"),
        ({"count": 150}, "from 0 to 100"),
        ({"shape": "round"}, "lorentzian"),
        ({"baseline": 3}, "straight"),
        ({"direction": "up"}, "dips"),
        ({"edits": [3.0]}, "pairs"),
        ({"edits": [("move", 3)]}, "pairs"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(InputError, match=words):
        fit_peaks(X, made(PAIR), **options)


def test_too_little_to_go_on():
    with pytest.raises(InputError, match="at least 8"):
        fit_peaks([1, 2, 3] * 4, range(12))
    assert fit_peaks(X, 0 * X + 3).count == fit_peaks(X, 0 * X).count == 0


def reference(name):
    if not (path := SHARED / "reference" / name).exists() and not os.environ.get("CI"):
        pytest.skip("the reference data are absent")
    return path


@pytest.mark.parametrize("name", ["Gauss1", "Gauss2", "Gauss3"])
def test_nist_peaks_lie_within_their_errors(name):
    cases = json.loads(reference("nist-nonlinear/cases.json").read_text())
    b = next(case["params"] for case in cases if case["name"] == name)
    points = np.loadtxt(reference(f"nist-nonlinear/{name}.csv"), delimiter=",", skiprows=1)
    table = fit_peaks(*points.T).table
    areas = np.sqrt(np.pi) * np.array([b["b3"] * b["b5"], b["b6"] * b["b8"]])
    assert (np.abs(table.area - areas) < 2 * table.area_stderr).all()
    np.testing.assert_allclose(table.area, areas, rtol=0.03)
    assert (np.abs(table.position - [b["b4"], b["b7"]]) < table.position_stderr).all()


def test_a_raman_spectrum():
    points = np.loadtxt(reference("experiments/raman_ls4.csv"), delimiter=",", skiprows=1)
    positions = fit_peaks(*points.T).table.position
    np.testing.assert_allclose(positions, [947, 1000, 1071, 1086, 1161], atol=0.5)


@pytest.mark.parametrize(("seed", "count"), [(2046, 25), (2059, 28), (2054, 29)])
def test_a_dense_crowd_is_not_taken_for_correlated_noise(seed, count):
    truth = spectrum(seed, count, gaps=(0.6, 1.2), size=0.003)
    fit = fit_peaks(truth.x, truth.y)
    assert count - 2 <= fit.count <= count and not fit.failed
    assert fit.rss < np.sum((truth.y - truth.clean) ** 2)


def test_uneven_noise_on_many_rows_adds_no_peaks():
    truth = spectrum(0, 4, noise="counts", rows=70_000, size=0.05)
    assert fit_peaks(truth.x, truth.y).table.area.tolist() == pytest.approx(truth.areas, rel=0.03)


@pytest.mark.parametrize("places", [(), (0.2, 0.5, 0.58)])
@pytest.mark.parametrize("seed", range(3))
def test_smoothed_noise_is_not_taken_for_a_crowd(places, seed):
    x = np.linspace(0, 1, 400)
    y = gaussian_filter1d(np.random.default_rng(seed).normal(1, 0.05, len(x)), 2)
    y += sum(np.exp(-(((x - place) / 0.03) ** 2)) for place in places)
    assert fit_peaks(x, y).table.position.tolist() == pytest.approx(places, abs=0.005)
