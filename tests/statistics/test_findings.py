"""What a fit must say of itself, and what it must not."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from fitcore import fit_formula, fit_many, fit_polynomial, rank_models
from fitcore.statistics.findings import Finding
from simulations.reference import SHARED
from tests.reference import needs_shared

X = np.linspace(0, 10, 50)
HOURS = np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
ORAL = "4*ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))"


def noisy(clean, sigma=0.05, seed=0):
    return np.random.default_rng(seed).normal(clean, sigma)


def notice(fit, code):
    return next(notice for notice in fit.notices if notice.code == code)


def oral(ka, ke=0.1):
    return 8 * ka / (ka - ke) * (np.exp(-ke * HOURS) - np.exp(-ka * HOURS))


def rate(code, make, count=200):
    return np.mean([make(np.random.default_rng(seed)).has_notice(code) for seed in range(count)])


@pytest.mark.parametrize("start", [None, {"ka": 1, "V": 1, "ke": 0.2}])
def test_twins_are_named_and_offered(start):
    y = noisy(oral(1.5), 0.2)
    fit = fit_formula(ORAL, HOURS, y, start=start)
    (twin,) = fit.evidence.rivals
    assert fit.params["ka"] > fit.params["ke"] == pytest.approx(twin.params["ka"])
    other = fit_formula(ORAL, HOURS, y, start=notice(fit, "twin_solution").remedy.start)
    assert other.params == pytest.approx(twin.params) and other.rss == pytest.approx(fit.rss)


def test_a_twin_that_is_no_swap_is_found_by_the_search():
    x = np.linspace(-8, 8, 100)
    fit = fit_formula("a*(q + x/w)^2/(1 + (x/w)^2) + c", x, noisy((2 + x) ** 2 / (1 + x**2)))
    assert fit.evidence.rivals[0].params["q"] == pytest.approx(-1 / fit.params["q"])


@pytest.mark.parametrize(
    ("formula", "clean"),
    [
        ("a*exp(-x/s) + b*exp(-x/t)", 3 * np.exp(-X / 0.6) + np.exp(-X / 5)),
        ("a*(exp(-k*x) - exp(-m*x))", 4 * (np.exp(-0.3 * X) - np.exp(-2 * X))),
        ("c + a/(1 + exp(-k*(x - m)))", 1 + 2 / (1 + np.exp(5 - X))),
        ("a*cos(w*(x - s))^2 + c", np.cos(2 * X + 1) ** 2),
    ],
)
def test_signs_phases_and_the_order_of_like_terms_make_no_twins(formula, clean):
    assert not fit_formula(formula, X, noisy(clean, 0.01)).notices


@pytest.mark.parametrize("count", [5, 60])
def test_a_batch_stays_on_one_branch_and_moves_as_one(count):
    curves = noisy([oral(ka) for ka in np.geomspace(0.5, 4, count)], 0.1)
    batch = fit_many(ORAL, HOURS, curves)
    moved = fit_many(ORAL, HOURS, curves, start=notice(batch, "twin_solution").remedy.start)
    assert (batch.params["ka"] > batch.params["ke"]).all()
    assert moved.params["ka"] == pytest.approx(batch.params["ke"], rel=1e-4)


@needs_shared
def test_theophylline_subjects_share_the_usual_branch():
    frame = pd.read_csv(SHARED / "reference" / "experiments" / "theoph.csv")
    subjects = [rows for _, rows in frame.groupby("Subject")]
    columns = [{"x": rows["Time"], "Dose": rows["Dose"]} for rows in subjects]
    batch = fit_many(ORAL.replace("4*", "Dose*"), columns, [rows["conc"] for rows in subjects])
    assert (batch.params["ka"] > batch.params["ke"]).all()
    assert np.log(2) / batch.params["ke"][1] == pytest.approx(6.8, abs=0.05)


def test_terms_that_cancel_are_named_and_never_offered_as_better():
    formula, x = "a*exp(-((x - m)/v)^2) + b*exp(-((x - n)/w)^2)", np.linspace(-4, 4, 100)
    # A flat top is two peaks side by side, or a little better a tall one less another.
    y = noisy(np.exp(-(x**2)) * (1 + 2 * x**2), 0.03, 2)
    fit = fit_formula(formula, x, y)
    told = notice(fit, "terms_cancel")
    assert told.level == "warning" and "a = " in told.message and "b = " in told.message
    sound = fit_formula(formula, x, y, start=told.remedy.start, always_search=True)
    assert min(sound.params["a"], sound.params["b"]) > 0 and sound.evidence.better is None


@pytest.mark.parametrize(
    ("formula", "clean", "options", "words"),
    [
        ("h/(1 + exp(-(u + w*x)))", 2.0 * (X > 6), {}, "a step near x = 6.02"),
        ("d + (a - d)/(1 + (x/c)^b)", 1 + 2.0 * (X > 3), {}, "a step near x = 2.9"),
        ("a*exp(-x/t) + c", X + 0.01 * X**2, {"bounds": {"t": (0, None)}}, "a straight line"),
        ("K/(1 + exp(-r*(x - m)))", np.exp(X / 4 + X**2 / 500), {}, "an exponential"),
    ],
)
def test_a_minimum_at_infinity_is_named_with_its_limit(formula, clean, options, words):
    ripple = -0.02 * np.sign(np.gradient(np.gradient(clean))) * (np.ptp(clean) == 2)
    fit = fit_formula(formula, X, noisy(clean + ripple, 0.005), **options)
    assert not fit.converged and words in notice(fit, "minimum_at_infinity").message
    assert "remove" not in " ".join(map(str, fit.notices))


def test_a_formula_that_is_redundant_by_design_has_no_limit():
    fit = fit_formula("a*exp(b - k*x)", X, noisy(np.exp(-X / 3)))
    assert fit.converged and "cannot be told apart" in notice(fit, "redundant_parameters").message


@pytest.mark.parametrize("formula", ["a*exp(-x/tau)", "a*exp(-x/tau) + c"])
@pytest.mark.parametrize(("origin", "unit"), [(1990, 1), (45_000, 3), (1.7e9, 180)])
def test_a_decay_far_from_zero_offers_the_shifted_formula(formula, origin, unit):
    x, y = origin + unit * X, noisy(3 * np.exp(-X / 2))
    first = fit_formula(formula, x, y).notices[0]
    assert first.code == "far_from_zero"
    assert fit_formula(first.remedy.formula, x, y).params["tau"] == pytest.approx(2 * unit, rel=0.1)


def test_a_line_through_a_short_decay_leaves_a_pattern():
    x = np.linspace(0, 10, 10)
    line = lambda rng: fit_polynomial(x, rng.normal(3 * np.exp(-x / 3), 0.05), 1)  # noqa: E731
    assert rate("residual_structure", line, 50) == 1


def test_a_wave_that_misses_its_replicates_lacks_fit():
    x, rng = np.repeat(np.linspace(0, 10, 9), 4), np.random.default_rng(0)
    y = rng.normal(np.sin(x) + np.repeat(0.2 * (-1) ** np.arange(9), 4), 0.03)
    assert fit_formula("a*sin(w*x + p) + c", x, y).has_notice("residual_structure")


@pytest.mark.parametrize("count", [8, 50, 5000])
def test_a_row_that_moves_the_slope_is_named(count):
    x = np.append(np.linspace(0, 10, count), 8 * count**0.5)
    told = notice(fit_polynomial(x, noisy(2 * x + 3 * x * (x > 10), 0.2), 1), "influential_row")
    assert told.remedy.exclude == (count + 1,)
    assert float(told.message.split("c1 from about ")[1].split()[0]) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("shuffled", [False, True])
def test_correlated_residuals_are_seen_among_many_rows(shuffled):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 200_000)
    y = x + lfilter([1], [1, -0.3], rng.normal(size=len(x)))
    rows = rng.permutation(len(x)) if shuffled else slice(None)
    # So many rows are not sorted to look for drift.
    found = Finding.RESIDUAL_STRUCTURE if shuffled else Finding.CORRELATED_NOISE
    assert [told.code for told in fit_polynomial(x[rows], y[rows], 1).notices] == [found]


def test_a_running_total_is_named():
    def line(rng):
        return fit_polynomial(np.arange(40), rng.poisson(20, 40).cumsum(), 1)

    assert rate("running_total", line, 50) >= 0.9
    named = pd.Series([5, 9, 16, 20, 26, 30], name="Cumulative sales")
    assert fit_polynomial(np.arange(6), named, 1).has_notice("running_total")


def test_a_narrow_peak_between_the_sampled_rows_is_ranked():
    x = np.linspace(0, 100, 400_000)
    y = noisy(1000 * np.exp(-((x - 61.2345) ** 2) / (2 * 0.0008**2)), 1)
    ranking = rank_models(x, y, models=["Constant", "Gaussian peak"])
    assert ranking.best.params["mu"] == pytest.approx(61.2345, abs=1e-4)


@pytest.mark.parametrize(("count", "repeats"), [(6, 1), (10, 1), (30, 1), (6, 3), (6000, 1)])
def test_a_right_model_is_seldom_warned_of(count, repeats):
    x = np.repeat(np.linspace(0, 1, count), repeats)
    fits = [fit_polynomial(x, noisy(3 * x, 0.03, seed), 1) for seed in range(300)]
    assert sum(any(n.level == "warning" for n in fit.notices) for fit in fits) <= 4


@pytest.mark.parametrize(("size", "count"), [(30, 100), (50, 80)])
def test_many_variables_raise_no_false_alarm(size, count):
    formula = " + ".join(f"b{at}*x{at}" for at in range(1, size + 1))

    def fit(rng):
        columns = {f"x{at}": rng.normal(size=count) for at in range(1, size + 1)}
        return fit_formula(formula, columns, rng.normal(sum(columns.values()), 0.1))

    assert rate("residual_structure", fit, 50) <= 0.02


@pytest.mark.parametrize("loss", ["huber", "cauchy", "tukey"])
@pytest.mark.parametrize("step", [1, 0.0625])
def test_robust_errors_survive_readings_that_tie(loss, step):
    y = step * noisy(np.full(50, 5.0), 0.45).round()
    robust, plain = (fit_polynomial(X, y, 1, loss=name) for name in (loss, None))
    assert robust.stderr["c1"] == pytest.approx(plain.stderr["c1"], rel=0.3)


def test_a_robust_fit_keeps_the_size_of_absolute_errors():
    y = noisy(2 * X, 0.1)
    robust, plain = (fit_polynomial(X, y, 1, sigma=1, loss=name) for name in ("tukey", None))
    assert robust.stderr == pytest.approx(plain.stderr, rel=0.05)
    assert not robust.estimate.down_weighted.any() and robust.has_notice("chi_square_unlikely")


@pytest.mark.parametrize("bounds", [None, {"c": (0, None)}])
@pytest.mark.parametrize("seed", range(3))
def test_a_parameter_at_the_end_of_its_range_is_no_limit_and_no_twin(seed, bounds):
    x = np.linspace(0, 5, 40)
    y = np.random.default_rng(seed).normal(3 * np.exp(-x / 1.5) - 0.2, 0.03)
    fit = fit_formula("a*exp(-x/tau) + sqrt(c)", x, y, bounds=bounds)
    assert fit.converged and fit.rss == pytest.approx(fit_formula("a*exp(-x/tau)", x, y).rss)
    assert not fit.has_notice(Finding.MINIMUM_AT_INFINITY, Finding.TWIN_SOLUTION)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [9, 2002, 2500])
def test_one_reading_among_zeros_is_named_without_a_numerical_warning(count):
    fit = fit_formula("a*x^2", np.arange(count), [0] * (count - 1) + [1])
    assert fit.has_notice(Finding.INFLUENTIAL_ROW)


def test_a_finding_equals_its_code_and_chooses_its_sentence_by_its_facts():
    one, two = Finding.REDUNDANT_PARAMETERS(name="{a}"), Finding.REDUNDANT_PARAMETERS(names="a, b")
    assert (one.code, one.level) == ("redundant_parameters", "warning")
    assert one.message.startswith("{a} is not") and two.message.startswith("a, b cannot")


@pytest.mark.parametrize("count", [100, 1000])
def test_a_gross_outlier_that_moves_nothing_is_named_for_the_errors(count):
    x = np.linspace(0, 10, count)
    y = np.random.default_rng(0).normal(3 * x + 1, 0.02)
    y[count // 2] += 1
    fit = fit_polynomial(x, y)
    (told,) = (each for each in fit.notices if each.code == "influential_row")
    rest = fit_polynomial(np.delete(x, count // 2), np.delete(y, count // 2))
    factor = float(told.message.split("errors ")[1].split()[0])
    assert factor == pytest.approx(fit.stderr["c1"] / rest.stderr["c1"], rel=0.01)
    assert told.remedy.exclude == (count // 2 + 1,)
    assert fit_many("a*x + b", x, [y, y]).notes[0] == told.message
    assert fit_polynomial(x, y, sigma=0.02).has_notice(Finding.INFLUENTIAL_ROW)
