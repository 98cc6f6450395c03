"""Circles and ellipses, by the true distances of the points from them.

An algebraic fit (Taubin's circle, Fitzgibbon's ellipse) to a sample starts Levenberg-Marquardt on
the geometric distances, in coordinates centred on the points. A loose fit gets further starts.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula.calculus import expanded
from fitcore.formula.equations import ImplicitEquation, parse_equation
from fitcore.models.assemble import checked_loss
from fitcore.models.shapes import algebraic as algebraic_fits
from fitcore.models.shapes.arcs import has_size, judged
from fitcore.models.shapes.bias import without_bias
from fitcore.models.shapes.distances import (
    estimate_from,
    least_median,
    plane_points,
    sample_of,
)
from fitcore.models.shapes.locus import PATIENCE, DistanceProblem, EllipseLocus
from fitcore.models.shapes.result import Frame, Kind, ShapeFit
from fitcore.progress import Progress, silent
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution, solve_local
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.statistics.estimate import Estimate

CIRCLE = "sqrt((x - xc)^2 + (y - yc)^2) = r"
ELLIPSE = (
    "(((x - xc)*cos(angle) + (y - yc)*sin(angle))/a)^2"
    " + (((y - yc)*cos(angle) - (x - xc)*sin(angle))/b)^2 = 1"
)
_NAMES = {"circle": ("xc", "yc", "r"), "ellipse": ("xc", "yc", "a", "b", "angle")}
# A fit whose errors, for a single point, are below this share of its size has no rival.
_CLEAR = 0.2
_COLLINEAR = 1e-14  # In sizes of the coordinates: no further from a line than rounding.


def fit_circle(
    x: Any,
    y: Any = None,
    *,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    noise: str = "auto",
    loss: str | None = None,
    correct_bias: bool = True,
    progress: Progress = silent,
) -> ShapeFit:
    """The circle, with centre `xc`, `yc` and radius `r`, that is nearest to the points.

    `x` may be a `Dataset`. `sigma` is each point's standard deviation in any direction or, with
    `x_sigma`, in y. Without `correct_bias`, the radius is that of plain least squares even where
    noise has clearly enlarged it.
    """
    data = plane_points(x, y, sigma=sigma, weights=weights, x_sigma=x_sigma, noise=noise)
    return _fit("circle", data, checked_loss(loss), correct_bias, progress)


def fit_ellipse(
    x: Any,
    y: Any = None,
    *,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    noise: str = "auto",
    loss: str | None = None,
    correct_bias: bool = True,
    progress: Progress = silent,
) -> ShapeFit:
    """The nearest ellipse: centre `xc`, `yc`, half axes `a` ≥ `b`, and the `angle` of `a`."""
    data = plane_points(x, y, sigma=sigma, weights=weights, x_sigma=x_sigma, noise=noise)
    return _fit("ellipse", data, checked_loss(loss), correct_bias, progress)


def _fit(
    kind: Kind, data: Dataset, loss: str | None, correct_bias: bool, progress: Progress
) -> ShapeFit:
    equation = parse_equation(CIRCLE if kind == "circle" else ELLIPSE)
    with np.errstate(all="ignore"):
        frame = _frame(data)
        problem = _problem(kind, equation, data, frame)
        _check(kind, problem, frame)
        start = _start(kind, sample_of(problem), loss, progress)
        estimate = estimate_from(problem, data, start, loss, (), progress)
        if kind == "ellipse":
            estimate = _long_axis_first(estimate)
        values = np.array(list(estimate.params.values()))
        estimate = judged(kind, _out_of_frame(estimate, frame), frame.unit)
    fit = ShapeFit(kind, equation, data, estimate, problem.locus(values), frame, problem, values)
    return without_bias(fit) if correct_bias and has_size(estimate) else fit


def _frame(data: Dataset) -> Frame:
    """Centred on the points, with a power of two as its unit, so that no digit is lost."""
    (left, right), low, high = data.x_range, float(data.y.min()), float(data.y.max())
    size = max(right / 2 - left / 2, high / 2 - low / 2)
    return Frame(left / 2 + right / 2, low / 2 + high / 2, 2.0 ** (math.frexp(size)[1] - 1))


def _problem(
    kind: Kind, equation: ImplicitEquation, data: Dataset, frame: Frame
) -> DistanceProblem:
    x, y = frame.into(data.x, data.y)
    names = _NAMES[kind]
    endless, zeros = np.full(len(names), np.inf), np.broadcast_to(0.0, len(data))
    form = _CircleProblem if kind == "circle" else _EllipseProblem
    tree = expanded(equation.tree)
    return form(tree, names, {"x": x, "y": y}, {}, zeros, data.inverse_sigma, -endless, endless)


class _EllipseProblem(DistanceProblem):
    form = EllipseLocus


class _CircleProblem(DistanceProblem):
    """A circle's distances need no search for their feet."""

    def residuals(self, values: Floats) -> Floats:
        return -Problem.residuals(self, values)

    def linearised(self, values: Floats, rows: slice, careful: bool = False) -> Floats:
        return -Problem.linearised(self, values, rows, careful)


