"""One library model tried on some data: a quick fit, its held-out errors, and its flaws.

Most models do not suit the data, and their parameters drift for ever. So a trial takes a bounded
number of array-wide steps, and only a model that is asked for gets the full search and polish.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.dataset import Dataset
from fitcore.errors import InputError
from fitcore.formula import parse_formula
from fitcore.models.assemble import finish
from fitcore.models.fit import Fit
from fitcore.models.formula.constraints import constrained_curve
from fitcore.models.formula.fitting import QUICK
from fitcore.models.library import LibraryModel
from fitcore.notices import listed
from fitcore.sampling import strided_rows
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import Members, minimise
from fitcore.solvers.nonlinear.levenberg_marquardt import solution_at
from fitcore.solvers.nonlinear.problem import Problem
from fitcore.solvers.search.explore import Effort, Explorer
from fitcore.solvers.search.minimum import SAMPLE_SIZES
from fitcore.solvers.search.sample import in_order, stand_in
from fitcore.statistics.noise import Noise

_SETTLING_STEPS, _REFIT_STEPS = 40, 8
_LONE_POINT_SIGMAS = 8.0  # A point that the others predict so many times worse than noise is alone.
# With fewer points for each parameter, a true model too may rest on single ones.
_POINTS_TO_TELL_LONE = 6
# A scale that could be so many times as large stands in for a simpler model, its limit.
_VAGUE = 10
# In ranges of y from its middle: a whole range beyond the data.
_WILD = 1.5
_UNDEFINED = "Cannot be worked out at these values of x"


@dataclass(frozen=True, eq=False)
class Trial:
    """`reason` says why the model cannot be ranked. `fit` is None if there is no curve at all."""

    model: LibraryModel
    fit: Fit | None = None
    cv_rmse: float = np.nan
    reason: str = ""


def quick_fit(
    model: LibraryModel,
    data: Dataset,
    effort: Effort = QUICK,
    fixed: dict[str, float] | None = None,
) -> Fit:
    """The best minimum that a short search finds, to a small part of its errors."""
    formula = parse_formula(model.formula)
    curve, _ = constrained_curve(formula, None, model.bounds, fixed)
    problem = curve.problem(data)
    if not problem.structure.nonlinear or problem.structure.jumps:
        return model.fit(data, effort=effort, fixed=fixed)
    whole = in_order(problem)
    sample = stand_in(whole, SAMPLE_SIZES[0], whole.y)
    pool = Explorer(sample, whole, {}, seed=0).run(effort)
    best = descend(sample, pool.values[:1], _SETTLING_STEPS, 1e-8) if pool.cost.size else pool
    if sample is not whole and best.cost.size:
        steps = _REFIT_STEPS if best.settled[0] else 0
        best = descend(whole, best.values, steps, 0.01 / len(whole))
    if not np.isfinite(best.cost).any():
        raise InputError("The formula has no finite value in some rows.")
    solution = solution_at(problem, best.values[0], bool(best.settled[0]))
    # A model that drifts already is not worth the steps that another noise would take.
    noise = None if solution.converged else Noise
    return finish(formula, data, curve.solved(problem, solution), noise=noise)


def descend(problem: Problem, starts: Floats, steps: int, tolerance: float) -> Members:
    """`minimise`, with the parameters that must be positive moving by ratios."""
    positive = ((problem.lower == 0) & (problem.upper == np.inf))[problem.structure.nonlinear]
    by_ratio = np.broadcast_to(positive, (len(starts), len(positive)))
    return minimise(problem, starts, steps, tolerance, by_ratio=by_ratio)


def refits(fit: Fit, y: Floats, used: Mask, steps: int = _REFIT_STEPS) -> Floats:
    """The curve's values when it is fitted anew to each row of `y`, on the points marked `used`."""
    problem = fit.curve.problem(fit.data)
    y, inverse_sigma = np.broadcast_arrays(y, problem.weighted(used.astype(np.float64)))
    starts = np.tile(fit.curve.values, (len(y), 1))
    batch = replace(problem, y=y, inverse_sigma=inverse_sigma)
    return descend(batch, starts, steps, 1e-3 / len(problem)).values


