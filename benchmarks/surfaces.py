"""Polynomials under conditions, and surfaces: coverage, choice of degree and speed."""

import numpy as np
from numpy.polynomial import chebyshev
from scipy.optimize import linprog, minimize
from scipy.signal import lfilter

from benchmarks.harness import print_race, print_table
from fitcore import fit_polynomial, fit_surface, select_ridge

REPEATS = 300
BETWEEN = np.linspace(0, 1, 101)
CURVES = {
    "x⁴, through (1, 1), degree 4": (lambda x: x**4, {"through": [(1, 1)]}),
    "x⁴, increasing, degree 4": (lambda x: x**4, {"shape": "increasing"}),
    "flat, increasing, degree 4": (lambda x: 0 * x, {"shape": "increasing"}),
    "x⁴, non-negative, degree 4": (lambda x: x**4, {"shape": "non-negative"}),
    "a sine, ridge, degree 15": (lambda x: np.sin(2 * np.pi * x), None),
    "a line, ridge, degree 15": (lambda x: x, None),
    "Runge's function, ridge, degree 15": (lambda x: 1 / (1 + 25 * (2 * x - 1) ** 2), None),
}
SURFACES = [((1, 1), 1), ((2, 2), 2), ((3, 1), 3), ((3, 2), 5), ((2, 1, 3), 3)]


def coverage(truth, conditions, count):
    rng, x, hits = np.random.default_rng(1), np.linspace(0, 1, count), []
    for _ in range(REPEATS):
        y = truth(x) + rng.normal(0, 0.1, count)
        fit = fit_polynomial(x, y, 4, **conditions) if conditions else select_ridge(x, y).fit
        lower, upper = fit.interval(BETWEEN)
        hits.append((lower - 1e-9 <= truth(BETWEEN)) & (truth(BETWEEN) <= upper + 1e-9))
    return f"{np.mean(hits):.0%} ({np.mean(hits, axis=0).min():.0%})"


def surface(degrees, total, count, rng):
    scaled = rng.uniform(-1, 1, (len(degrees), count))
    terms = [term for term in np.ndindex(*np.add(degrees, 1)) if sum(term) <= total]
    sizes = rng.choice([-1, 1], len(terms)) * rng.uniform(0.5, 1.5, len(terms))
    y = sizes @ np.prod(scaled ** np.array(terms)[:, :, None], axis=1)
    columns = {f"x{at}": (u + 300) * 1e4**at for at, u in enumerate(scaled)}
    return columns, y + rng.normal(0, 0.01, count)


def found(degrees, total, count, outliers=0):
    rng, hits, repeats = np.random.default_rng(2), 0, REPEATS // 3
    for _ in range(repeats):
        columns, y = surface(degrees, total, count, rng)
        y[:outliers] += 10
        fit = fit_surface(columns, y)
        right = (*fit.degrees.values(), fit.total_degree) == (*degrees, total)
        hits += right and len(fit.excluded_rows) == outliers
    return f"{hits / repeats:.0%}"


def under_drift(side, rho):
    """How often a plane on a square grid gets degree 1."""
    a, b = (v.ravel() for v in np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    news = np.random.default_rng(4).normal(0, 0.05, (REPEATS // 3, len(a)))
    samples = a + 2 * b + lfilter([1], [1, -rho], news)
    return f"{np.mean([fit_surface({'a': a, 'b': b}, y).total_degree == 1 for y in samples]):.0%}"


def races():
    rng = np.random.default_rng(3)
    for count in (200, 10_000):
        x = np.linspace(-1, 1, count)
        y = np.tanh(3 * x) + rng.normal(0, 0.05, count)

        def program(x=x):
            y = np.sin(x)
            design, ones = chebyshev.chebvander(x, 5), np.ones((len(x), 1))
            rows = np.block([[design, -ones], [-design, -ones]])
            return linprog(np.eye(7)[-1], rows, np.append(y, -y), bounds=(None, None))

        def sequential(x=x, y=y):
            design = chebyshev.chebvander(x, 7) / np.sqrt(len(x))
            slopes = chebyshev.chebvander(2 * BETWEEN - 1, 6) @ chebyshev.chebder(np.eye(8))
            gram, moments = design.T @ design, design.T @ y / np.sqrt(len(x))
            rising = {"type": "ineq", "fun": lambda c: slopes @ c, "jac": lambda _: slopes}
            return minimize(
                lambda c: (c @ gram @ c / 2 - moments @ c, gram @ c - moments),
                np.zeros(8),
                jac=True,
                constraints=rising,
                tol=1e-14,
            )

        yield (
            f"minimax, degree 5, {count:,} rows",
            lambda x=x: fit_polynomial(x, np.sin(x), 5, minimax=True),
            {"linprog": program},
        )
        yield (
            f"increasing, degree 7, {count:,} rows",
            lambda x=x, y=y: fit_polynomial(x, y, 7, shape="increasing"),
            {"SLSQP, at 101 places only": sequential},
        )
    for count in (200, 1_000_000):
        columns, y = surface((3, 2), 5, count, rng)

        def plain(columns=columns, y=y):
            scaled = ((x - x.mean()) / x.std() for x in columns.values())
            return np.linalg.lstsq(chebyshev.chebvander2d(*scaled, (3, 2)), y)

        for name, degree in (("degrees 3 and 2", (3, 2)), ("degrees chosen", None)):
            yield (
                f"surface, {name}, {count:,} rows",
                lambda columns=columns, y=y, degree=degree: fit_surface(columns, y, degree),
                {"lstsq, given the degrees": plain},
            )


if __name__ == "__main__":
    rows = ([name, *(coverage(*case, n) for n in (20, 200))] for name, case in CURVES.items())
    print_table("Coverage of 95% bands (at the worst x)", ["curve", "20 rows", "200 rows"], rows)
    rows = (
        [*case, *(found(*case, n) for n in (30, 100, 1000)), found(*case, 100, 2)]
        for case in SURFACES
    )
    headers = ["degrees", "total", "30 rows", "100 rows", "1,000 rows", "100 with 2 outliers"]
    print_table("The true degrees", headers, rows)
    rows = ([side**2, *(under_drift(side, rho) for rho in (0, 0.6, 0.9))] for side in (7, 10, 20))
    print_table("A plane under drift", ["rows", "none", "0.6", "0.9"], rows)
    print_race("Speed", races())
