"""Splines and segments: accuracy, coverage and speed, beside SciPy, NumPy and pwlf."""

from functools import partial

import numpy as np
import pwlf
from scipy.interpolate import make_smoothing_spline

from benchmarks.harness import print_race, print_table
from fitcore import fit_segments, fit_spline
from simulations.smooth import CURVES, NOISE, TROUBLES, broken_line, troubled

SEEDS = range(1000, 1012)
ZIGZAGS = ((5, 40, 0.3), (5, 60, 0.3), (10, 200, 0.4), (16, 200, 0.2))


def spline_row(trouble, count=200):
    covered, ours, theirs = [], [], []
    for curve in CURVES:
        for seed in SEEDS:
            x, y, true = troubled(curve, trouble, seed, count)
            fit = fit_spline(x, y)
            low, high = fit.interval(x)
            covered.append(np.mean((low <= true) & (true <= high)))
            ours.append(np.mean((fit.predict(x) - true) ** 2))
            if trouble != "repeats":
                theirs.append(np.mean((make_smoothing_spline(x, y)(x) - true) ** 2))
    errors = (f"{np.median(e) ** 0.5 / NOISE:.2f}" if e else "refuses" for e in (ours, theirs))
    return trouble, f"{np.mean(covered):.1%}", *errors


def segments_row(count):
    right, covered = 0, []
    for seed in range(1000, 1060):
        x, y, breaks = broken_line(count, seed)
        if (fit := fit_segments(x, y)).count == count:
            right += 1
            covered += [
                a <= at <= b for at, (a, b) in zip(breaks, fit.break_intervals(), strict=True)
            ]
    return count, f"{right} of 60", f"{np.mean(covered):.1%}" if covered else ""


def zigzag_row(count, rows, noise):
    """The teeth are 2 high."""
    x = np.linspace(0, count, rows)
    samples = np.random.default_rng(1000).normal(2 * np.abs(x % 2 - 1), noise, (40, rows))
    return count, rows, noise, f"{sum(fit_segments(x, y).count == count for y in samples)} of 40"


def with_statistics(x, y):
    fit = fit_spline(x, y)
    return fit.r_squared, fit.notices, fit.interval(x[:200])


def races():
    x, y, _ = troubled("sine", "none", 0)
    yield (
        "Spline, 200 rows",
        partial(with_statistics, x, y),
        {"SciPy": partial(make_smoothing_spline, x, y)},
    )
    x, y = (np.random.default_rng(0).permutation(v) for v in troubled("sine", "none", 0, 10**6)[:2])
    yield (
        "Spline, 1e6 rows",
        partial(fit_spline, x, y),
        {"polyfit, degree 10": partial(np.polyfit, x, y, 10)},
    )
    for count in (2, 4):
        x, y, _ = broken_line(count, 0)
        theirs = partial(pwlf.PiecewiseLinFit(x, y, seed=0).fit, count)
        yield f"{count} segments, 200 rows", partial(fit_segments, x, y, count), {"pwlf": theirs}


if __name__ == "__main__":
    header = ["trouble", "95% band covers", "error / noise", "SciPy's"]
    print_table("Splines", header, map(spline_row, TROUBLES))
    print_table("Splines on 60 points", header, (spline_row(t, 60) for t in ("none", "drift")))
    header = ["segments", "number right", "95% interval of a break covers"]
    print_table("Segments", header, map(segments_row, (1, 2, 3, 6)))
    header = ["segments", "rows", "noise", "number right"]
    print_table("Zigzags", header, (zigzag_row(*case) for case in ZIGZAGS))
    print_race("Speed", races())
