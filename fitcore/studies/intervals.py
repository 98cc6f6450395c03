"""Intervals that do not assume the model to be linear in its parameters.

Profiles are those of `statistics.profile`. The bootstrap refits the curve plus noise that the fit's
`Noise` simulates, for a formula all resamples as one array.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitcore.arrays import Floats, check_seed
from fitcore.errors import InputError
from fitcore.models.assemble import refit
from fitcore.models.estimated import require_kind
from fitcore.models.fit import Fit
from fitcore.models.shapes.distances import estimate_from
from fitcore.models.shapes.locus import PATIENCE
from fitcore.models.shapes.result import ShapeFit
from fitcore.progress import Progress, part_of, silent
from fitcore.solvers.discontinuities.intervals import edges_at
from fitcore.solvers.model import Model
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import solve_local
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.statistics.profile import Profile

Intervals = dict[str, tuple[float, float]]

MAX_RESAMPLES = 100_000


def _require_result(fit: Fit[Model] | ShapeFit) -> None:
    require_kind(fit, (Fit, ShapeFit), "An interval")
    if isinstance(fit, Fit) and fit.curve.restriction:
        raise InputError(fit.curve.restriction)
    if not fit.estimate.converged or math.isnan(fit.estimate.residual_sd):
        raise InputError("Intervals need a converged fit with more points than parameters.")


def profile_intervals(
    fit: Fit[Model] | ShapeFit, level: float = 0.95, progress: Progress = silent
) -> Intervals:
    """How far each parameter can go, the others refitted, before the fit is significantly worse.

    An end is infinite, or at a bound, where the data set no limit.
    """
    _require_result(fit)
    if fit.estimate.robustness or fit.data.x_sigma is not None:
        raise InputError(
            "Profiles need plain least squares. With a robust loss or errors in x, use the "
            "bootstrap."
        )
    estimate, intervals = fit.estimate, fit.estimate.linearised_intervals(level)
    if isinstance(fit, Fit):
        profile = Profile.of(estimate, fit.curve)
        # For a linear model the usual interval is the profile.
        plain = not (profile.problem.bounded or estimate.undetermined or estimate.noise.reweights)
        if fit.curve.is_polynomial or (estimate.linear and plain):
            return intervals
    else:
        minimum = partial(solve_local, progress=silent, patience=PATIENCE)
        profile = Profile(estimate, fit.weighted_problem, fit.minimum, estimate.noise.cost, minimum)
    free = profile.problem.free
    if estimate.shrinkage or not fit.params.keys() >= set(free):
        raise InputError("This model's parameters cannot be held one by one. Use the bootstrap.")
    for at, name in enumerate(() if profile.is_exact else free):
        if name not in estimate.edges:
            # A shape is solved in a frame of its own, in which this is the parameter's unit.
            unit = 1.0 if isinstance(fit, Fit) else float(fit.steps[:, at].max())
            part = part_of(progress, at, len(free))
            ends = np.array([profile.end(at, side, level, unit, part) for side in (-1, 1)])
            if isinstance(fit, ShapeFit):
                ends = fit.params[name] + unit * (ends - fit.minimum[at])
            intervals[name] = float(ends[0]), float(ends[1])
    return intervals


def bootstrap_intervals(
    fit: Fit[Model] | ShapeFit,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    progress: Progress = silent,
) -> Intervals:
    """Percentiles of refits to the curve plus simulated noise."""
    _require_result(fit)
    fit.estimate.multiplier(level)
    check_seed(seed)
    if not isinstance(resamples, int | np.integer) or not 50 <= resamples <= MAX_RESAMPLES:
        raise InputError(
            f"The number of resamples must be a whole number from 50 to {MAX_RESAMPLES:,}."
        )
    rng, size = np.random.default_rng(seed), max(1, 30_000 // len(fit.data))
    parts = []
    for done in range(0, resamples, size):
        progress(done / resamples)
        noise = fit.estimate.noise.simulate(fit.estimate, rng, min(size, resamples - done))
        if isinstance(fit, Fit):
            parts.append(_refits(fit, fit.data.y - fit.residuals + noise))
        else:
            parts.append(
                _shape_refits(fit, noise, part_of(progress, done // size, -(-resamples // size)))
            )
    draws = np.concatenate(parts)
    draws = draws[np.isfinite(draws).all(axis=1)]
    if len(draws) < 0.9 * resamples:
        raise InputError(
            "More than a tenth of the refits failed, so the bootstrap would mislead. Use profile "
            "intervals."
        )
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    absent = {*fit.estimate.fixed, *fit.estimate.undetermined}
    edges = edges_at(fit.estimate.edges, level)
    return {
        name: edges.get(name)
        or ((math.nan, math.nan) if name in absent else (float(low[at]), float(high[at])))
        for at, name in enumerate(fit.params)
    }


def _shape_refits(fit: ShapeFit, noise: Floats, progress: Progress) -> Floats:
    """As `_refits`, for points at the distances `noise` from the shape."""
    problem, locus = fit.weighted_problem, fit.problem.locus(fit.minimum)
    data, robustness = replace(fit.data, x_sigma=None), fit.estimate.robustness
    values = np.full((len(noise), len(fit.minimum)), np.nan)
    with np.errstate(all="ignore"):
        feet = locus.feet(*problem.columns.values())
        nx, ny, *_ = locus.frame(feet.x, feet.y)
        for at, distances in enumerate(noise / fit.frame.unit):
            progress(at / len(noise))
            columns = {"x": feet.x + nx * distances, "y": feet.y + ny * distances}
            loss, moved = robustness.loss if robustness else None, replace(problem, columns=columns)
            if (found := estimate_from(moved, data, fit.minimum, loss, (), silent)).converged:
                values[at] = list(found.params.values())
    return np.asarray(np.array(list(fit.params.values())) + (values - fit.minimum) @ fit.steps.T)


def _refits(fit: Fit[Model], curves: Floats) -> Floats:
    """A row of parameters for each curve, with NaN where its fit failed."""
    noise = fit.estimate.noise
    # The final weights of a fit with errors in x cover both kinds of error.
    data = fit.data if fit.data.x_sigma is None else replace(noise.data, x_sigma=None)
    problem = replace(fit.curve.problem(data), y=curves)
    apart = fit.estimate.robustness or noise.reweights or problem.structure.jumps
    if apart or fit.curve.has_own_solver or len(curves) == 1 or not isinstance(problem, Problem):
        others = (refit(fit, replace(data, y=y)).estimate for y in curves)
        return np.array([[v if e.converged else np.nan for v in e.params.values()] for e in others])
    with np.errstate(all="ignore"):
        members = minimise(problem, np.tile(fit.curve.values, (len(curves), 1)), 200, 1e-9)
    params, jacobian = fit.curve.parameters()
    moves = np.where(members.settled[:, None], members.values, np.nan) - fit.curve.values
    return np.asarray(np.array(list(params.values())) + moves @ jacobian.T)