def _check(kind: Kind, problem: Problem, frame: Frame) -> None:
    x, y = problem.columns.values()
    fewest, name = len(problem.free), "A circle" if kind == "circle" else "An ellipse"
    places = x + 1j * y if len(np.unique(x[:100])) < fewest else x[:100]
    if (count := len(np.unique(places))) < fewest:
        raise InputError(f"{name} needs at least {fewest} different points, and there are {count}.")
    along = x if np.ptp(x) >= np.ptp(y) else y
    first, last = along.argmin(), along.argmax()
    aside = (x - x[first]) * (y[last] - y[first]) - (y - y[first]) * (x[last] - x[first])
    if np.abs(aside).max() <= _COLLINEAR * (1 + max(abs(frame.x), abs(frame.y)) / frame.unit):
        raise InputError(
            f"The points are collinear: they lie on one straight line, so no {kind} fits them. "
            "Fit a line, or check the columns."
        )


def _start(kind: Kind, sample: Problem, loss: str | None, progress: Progress) -> Floats:
    """The best true fit to the sample, from a few algebraic starts."""
    assert isinstance(sample, DistanceProblem)
    x, y = sample.columns.values()
    algebraic = algebraic_fits.taubin_circle if kind == "circle" else algebraic_fits.direct_ellipse
    first, size = algebraic(x, y), len(sample.free)
    if loss and len(sample) > 2 * size:
        trials = np.vstack([first, algebraic_fits.through_subsets(algebraic, x, y, size)])
        first, sample = least_median(sample, trials)
    solutions = [solve_local(sample, first, progress, PATIENCE)] if np.isfinite(first).all() else []
    if not (solutions and _is_clear(sample, solutions[0])):
        solutions += [
            solve_local(sample, other, progress, PATIENCE) for other in _others(kind, x, y)
        ]
    return min(solutions, key=lambda solution: solution.cost).values


def _is_clear(sample: Problem, solution: Solution) -> bool:
    """Whether the shape is fixed so well that no other minimum can be a rival."""
    noise = math.sqrt(solution.cost / sample.spare)
    errors = solution.covariance.stderr[:4] * noise * math.sqrt(len(sample))
    return bool(solution.converged and errors.max() < _CLEAR * np.abs(solution.values[2:4]).min())


def _others(kind: Kind, x: Floats, y: Floats) -> Iterable[Floats]:
    circle = algebraic_fits.taubin_circle(x, y)
    round_ = np.array([x.mean(), y.mean(), math.hypot(x.std(), y.std())])
    if kind == "circle":
        return [
            algebraic_fits.mirrored_circle(circle, x, y),
            round_,
            *algebraic_fits.through_subsets(algebraic_fits.taubin_circle, x, y, 3, 4),
        ]
    return [*algebraic_fits.ellipses_from_circle(circle), algebraic_fits.ellipse_of_spread(x, y)]


def _long_axis_first(estimate: Estimate) -> Estimate:
    xc, yc, a, b, angle = estimate.params.values()
    jacobian = np.diag([1, 1, np.sign(a), np.sign(b), 1.0])
    a, b = abs(a), abs(b)
    if a < b:
        a, b, angle, jacobian = b, a, angle + np.pi / 2, jacobian[[0, 1, 3, 2, 4]]
    params = dict(zip(estimate.params, (xc, yc, a, b, math.remainder(angle, np.pi)), strict=True))
    return replace(
        estimate, params=params, unit_covariance=estimate.unit_covariance.mapped(jacobian)
    )


def _out_of_frame(estimate: Estimate, frame: Frame) -> Estimate:
    unit, shifts = frame.unit, {"xc": frame.x, "yc": frame.y}
    sizes = {name: 1.0 if name == "angle" else unit for name in estimate.params}
    robustness = estimate.robustness
    covariance = estimate.unit_covariance.mapped(np.diag(list(sizes.values())) / unit)
    return replace(
        estimate,
        params={n: value * sizes[n] + shifts.get(n, 0.0) for n, value in estimate.params.items()},
        unit_covariance=covariance,
        residuals=estimate.residuals * unit,
        robustness=robustness
        and replace(
            robustness, noise=robustness.noise * unit, variance=robustness.variance * unit * unit
        ),
    )
