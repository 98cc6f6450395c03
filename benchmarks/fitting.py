"""The library's fits beside NumPy, SciPy, statsmodels and lmfit."""

import tracemalloc
import warnings

import lmfit
import numpy as np
import statsmodels.api as sm
from scipy.optimize import curve_fit

import fitcore
from benchmarks.harness import best_times, duration, print_race, print_table

SIZES = (100, 10_000, 1_000_000)


def peak(x, a, m, s, b, t, c):
    return a * np.exp(-((x - m) ** 2) / (2 * s**2)) + b * np.exp(-x / t) + c


def ringing(x, a, t, w, p, b, c):
    return a * np.exp(-x / t) * np.sin(w * x + p) + b * x + c


# A formula, the same in Python, true values, and a start that a careful user might read off a plot.
MODELS = {
    "peak on a decay": (
        "a*exp(-(x - m)^2/(2*s^2)) + b*exp(-x/t) + c",
        peak,
        {"a": 3.0, "m": 6.0, "s": 0.5, "b": 5.0, "t": 2.0, "c": 1.0},
        {"a": 2.0, "m": 5.7, "s": 0.8, "b": 4.0, "t": 3.0, "c": 0.5},
    ),
    "ringing on a slope": (
        "a*exp(-x/t)*sin(w*x + p) + b*x + c",
        ringing,
        {"a": 2.0, "t": 4.0, "w": 3.0, "p": 0.7, "b": 0.2, "c": -1.0},
        {"a": 1.5, "t": 3.0, "w": 2.9, "p": 0.3, "b": 0.1, "c": -0.5},
    ),
}


def complete(fit):
    """All that a user is shown, so that nothing lazy escapes the clock."""
    return (
        fit.params,
        fit.stderr,
        fit.notices,
        fit.r_squared,
        fit.estimate.aicc,
        fit.estimate.intervals(),
    )


def model_data(name, count):
    _, function, truth, _ = MODELS[name]
    x = np.linspace(0, 10, count)
    return x, function(x, **truth) + np.random.default_rng(count).normal(0, 0.1, count)


def polynomial_data(count, spacing="uniform"):
    rng = np.random.default_rng(count)
    x = rng.uniform(-3, 5, count) if spacing == "uniform" else rng.normal(1, 1, count)
    return x, np.sin(x) + rng.normal(0, 0.1, count)


def polynomial_races():
    for count, spacing in [*((count, "uniform") for count in SIZES), (SIZES[-1], "normal")]:
        x, y = polynomial_data(count, spacing)
        yield (
            f"degree 10, {count:,} rows, {spacing} x",
            lambda x=x, y=y: complete(fitcore.fit_polynomial(x, y, 10)),
            {
                "polyfit": lambda x=x, y=y: np.polyfit(x, y, 10),
                "Polynomial.fit": lambda x=x, y=y: np.polynomial.Polynomial.fit(x, y, 10),
            },
        )


def statistics_races():
    x = np.linspace(0, 10, SIZES[0])
    y = np.random.default_rng(0).normal(1 + 2 * x - 0.3 * x**2 + 0.02 * x**3, 0.3)

    def ours():
        return fitcore.fit_polynomial(x, y, 3)

    def theirs():
        return sm.OLS(y, np.vander(x, 4)).fit()

    yield (
        "a cubic, 100 rows: values, errors and R²",
        lambda: ((fit := ours()).params, fit.stderr, fit.r_squared),
        {"OLS": lambda: ((fit := theirs()).params, fit.bse, fit.rsquared)},
    )
    yield (
        "the same with intervals, tests and diagnostics",
        lambda: (complete(fit := ours()), fit.estimate.p_values, fit.regression_f),
        {"OLS and summary()": lambda: theirs().summary()},
    )


def refit_loop(x, y):
    for held in np.array_split(np.random.default_rng(0).permutation(len(x)), 5):
        rest = np.delete(np.arange(len(x)), held)
        train, test = (x[rest], y[rest]), (x[held], y[held])
        for degree in range(21):
            curve = np.polynomial.Polynomial.fit(*train, degree)
            np.mean((curve(test[0]) - test[1]) ** 2)


def degree_races():
    for count in (100, 10_000, 100_000):
        x, y = polynomial_data(count)
        yield (
            f"degrees 0 to 20, 5 folds, {count:,} rows",
            lambda x=x, y=y: fitcore.select_degree(x, y, max_degree=20, method="kfold").table,
            {"refit loop": lambda x=x, y=y: refit_loop(x, y)},
        )


def formula_races():
    for name, (formula, function, _, start) in MODELS.items():
        for count in SIZES:
            x, y = model_data(name, count)
            peers = {
                "curve_fit": lambda x=x, y=y, f=function, p=start: curve_fit(
                    f, x, y, list(p.values())
                )
            }
            theirs = next(iter(peers.values()))()[0]
            races = [("same start", start, peers), ("no start", None, peers)]
            if count == SIZES[0]:
                model = lmfit.Model(function)
                races.append(
                    (
                        "same start",
                        start,
                        {"lmfit": lambda m=model, x=x, y=y, p=start: m.fit(y, x=x, **p)},
                    )
                )
            for label, given, rivals in races:
                ours = fitcore.fit_formula(formula, x, y, start=given)
                np.testing.assert_allclose(list(ours.params.values()), theirs, rtol=1e-4)
                yield (
                    f"{name}, {count:,} rows, {label}",
                    lambda f=formula, x=x, y=y, p=given: complete(
                        fitcore.fit_formula(f, x, y, start=p)
                    ),
                    rivals,
                )


def megabytes(job):
    tracemalloc.start()
    job()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size / 1e6


def growth_rows():
    name = next(iter(MODELS))
    formula, _, _, start = MODELS[name]
    jobs = {
        "degree 10": (polynomial_data, lambda x, y: fitcore.fit_polynomial(x, y, 10)),
        "formula, from a start": (
            lambda n: model_data(name, n),
            lambda x, y: fitcore.fit_formula(formula, x, y, start=start),
        ),
        "formula, no start": (
            lambda n: model_data(name, n),
            lambda x, y: fitcore.fit_formula(formula, x, y),
        ),
    }
    for label, (make, fit) in jobs.items():
        runs = [lambda xy=xy, fit=fit: complete(fit(*xy)) for xy in map(make, (10**6, 10**7))]
        times, sizes = best_times(*runs), [megabytes(run) for run in runs]
        yield [
            label,
            *map(duration, times),
            f"{times[1] / times[0]:.1f}×",
            *(f"{size:.0f} MB" for size in sizes),
        ]


def main():
    warnings.simplefilter("ignore", np.exceptions.RankWarning)
    print_race("Polynomials", polynomial_races())
    print_race("A small regression", statistics_races())
    print_race("Degree selection", degree_races())
    print_race("Formulas with six parameters", formula_races())
    header = ["job", "1e6 rows", "1e7 rows", "ratio", "memory at 1e6", "at 1e7"]
    print_table("Growth with the number of rows", header, growth_rows())


if __name__ == "__main__":
    main()