def curves_at(fit: Fit, values: Floats, x: Floats) -> Floats:
    """A row of the curve at x for each row of values. x is shared, or has a row for each."""
    return fit.curve.problem_of({fit.curve.variables[0]: x}, x, None).values_of(values)


def try_model(model: LibraryModel, data: Dataset, folds: Mask, effort: Effort) -> Trial:
    """`folds` has a row for each fold, which marks the points that it holds out."""
    if reason := _not_applicable(model, data):
        return Trial(model, reason=reason)
    try:
        with np.errstate(all="ignore"):
            return judged(model, quick_fit(model, data, effort), folds)
    except InputError:
        return Trial(model, reason=_UNDEFINED)


def judged(model: LibraryModel, fit: Fit, folds: Mask) -> Trial:
    """Callers set `np.errstate`."""
    vague = [name for name in model.bounds if fit.stderr[name] > _VAGUE * fit.params[name]]
    if reason := flaw(fit, vague) or _swing(fit):
        return Trial(model, fit, reason=reason)
    data = fit.data
    curves = curves_at(fit, refits(fit, data.y, ~folds), data.x)
    errors = fit.estimate.noise.whitened(np.where(folds, data.y - curves, 0.0).sum(axis=0))
    cv_rmse = float(np.sqrt(errors @ errors / folds.sum()))
    if not np.isfinite(cv_rmse):
        return Trial(model, fit, reason="Cannot predict some points once they are held out")
    return Trial(model, fit, cv_rmse, _lone_point(fit))


def _not_applicable(model: LibraryModel, data: Dataset) -> str:
    size = len(model.meanings)
    if not model.applies_to(data.x):
        return f"Needs {model.domain}"
    if len(data) < size + 2:
        return f"Needs at least {size + 2} points"
    if all(len(np.unique(x)) < size for x in (data.x[strided_rows(len(data), 1000)], data.x)):
        return f"Needs at least {size} different values of x"
    return ""


def flaw(fit: Fit, vague: Sequence[str] = ()) -> str:
    """Why a fit is no result, if it is none. `vague` parameters count as undetermined."""
    estimate = fit.estimate
    if not np.isfinite([fit.rss, estimate.deviance, *fit.params.values()]).all():
        return _UNDEFINED
    if fit.checks.pole is not None:
        return f"Has a pole inside the data, at x = {fit.checks.pole:.4g}"
    if fit.checks.no_better_than_constant:
        return "Fits no better than a constant"
    if not estimate.converged:
        return "Does not converge: its parameters drift"
    if estimate.at_bounds:
        return f"Runs to the bound of {listed(estimate.at_bounds)}"
    loose = dict.fromkeys([*estimate.undetermined, *vague])
    return f"The data do not determine {listed(loose)}" if loose else ""


def _swing(fit: Fit) -> str:
    """A near pole, or a tall spike hidden between two points."""
    data = fit.data
    x = np.unique(data.x[strided_rows(len(data), 500)])
    between = (x[:-1, None] + np.diff(x)[:, None] * np.linspace(0, 1, 9)[1:-1]).ravel()
    middle, span = (data.y.max() + data.y.min()) / 2, np.ptp(data.y) + 1e-9 * abs(data.y[0])
    wild = ~(np.abs(fit.predict(between) - middle) <= _WILD * span)
    return f"Swings far from the data near x = {between[wild][0]:.4g}" if wild.any() else ""


def _lone_point(fit: Fit) -> str:
    """A peak that is there only to catch one stray point."""
    data, estimate = fit.data, fit.estimate
    if len(data) < _POINTS_TO_TELL_LONE * estimate.fitted_count or fit.curve.is_polynomial:
        return ""
    unit = fit.curve.stderr(data.variables, fit.curve_unit_covariance)
    leverage = estimate.noise.whitened(unit) ** 2
    leverage[(data.x == data.x_range[0]) | (data.x == data.x_range[1])] = 0
    if not leverage.max() > 1 - _LONE_POINT_SIGMAS**-2:
        return ""
    return f"Has a feature that rests on row {data.rows[leverage.argmax()]} alone"
