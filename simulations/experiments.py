"""Experiments whose truth is known: groups that do not differ, and standards with unknowns."""

import numpy as np

import fitcore
from fitcore.studies.calibration.unknowns import read_unknowns

FOUR_PARAMETERS = "bottom + (top - bottom)*x^h/(EC50^h + x^h)"
TRUTH = {"bottom": 10.0, "top": 100.0, "h": 1.3, "EC50": 3.0}
BOUNDS = {"h": (0, None), "EC50": (0, None)}
DOSES = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100])


def response(x, EC50=TRUTH["EC50"]):
    rise = x ** TRUTH["h"] / (EC50 ** TRUTH["h"] + x ** TRUTH["h"])
    return TRUTH["bottom"] + (TRUTH["top"] - TRUTH["bottom"]) * rise


def dose_responses(rng, groups, halves=None, **options):
    """A batch with a curve for each (replicates, noise) in `groups`, by default all alike."""
    xs = [np.repeat(DOSES, replicates) for replicates, _ in groups]
    halves = halves or [TRUTH["EC50"]] * len(groups)
    ys = [
        rng.normal(response(x, half), noise)
        for x, half, (_, noise) in zip(xs, halves, groups, strict=True)
    ]
    return fitcore.fit_many(FOUR_PARAMETERS, xs, ys, start=TRUTH, bounds=BOUNDS, **options)


def unknowns_covered(rng, places, deviation, replicates=1, **options):
    """For one standard curve, whether the interval of a sample at each place holds it.

    `deviation` gives the noise at each y.
    """
    x = np.repeat(DOSES, 3)
    y = rng.normal(response(x), deviation(response(x)))
    fit = fitcore.fit_formula(FOUR_PARAMETERS, x, y, start=TRUTH, bounds=BOUNDS, **options)
    clean = np.tile(response(places)[:, None], replicates)
    found = read_unknowns(fit, rng.normal(clean, deviation(clean))).sample_columns
    return (found["lower"] <= places) & (places <= found["upper"])


DECAY, DECAY_TAU = "a*exp(-x/tau) + c", 2.5


def _drift(rng, shape, rho=0.8):
    errors = rng.standard_normal(shape)
    for at in range(1, shape[1]):
        errors[:, at] = rho * errors[:, at - 1] + (1 - rho**2) ** 0.5 * errors[:, at]
    return errors


DECAY_NOISES = {
    "even": lambda rng, y: rng.normal(0, 0.1, y.shape),
    "5% of y": lambda rng, y: rng.normal(0, 0.05 * y),
    "drifting": lambda rng, y: 0.1 * _drift(rng, y.shape),
    "5% of y, drifting": lambda rng, y: 0.05 * y * _drift(rng, y.shape),
    "by curve": lambda rng, y: rng.normal(0, np.geomspace(0.2, 0.025, len(y))[:, None], y.shape),
}


def decays(rng, noise, count, points):
    """x, curves with one tau and one c, and their amplitudes. The first two are the same."""
    x, heights = np.linspace(0, 10, points), np.append(10, np.linspace(10, 4, count - 1))
    clean = heights[:, None] * np.exp(-x / DECAY_TAU) + 0.2
    return x, clean + DECAY_NOISES[noise](rng, clean), heights


def joint_verdicts(rng, noise, count, points, **options):
    """Whether the intervals of tau and of the first a hold the truth, whether the first two curves
    are called different in a, and whether sharing is doubted.
    """
    x, rows, heights = decays(rng, noise, count, points)
    start = {"a": 8, "tau": 2, "c": 0}
    batch = fitcore.fit_many(DECAY, x, rows, shared=["tau"], start=start, **options)
    (low, high), (first, last), _ = batch.fit(0).estimate.intervals().values()
    differ = batch.compare("a").hypotheses.agree([0, 1]).p < 0.05 if count < 5 else np.nan
    doubted = batch.has_notice("sharing_unlikely")
    return first < DECAY_TAU < last, low < heights[0] < high, differ, doubted
