"""A smoothing spline with nothing to tune, in a given shape, or through every point."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.interpolate import BSpline, PchipInterpolator, make_interp_spline

from fitcore.arrays import Floats
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.models.assemble import finish, reweighted
from fitcore.models.estimated import recast
from fitcore.models.polynomial.conditions import SHAPES
from fitcore.models.smooth.curve import CUBIC, Spline, clamped
from fitcore.models.smooth.levels import Levels, levels_of
from fitcore.models.smooth.result import LIMITS, SplineFit
from fitcore.models.smooth.smoothing import MOST_PIECES, Smoother, averaged_root, best_smoother
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, silent
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.linear.inequalities import solve_with_inequalities
from fitcore.solvers.model import Solved
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution
from fitcore.statistics.outliers import FEWEST_ROWS, gross_outliers

INTERPOLANTS = ("cubic", "pchip")
MAX_INTERPOLATED = 2000
FEWEST_LEVELS = 4
# Cells this narrow hide nothing that the most knots could draw.
_MOST_LEVELS = 5 * MOST_PIECES
# Each pass uncovers the outliers that the larger ones hid.
_OUTLIER_PASSES = 4
# Noise moves a curve by about 1 in χ² for each parameter. A shape that moves it by so many, and so
# much more, is not the data's.
_MOVED_PER_TERM, _MOVED = 3.0, 10.0
# A curve that uses this share of the most pieces lacks detail, unless it leaves only this share of
# y's variance.
_FULL_SHARE, _EXACT = 0.8, 1e-12


def fit_spline(
    x: Any,
    y: Any = None,
    shape: str | Iterable[str] | None = None,
    *,
    flexibility: float | None = None,
    interpolate: str | None = None,
    allowances: bool = True,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    progress: Progress = silent,
) -> SplineFit:
    """A smooth curve, as flexible as the data support.

    `shape` is one or more of "increasing", "decreasing", "convex", "concave" and "non-negative".
    `flexibility` overrules the choice: it is the effective number of parameters, and 2 is a line.
    `interpolate` is "cubic" or the shape-preserving "pchip", for a curve through every point.
    Without `allowances`, gross outliers stay in, and drift is not looked for.
    """
    data = make_dataset(x, y, sigma=sigma, weights=weights, noise=noise, trials=trials)
    data, shapes = one_variable(data), _shapes(shape)
    if interpolate is not None:
        if shapes or flexibility is not None:
            raise InputError("A curve through every point has no shape or flexibility to choose.")
        return _interpolated(data, interpolate)
    if flexibility is not None and not (
        isinstance(flexibility, Real) and 2 <= float(flexibility) <= MOST_PIECES
    ):
        raise InputError(f"The flexibility is {flexibility!r}. Give 2 to {MOST_PIECES}.")
    return reweighted(
        data, lambda points: _smoothed(points, shapes, flexibility, allowances, progress)
    )


def _smoothed(
    data: Dataset,
    shapes: tuple[str, ...],
    flexibility: float | None,
    allowances: bool,
    progress: Progress,
) -> SplineFit:
    kept, outliers = data, np.zeros(len(data), bool)
    for passes in range(_OUTLIER_PASSES + 1):
        smoother = _smoother(kept, flexibility or 0.0, allowances, progress)
        curve = _curve(data, smoother, smoother.coefficients(smoother.penalty))
        residuals = data.y - curve.value(data.variables)
        if not allowances or len(data) < FEWEST_ROWS or passes == _OUTLIER_PASSES:
            break
        if np.array_equal(found := gross_outliers(data, residuals), outliers):
            break
        kept, outliers = data.without(found, "outliers_excluded", "gross outlier"), found
    penalty = smoother.penalty if flexibility is None else smoother.penalty_for(flexibility)
    limits = LIMITS.get(data.noise)
    if shapes or limits or flexibility is not None or kept is not data:
        curve = curve.moved(_in_shape(smoother, penalty, shapes, limits))
        residuals = kept.y - curve.value(kept.variables)
    notices = [exclusion_notice(data.rows[outliers])] if outliers.any() else []
    return _assembled(kept, curve, residuals, smoother, penalty, shapes, notices)


def one_variable(data: Dataset) -> Dataset:
    if len(data.variables) > 1:
        raise InputError("This curve has one variable. For several, fit a surface or a formula.")
    if data.x_sigma is not None:
        raise InputError("This curve takes no errors in x. Set them to none.")
    data.require_spread()
    return data.renamed({"x": next(iter(data.variables))})


def _shapes(shape: str | Iterable[str] | None) -> tuple[str, ...]:
    given = tuple(shape) if isinstance(shape, list | tuple | set) else (shape,) * bool(shape)
    shapes = tuple(str(each).replace("nonneg", "non-neg").replace("_", "-") for each in given)
    if unknown := [each for each in shapes if each not in SHAPES]:
        raise InputError(f"There is no shape {unknown[0]!r}. The shapes are {listed(SHAPES)}.")
    if len({SHAPES[each][0] for each in shapes}) < len({*shapes}):
        raise InputError(f"A curve cannot be {listed(shapes)} at once. Leave one out.")
    return shapes


def _smoother(data: Dataset, freedom: float, allowances: bool, progress: Progress) -> Smoother:
    levels = levels_of(data, _MOST_LEVELS)
    if len(levels) < FEWEST_LEVELS:
        raise InputError(
            f"A smooth curve needs at least {FEWEST_LEVELS} different x values, and there are "
            f"{len(levels)}. Fit a polynomial, or a curve through every point."
        )
    if freedom > (most := len(levels) - (not levels.spare)):
        raise InputError(
            f"{len(levels)} different x values allow a flexibility of up to {most}. Lower it, or "
            "draw a curve through every point."
        )
    drifts = {"correlated": True, "constant": False}.get(data.noise, None if allowances else False)
    return best_smoother(levels, freedom, drifts, progress)


def _curve(data: Dataset, smoother: Smoother, values: Floats) -> Spline:
    return Spline.of(next(iter(data.variables)), smoother.knots, values)


def _in_shape(
    smoother: Smoother, penalty: float, shapes: tuple[str, ...], limits: tuple[float, float] | None
) -> Floats:
    """A B-spline lies among its coefficients, and its derivatives are B-splines too."""
    free = smoother.coefficients(penalty)
    if not shapes and not limits:
        return free
    low, high = limits or (0.0 if "non-negative" in shapes else -np.inf, np.inf)
    unit, root = np.eye(len(free)), smoother.root(penalty)
    basis = BSpline(smoother.knots, unit, CUBIC)
    conditions = [(sign * unit, sign * end) for sign, end in ((1, low), (-1, high))]
    conditions = [(rows, least) for rows, least in conditions if least > -np.inf]
    conditions += [
        (sign * basis.derivative(order).c[: len(free) - order], 0.0)
        for order, sign in map(SHAPES.__getitem__, shapes)
        if order
    ]
    moves = np.vstack([rows @ root for rows, _ in conditions])
    needed = np.concatenate([least - rows @ free for rows, least in conditions])
    found = solve_with_inequalities(unit, 0 * free, moves, needed)
    # The curve y = 0 has every shape.
    values = 0 * free if found is None else free + root @ found[0]
    # Rounding must not break what was promised.
    for name, monotone in (("increasing", np.maximum), ("decreasing", np.minimum)):
        values = monotone.accumulate(values) if name in shapes else values
    return np.clip(values, low, high)


def _assembled(
    data: Dataset,
    curve: Spline,
    residuals: Floats,
    smoother: Smoother,
    penalty: float,
    shapes: tuple[str, ...],
    notices: list[Notice],
) -> SplineFit:
    size, freedom = len(curve.values), float(smoother.freedom(penalty))
    weighted = residuals if data.inverse_sigma is None else residuals * data.inverse_sigma
    rss, fitted = float(weighted @ weighted), min(round(freedom), len(data) - 1)
    # The estimate will scale the covariance by the scatter of the rows, which is not that of means.
    theirs = 1.0 if data.absolute else rss / (len(data) - fitted)
    ours = 1.0 if data.absolute and not smoother.rho else smoother.variance(penalty)
    chosen = penalty == smoother.penalty and (smoother.rho or not data.absolute)
    if not chosen or (root := averaged_root(smoother)) is None:
        root = smoother.root(penalty) * math.sqrt(ours)
    root = root / math.sqrt(theirs or ours)
    covariance = Covariance(root, np.empty((size, 0)), np.ones(size))
    solution = Solution(
        curve.values, rss, covariance, True, np.zeros(size, bool), {}, size - fitted
    )
    if smoother.rho:
        message = (
            f"The noise drifts: neighbours' errors have a correlation of about {smoother.rho:g}. "
            "The curve does not follow that, and the band allows for it."
        )
        notices.append(Notice("drift_allowed_for", message))
    elif data.noise == "correlated":
        message = "No drift can be told from the curve itself, so the noise counts as independent."
        notices.append(Notice("no_drift_found", message))
    # How far the shape has moved the curve, against how far noise would.
    moved = smoother.root(penalty), curve.values - smoother.coefficients(penalty)
    if shapes and np.sum(np.linalg.solve(*moved) ** 2) > ours * (
        _MOVED_PER_TERM * freedom + _MOVED
    ):
        message = f"The data are clearly not {listed(shapes)}, so the curve misses them."
        notices.append(Notice("against_shape", message, "warning"))
    if freedom > _FULL_SHARE * MOST_PIECES and smoother.variance(penalty) > _EXACT * np.var(data.y):
        message = (
            f"The data have more detail than {MOST_PIECES} pieces can draw. Fit a narrower range."
        )
        notices.append(Notice("too_much_detail", message, "warning"))
    fit = finish("A smoothing spline", data, Solved(curve, solution, residuals), findings=notices)
    return recast(fit, SplineFit, flexibility=freedom, shapes=shapes, smoother=smoother)


def exclusion_notice(rows: Iterable[int]) -> Notice:
    message = (
        f"Gross outliers are left out of the curve: row {listed(rows)}. The cause may be a "
        "mistake, or a feature that is too sharp for the spacing of x."
    )
    return Notice("outliers_excluded", message, "warning")


def _interpolated(data: Dataset, kind: str) -> SplineFit:
    if kind not in INTERPOLANTS:
        raise InputError(f"interpolate is {kind!r}. The choices are {listed(INTERPOLANTS)}.")
    levels = levels_of(data, len(data))
    if len(levels) > MAX_INTERPOLATED:
        raise InputError(
            f"A curve can pass through up to {MAX_INTERPOLATED:,} points, and there are "
            f"{len(levels):,}. Smooth them instead, or fit a narrower range."
        )
    curve = Spline.of("x", *(_cubic if kind == "cubic" and len(levels) > 3 else _pchip)(levels))
    size, notices = len(curve.values), []
    if len(levels) < len(data):
        message = "Some x values repeat, so the curve passes through the mean of y at each."
        notices.append(Notice("replicates_pooled", message))
    if data.sigma is not None or data.noise == "correlated":
        message = "A curve through every point has no band, so the errors in y give it none."
        notices.append(Notice("errors_unused", message))
    none = Covariance(np.empty((size, 0)), np.empty((size, 0)), np.ones(size))
    solution = Solution(curve.values, 0.0, none, True, np.zeros(size, bool), {}, -len(data))
    name = "A cubic spline" if kind == "cubic" else "A shape-preserving cubic"
    solved = Solved(curve, solution, data.y - curve.value(data.variables))
    fit = finish(f"{name} through every point", replace(data, sigma=None, absolute=False), solved)
    estimate = replace(fit.estimate, findings=(*notices, *data.notices))
    return recast(fit, SplineFit, estimate=estimate, flexibility=len(levels))


def _cubic(levels: Levels) -> tuple[Floats, Floats]:
    spline = make_interp_spline(levels.x, levels.y, CUBIC)
    return spline.t, spline.c


def _pchip(levels: Levels) -> tuple[Floats, Floats]:
    """With every knot doubled, the coefficients are the inner Bézier points of each piece."""
    x, y = levels.x, levels.y
    slopes, thirds = PchipInterpolator(x, y)(x, 1), np.diff(x) / 3
    inner = np.column_stack([y[:-1] + slopes[:-1] * thirds, y[1:] - slopes[1:] * thirds])
    return clamped(np.repeat(x, 2)[1:-1]), np.concatenate([y[:1], inner.ravel(), y[-1:]])
