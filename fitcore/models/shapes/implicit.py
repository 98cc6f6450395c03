"""Any curve F(x, y) = 0, by the true distances of the points from it.

The search runs on a sample, and Levenberg-Marquardt then minimises all the geometric distances.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.errors import InputError
from fitcore.formula.equations import parse_equation
from fitcore.formula.tree import ZERO
from fitcore.models.assemble import checked_loss
from fitcore.models.formula.constraints import Bounds, Values, constrained_curve
from fitcore.models.shapes.bias import without_bias
from fitcore.models.shapes.distances import estimate_from, least_median, plane_points, sample_of
from fitcore.models.shapes.implicit_starts import find_curve, through_subsets
from fitcore.models.shapes.locus import PATIENCE, DistanceProblem
from fitcore.models.shapes.result import Frame, ShapeFit
from fitcore.notices import Notice
from fitcore.progress import Progress, part_of, silent
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution, solve_local
from fitcore.solvers.robust import robust_noise

# Each costs a search, and a general conic has this many coefficients.
_MOST_PIVOTS = 6
# In standard errors: a coefficient this large is surely not zero.
_FIRM = 5
# Misfits within these factors are one minimum. A median is far noisier than a sum of squares.
_SAME_SQUARES, _SAME_MEDIAN = 1.001, 1.2
# Rounding alone gives distances of this share of the coordinates, and changes of this share in F.
_ROUNDING, _UNCHANGED = 1e-12, 1e-10


def fit_implicit(
    equation: str,
    x: Any,
    y: Any = None,
    *,
    start: Values = None,
    bounds: Bounds = None,
    fixed: Values = None,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    noise: str = "auto",
    loss: str | None = None,
    correct_bias: bool = True,
    progress: Progress = silent,
) -> ShapeFit:
    """Fit an equation such as "x^2/a^2 + y^2/b^2 = 1". Start values are optional.

    Where the whole equation can be multiplied by any number, one coefficient is held at 1.
    """
    parsed, loss = parse_equation(equation), checked_loss(loss)
    data = plane_points(x, y, sigma=sigma, weights=weights, x_sigma=x_sigma, noise=noise)
    curve, given = constrained_curve(parsed, start, bounds, fixed)
    columns, zeros = {"x": data.x, "y": data.y}, np.broadcast_to(0.0, len(data))
    problem = DistanceProblem(
        curve.tree,
        curve.free,
        columns,
        curve.constants,
        zeros,
        data.inverse_sigma,
        curve.lower,
        curve.upper,
    )
    findings = list(parsed.notices)
    with np.errstate(all="ignore"):
        searching = part_of(progress, 0, 2)
        if problem.structure.linear and problem.structure.offset is ZERO:
            problem, values, notice = _with_scale_fixed(problem, given, loss, searching)
            findings.append(notice)
        elif found := _search(sample_of(problem), given, loss, searching):
            values = found.values
        else:
            raise _no_curve()
        values = _conventional(sample_of(problem), values, given)
        estimate = estimate_from(problem, data, values, loss, findings, part_of(progress, 1, 2))
        if not np.isfinite(estimate.residuals).all():
            raise _no_curve()
    values = np.array(list(estimate.params.values()))
    params, chosen = replace(
        curve, free=problem.free, values=values, constants=problem.constants
    ).parameters()
    estimate = replace(
        estimate,
        params=params,
        unit_covariance=estimate.unit_covariance.mapped(chosen),
        fixed=tuple(name for name in params if name in problem.constants),
    )
    fit = ShapeFit(
        "implicit", parsed, data, estimate, problem.locus(values), Frame(), problem, values
    )
    return without_bias(fit) if correct_bias else fit


def _no_curve() -> InputError:
    return InputError(
        "No parameter values were found at which this equation gives a curve near every point. "
        "Check that its two sides can be equal there, or give start values."
    )


def _search(
    sample: DistanceProblem, given: Mapping[str, float], loss: str | None, progress: Progress
) -> Solution | None:
    found = find_curve(sample, given, progress)
    if not loss or not found or len(sample) < 3 * len(sample.free):
        return found
    # Outliers may have captured that search, so it runs again without them.
    solutions = [found]
    for _ in range(2):
        values = solutions[-1].values
        start, clean = least_median(sample, np.vstack([values, through_subsets(sample, values)]))
        solutions.append(solve_local(clean, start, progress, PATIENCE))
    assert clean.inverse_sigma is not None
    near = sample.take(
        np.flatnonzero(clean.inverse_sigma > 0.5 * sample.weighted(np.ones(len(sample))))
    )
    if len(near) > len(sample.free):
        solutions += filter(None, [find_curve(near, given, progress)])
    return min(solutions, key=lambda solution: _misfit(sample, solution.values, loss))


def _misfit(sample: DistanceProblem, values: Floats, loss: str | None) -> float:
    if not loss:
        return sample.cost(values)
    distances = np.nan_to_num(sample.weighted(sample.residuals(values)), nan=1e300)
    return robust_noise(distances, len(values))


def _with_scale_fixed(
    problem: DistanceProblem, given: Mapping[str, float], loss: str | None, progress: Progress
) -> tuple[DistanceProblem, Floats, Notice]:
    """Hold one coefficient: the first that the data show not to be zero."""
    sample, linear = sample_of(problem), sorted(problem.structure.linear)
    places = np.arange(len(problem.free))

    def holding(whole: DistanceProblem, at: int) -> DistanceProblem:
        sign = -1.0 if problem.upper[at] <= 0 else 1.0
        value = np.clip(given.get(problem.free[at]) or sign, problem.lower[at], problem.upper[at])
        return whole.hold(places == at, np.full(len(places), value))

    trials = []
    for done, at in enumerate(pivots := linear[:_MOST_PIVOTS]):
        part = holding(sample, at)
        rest = {name: value for name, value in given.items() if name in part.free}
        if found := _search(part, rest, loss, part_of(progress, done, len(pivots))):
            variance = found.cost / part.spare
            others = np.isin(np.delete(places, at), linear)
            errors = (found.covariance.stderr * math.sqrt(variance))[others]
            # Dividing by a coefficient that may be zero leaves all the others vague.
            firm = not others.any() or (np.abs(found.values[others]) > _FIRM * errors).any()
            trials.append((_misfit(part, found.values, loss), bool(firm), at, found.values))
    if not trials:
        raise _no_curve()
    size = np.hypot(*(np.abs(column).max() for column in sample.columns.values()))
    rounding = _misfit_floor(sample, _ROUNDING * size, loss)
    limit = min(trial[0] for trial in trials) * (_SAME_MEDIAN if loss else _SAME_SQUARES) + rounding
    _, _, at, values = min(trials, key=lambda trial: (trial[0] > limit, not trial[1], trial[2]))
    problem, name = holding(problem, at), problem.free[at]
    message = (
        f"The whole equation can be multiplied by any number, so {name} is held at "
        f"{problem.constants[name]:g}, and the other coefficients are relative to it."
    )
    return problem, values, Notice("scale_fixed", message)


def _misfit_floor(sample: DistanceProblem, distance: float, loss: str | None) -> float:
    distances = sample.weighted(np.full(len(sample), distance))
    return float(distances.max() if loss else distances @ distances)


def _conventional(sample: DistanceProblem, values: Floats, given: Mapping[str, float]) -> Floats:
    """Positive sizes and small angles, wherever that leaves F as it is."""
    x, y = sample.columns.values()
    # Beside the curve, where F is not zero.
    x, y = x + 0.13 * np.ptp(x), y + 0.29 * np.ptp(y)
    level = sample.locus(values).level(x, y)
    allowed = _UNCHANGED * np.nanmax(np.abs(level), initial=0.0)
    for at, name in enumerate(sample.free):
        for value in () if name in given else (abs(values[at]), math.remainder(values[at], np.pi)):
            trial = np.where(np.arange(len(values)) == at, value, values)
            change = np.abs(sample.locus(trial).level(x, y) - level)
            angle = any(name in wave.symbols for wave in sample.structure.waves)
            plausible = angle or value == abs(values[at])
            if (
                plausible
                and sample.within_bounds(trial)
                and np.nanmax(change, initial=0) <= allowed
            ):
                values = trial
    return values
