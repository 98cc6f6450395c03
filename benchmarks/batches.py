"""`fit_many` beside a loop of `curve_fit`, and the cost of a global fit."""

import warnings

import numpy as np
from scipy.optimize import curve_fit

import fitcore
from benchmarks.harness import best_times, duration, print_race, print_table

X = np.linspace(0, 10, 100)
MODELS = {
    "decay": (
        "a*exp(-x/tau) + c",
        lambda x, a, tau, c: a * np.exp(-x / tau) + c,
        {"a": (1, 5), "tau": (0.8, 4), "c": (-1, 1)},
    ),
    "peak": (
        "a*exp(-(x - m)^2/(2*s^2)) + c",
        lambda x, a, m, s, c: a * np.exp(-((x - m) ** 2) / (2 * s**2)) + c,
        {"a": (1, 5), "m": (4, 6), "s": (0.6, 1.4), "c": (-1, 1)},
    ),
}


def curves(name, count):
    _, function, ranges = MODELS[name]
    rng = np.random.default_rng(count)
    truth = [rng.uniform(*ends, (count, 1)) for ends in ranges.values()]
    return function(X, *truth) + rng.normal(0, 0.05, (count, len(X)))


def races():
    for name, (formula, function, ranges) in MODELS.items():
        rows, start = curves(name, 5000), {key: np.mean(ends) for key, ends in ranges.items()}

        def loop(function=function, rows=rows, start=start):
            return [curve_fit(function, X, y, list(start.values()))[0] for y in rows]

        theirs = np.array(loop())
        for label, given in (("same start", start), ("no start", None)):

            def ours(formula=formula, rows=rows, given=given):
                return fitcore.fit_many(formula, X, rows, start=given).table

            # curve_fit ends at a negative width now and then.
            np.testing.assert_allclose(abs(ours()[list(ranges)]), abs(theirs), rtol=1e-4, atol=1e-5)
            yield f"5,000 {name}s, {label}", ours, {"curve_fit loop": loop}


def global_rows():
    for count in (100, 1000, 10_000):
        rows = curves("decay", count)
        (seconds,) = best_times(
            lambda rows=rows: fitcore.fit_many(MODELS["decay"][0], X, rows, shared=["tau"])
        )
        yield f"{count:,}", duration(seconds), duration(seconds / count)


def main():
    warnings.simplefilter("ignore", RuntimeWarning)  # The peer overflows on its way.
    print_race("Many curves of 100 points", races())
    print_table(
        "A global fit with one shared parameter", ["curves", "time", "per curve"], global_rows()
    )


if __name__ == "__main__":
    main()
