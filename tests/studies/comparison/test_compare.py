"""Comparing fits, the lowest degree under a tolerance, and lookup tables."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fitcore
from fitcore.export.calibrations import c_lookup
from fitcore.studies.comparison import compare
from tests.export.samples import DECAY, X, decay, failed_fit
from tests.export.tools import in_c

Y = decay()


def is_nested(simpler, fuller):
    tests = fitcore.compare_fits({"simpler": simpler, "fuller": fuller}).tests
    return any(test.fuller == "fuller" for test in tests)


def fitted(model, **options):
    if isinstance(model, int):
        return fitcore.fit_polynomial(X, Y, model, **options)
    return fitcore.fit_formula(model, X, Y, **options)


@pytest.mark.parametrize(
    ("simpler", "fuller", "nested"),
    [
        (1, 3, True),
        (0, DECAY, True),
        ("a*(x - b)^2", 2, True),
        ("A*exp(-k*x)", DECAY, True),
        ("a/(x + b)", "(p + q*x)/(1 + r*x)", True),
        ("a*exp(-x/t)", "a*exp(-x/t) + b*exp(-x/u)", True),
        (1, "a*exp(-x/t) + b*x + c", True),
        (1, DECAY, False),
        (DECAY, 25, False),
        ("a/(x + b)", DECAY, False),
        (1, "a*x + b*x^2 + c*x^3", False),
    ],
)
def test_nesting_is_found_however_the_models_are_written(simpler, fuller, nested):
    assert is_nested(fitted(simpler), fitted(fuller)) == nested


def test_nesting_respects_fixed_values_and_bounds():
    assert is_nested(fitted(DECAY, fixed={"tau": 2}), fitted(DECAY))
    assert not is_nested(fitted("a*exp(-x/tau)"), fitted(DECAY, bounds={"c": (0.5, None)}))


def test_one_more_term_has_the_p_of_its_t_test():
    fits = {str(degree): fitted(degree) for degree in (3, 5, 6)}
    tests = {test.fuller: test for test in fitcore.compare_fits(fits).tests}
    assert [(test.simpler, test.extra_dof) for test in tests.values()] == [("3", 2), ("5", 1)]
    t = fits["6"].params["c6"] / fits["6"].stderr["c6"]
    assert tests["6"].f == pytest.approx(t**2)
    assert tests["6"].p == pytest.approx(2 * stats.t.sf(abs(t), len(X) - 7))


def test_the_true_model_leads():
    comparison = fitcore.compare_fits(
        {"cubic": fitted(3), "decay": fitted(DECAY), "line": fitted(1)}
    )
    assert comparison.best == "decay" and comparison.tied == ["decay"]
    assert sum(standing.weight for standing in comparison.standings.values()) == pytest.approx(1)
    assert [trace.name for trace in comparison.figure().data] == ["Data", "cubic", "decay", "line"]


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (lambda: fitcore.fit_polynomial(X[1:], Y[1:], 2), "different_points"),
        (lambda: fitcore.fit_polynomial(X, np.log(Y), 2), "different_points"),
        (lambda: fitted(2, sigma=0.1), "different_points"),
        (lambda: fitted(2, loss="huber"), "not_ranked"),
        (lambda: fitted(38), "not_ranked"),
        (failed_fit, "not_ranked"),
    ],
)
def test_what_cannot_be_compared_is_not(other, code):
    comparison = fitcore.compare_fits({"line": fitted(1), "other": other()})
    assert (comparison.best, comparison.standings, comparison.tests) == (None, {}, ())
    assert comparison.notices[0].code == code
    assert "ΔAICc" not in repr(comparison)


@given(st.floats(1e-9, 2))
def test_the_lowest_degree_is_the_first_within_the_tolerance(tolerance):
    y = np.exp(-X / 3)
    found = fitcore.lowest_degree(X, y, tolerance=tolerance)
    errors = [
        np.abs(np.polynomial.Chebyshev.fit(X, y, degree)(X) - y).max()
        for degree in range(found.best_degree + 1)
    ]
    assert errors[-1] <= tolerance * 1.001 < min(errors[:-1], default=np.inf) * 1.002


def test_a_tolerance_below_the_noise_says_how_near_it_came():
    with pytest.raises(fitcore.InputError, match=r"No degree up to 3 .* closest is degree 3"):
        fitcore.lowest_degree(X[::9], Y[::9], tolerance=1e-9)
    with pytest.raises(fitcore.InputError, match="above 0"):
        fitcore.lowest_degree(X, Y, tolerance=np.nan)


def test_a_lookup_table_is_as_short_as_its_tolerance_allows():
    # Straight lines at steps of h miss x^2 by h^2/4.
    table = fitcore.lookup_table(fitcore.fit_polynomial(X, X**2, 2), tolerance=0.0101)
    assert len(table.x) == 51
    assert table.worst_error == pytest.approx(0.01)


def test_a_lookup_table_in_c_has_the_stated_error(tmp_path):
    fit = fitcore.fit_formula(DECAY, X - 4, Y)
    table, x = fitcore.lookup_table(fit, 9), np.linspace(-5, 7, 481)
    for values in in_c([c_lookup(table), c_lookup(table, float32=True)], [[x]] * 2, tmp_path):
        error = np.abs(values - fit.predict(np.clip(x, -4, 6))).max()
        assert error == pytest.approx(table.worst_error, rel=1e-2)


def test_a_jump_cannot_be_tabulated():
    with pytest.raises(fitcore.InputError, match="jump"):
        fitcore.lookup_table(fitted("a*step(x - 3.3333) + b"), tolerance=1e-3)


def test_absolute_errors_compare_nested_fits_by_chi_square():
    x = np.linspace(0, 1, 6)
    y = np.random.default_rng(1).normal(x**2, 0.05)
    line, bent = (fitcore.fit_polynomial(x, y, degree, sigma=0.05) for degree in (1, 2))
    comparison = fitcore.compare_fits({"line": line, "bent": bent})
    (test,) = comparison.tests
    assert test.p == pytest.approx(stats.chi2.sf(line.rss - bent.rss, 1))
    assert "Δχ²" in repr(comparison) and not comparison.notices

    def compared(**errors):
        fits = {str(d): fitcore.fit_polynomial(x, y, d, **errors) for d in (1, 2)}
        return fitcore.compare_fits(fits)

    assert compared(sigma=0.002).tests[0].p == pytest.approx(compared().tests[0].p)
    stated = compared(sigma=0.002, noise="constant")
    assert [n.code for n in stated.notices] == ["chi_square_unlikely"]


def test_error_bars_that_are_too_small_favour_no_extra_parameters():
    x = np.linspace(0, 1, 20)
    y = np.random.default_rng(0).normal(x, 0.05)
    tight, plain = (
        fitcore.compare_fits({str(d): fitcore.fit_polynomial(x, y, d, sigma=s) for d in (1, 2, 5)})
        for s in (0.002, None)
    )
    assert tight.best == plain.best
    assert [test.p for test in tight.tests] == pytest.approx([test.p for test in plain.tests])
    aicc = {row[0]: row[5] - row[6] for row in tight.describe().grids[0].rows}
    assert [*aicc.values()] == pytest.approx([aicc["1"]] * 3)


def test_counts_are_ranked_also_where_one_model_misses_them_widely():
    x = np.linspace(0, 10, 40)
    y = np.random.default_rng(0).poisson(300 * np.exp(-x / 2) + 40)
    formulas = {"bare": "a*exp(-x/tau)", "offset": DECAY}
    fits = {name: fitcore.fit_formula(f, x, y, noise="poisson") for name, f in formulas.items()}
    comparison = fitcore.compare_fits(fits)
    assert comparison.best == "offset" and comparison.tests[0].p < 1e-10


def test_many_fits_need_few_searches_and_keep_their_tests(monkeypatch):
    fits = {model.name: model.fit(X + 0.1, Y) for model in fitcore.library_models()[:40]}
    searches, search = [], compare.find_minimum
    monkeypatch.setattr(compare, "find_minimum", lambda *a: searches.append(1) or search(*a))
    simpler = {test.fuller: test.simpler for test in fitcore.compare_fits(fits).tests}
    assert len(searches) <= 2 * len(fits)
    assert simpler["Quartic"] == "Cubic"
    assert simpler["Exponential decay on a slope"] == "Exponential decay to a level"
    assert simpler["Power law with offset"] in ("Power law", "Straight line", "Square root")
