"""Polynomials in several variables."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fitcore import InputError
from fitcore.models.surface.fitting import fit_surface
from tests.export.tools import in_python


def sample(seed, degrees, total, count=150, noise=0.01):
    rng = np.random.default_rng(seed)
    scaled = rng.uniform(-1, 1, (len(degrees), count))
    terms = [term for term in np.ndindex(*np.add(degrees, 1)) if sum(term) <= total]
    design = np.prod(scaled ** np.array(terms)[:, :, None], axis=1).T
    y = design @ (rng.choice([-1, 1], len(terms)) * rng.uniform(0.5, 1.5, len(terms)))
    return dict(zip("abc", scaled, strict=False)), y + rng.normal(0, noise, count), terms, design


@pytest.mark.parametrize("seed", range(3))
def test_values_and_errors_are_the_textbooks(seed):
    columns, y, terms, design = sample(seed, (3, 2), 4)
    fit = fit_surface(columns, y, {"b": 2, "a": 3}, total_degree=4)
    values, (rss,), *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * rss / (len(y) - len(terms)))
    names = [f"c{i}{j}" for i, j in terms]
    assert [fit.params[name] for name in names] == pytest.approx(values, rel=1e-10)
    assert [fit.stderr[name] for name in names] == pytest.approx(errors, rel=1e-8)
    assert [len(fit_surface(columns, y, degree).params) for degree in (2, (2, 2))] == [6, 9]


@pytest.mark.parametrize(
    ("degrees", "total", "count"),
    [((1, 1), 2, 150), ((2, 0), 2, 150), ((6, 1), 6, 150), ((2, 1, 3), 3, 150), ((3, 2), 4, 5000)],
)
def test_the_true_degrees_are_chosen_in_any_units(degrees, total, count):
    hits = 0
    for seed in range(5):
        columns, y, *_ = sample(seed, degrees, total, count)
        fit = fit_surface(columns, y)
        moved = {n: (x + 1e4) * 1e-9 ** (1 - at) for at, (n, x) in enumerate(columns.items())}
        assert fit_surface(moved, 1e8 * y).residuals / 1e8 == pytest.approx(fit.residuals, abs=1e-9)
        hits += (*fit.degrees.values(), fit.total_degree) == (*degrees, total)
    assert hits >= 4


def test_exact_data_give_exact_coefficients_and_no_spare_terms():
    t, p = (v.ravel() for v in np.meshgrid(np.arange(2000.0, 2012), np.arange(1.0, 8) * 1024))
    fit = fit_surface({"T": t, "P": p}, 3 + t**2 * p - 5 * p)
    expected = {"c00": 3, "c10": 0, "c01": -5, "c20": 0, "c11": 0, "c21": 1}
    assert fit.params == pytest.approx(expected, abs=1e-2, rel=1e-6)


def test_the_exported_function_keeps_its_digits_far_from_zero():
    columns, y, *_ = sample(0, (4, 3), 4)
    columns = {"time (s)": 1.7e9 + 100 * columns["a"], "c00": 1e-9 * columns["b"]}
    fit = fit_surface(columns, y, (4, 3))
    (values,) = in_python([fit.export("python")], [list(columns.values())])
    assert values == pytest.approx(fit.predict(columns), abs=1e-12)


def test_outliers_and_copies_do_not_mislead_the_choice():
    columns, y, *_ = sample(1, (3, 1), 3, 80)
    copied = fit_surface({name: np.tile(x, 5) for name, x in columns.items()}, np.tile(y, 5))
    y[[4, 50]] += 20
    fit, robust = fit_surface(columns, y), fit_surface(columns, y, loss="tukey")
    assert fit.degrees == robust.degrees == copied.degrees == {"a": 3, "b": 1}
    assert fit.excluded_rows == (5, 51) and fit.notices[0].level == "warning"
    assert not fit_surface(columns, y, allowances=False).excluded_rows


def test_a_degree_that_would_swing_between_a_grids_lines_is_held_down():
    a, b = (v.ravel() for v in np.meshgrid(np.linspace(0, 1, 12), [1, 2, 5, 10, 20, 50, 100.0]))
    noise = np.random.default_rng(0).normal(0, 1e-3, len(a))
    root = fit_surface({"a": a, "b": b}, a * np.sqrt(b) + noise)
    assert root.has_notice("degree_held_down") and 7 < root.predict({"a": 1, "b": 75}) < 10
    assert fit_surface({"a": a, "b": b}, a + (b / 50) ** 4 + noise).degrees == {"a": 1, "b": 4}


A, B = np.arange(12.0), np.arange(12.0) % 3


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (A, {}, "two or more"),
        ({"a": A, "b": 0 * B}, {}, "b is constant"),
        ({"a": A, "b": B}, {"degree": (1, 3)}, "only 3 different"),
        ({"a": A, "b": B}, {"degree": (1, 1, 1)}, "one degree for each"),
        ({"a": A, "b": B}, {"degree": {"a": 1, "z": 1}}, "one degree for each"),
        ({"a": A, "b": B}, {"degree": "2"}, "whole number"),
        ({"a": A, "b": B}, {"degree": (2, 1), "total_degree": 1}, "below"),
        ({"a": A, "b": B}, {"total_degree": 1}, "needs a degree"),
        (dict.fromkeys("abcdefghijkl", A), {"degree": 10}, "limit is 300"),
    ],
)
def test_refusals(x, options, words):
    with pytest.raises(InputError, match=words):
        fit_surface(x, A, **options)


@pytest.mark.parametrize("side", [15, 45])
@pytest.mark.parametrize("seed", range(3))
def test_drifting_noise_adds_no_degrees(side, seed):
    a, b = (v.ravel() for v in np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    news = np.random.default_rng(seed).normal(0, 0.05, len(a))
    fit = fit_surface({"a": a, "b": b}, a + 2 * b + lfilter([1], [1, -0.9], news))
    assert fit.total_degree == 1 and fit.has_notice("drift_allowed_for")
    assert not fit_surface({"a": a, "b": b}, a + 2 * b + news).has_notice("drift_allowed_for")
