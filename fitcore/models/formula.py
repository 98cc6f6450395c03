"""Any typed formula, with or without start values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitcore.dataset import Dataset, make_dataset, named_columns
from fitcore.errors import InputError
from fitcore.formula import Formula, parse_formula
from fitcore.models.constraints import Bounds, Values, constrained_curve
from fitcore.models.finish import checked_loss
from fitcore.models.polynomial import PolynomialCurve
from fitcore.models.searching import Job
from fitcore.notices import listed
from fitcore.progress import Progress, silent
from fitcore.results.curve import Curve, Solved
from fitcore.results.fit import Fit
from fitcore.solvers.search.explore import Effort

THOROUGH = Effort()
QUICK = Effort(rounds=4, patience=1)
"""For trying many models, most of which will not suit the data."""


def fit_formula(
    formula: str,
    x: Any,
    y: Any = None,
    *,
    start: Values = None,
    bounds: Bounds = None,
    fixed: Values = None,
    sigma: Any = None,
    weights: Any = None,
    x_sigma: Any = None,
    loss: str | None = None,
    always_search: bool = False,
    effort: Effort = THOROUGH,
    progress: Progress = silent,
) -> Fit:
    """Fit a formula such as "a*exp(-x/tau) + c". Start values are optional.

    `x` is an array, a mapping of variable name to array, or a `Dataset`, which then holds y and the
    errors. `sigma` gives absolute standard deviations, and `weights` relative weights of the
    squared residuals. From a start, the search for a better minimum runs only if the fit looks
    wrong, or if `always_search` is set.
    """
    loss = checked_loss(loss)
    parsed, data = bind(formula, x, y, sigma=sigma, weights=weights, x_sigma=x_sigma)
    curve, given = constrained_curve(parsed, start, bounds, fixed)
    job = Job(parsed, data, curve, loss, effort, progress)
    if job.problem.structure.nonlinear:
        return job.from_start(given, always_search) if given else job.searched(job.search({}))
    # A formula that is linear in its parameters has one minimum, and needs no search.
    solved = _as_polynomial(job) or curve.refit(data, progress)
    if not np.isfinite(solved.residuals).all():
        raise job.undefined()
    return job.finished(solved)


def _as_polynomial(job: Job) -> Solved | None:
    """The solution in the polynomial basis, which knows no bounds; None where that will not do."""
    bounded = job.problem.bounded
    if bounded and (job.loss or job.data.x_sigma is not None):
        return None
    if not (polynomial := PolynomialCurve.standing_for(job.curve, job.data)):
        return None
    solved = polynomial.refit(job.data)
    if not bounded:
        return solved
    values = np.array([*solved.curve.parameters()[0].values()])
    return solved if job.problem.within_bounds(values) else None


def start_curve(formula: str, data: Dataset, values: Mapping[str, float]) -> Curve:
    """The curve at the given values, for a preview; parameters without one are 1."""
    return constrained_curve(bind(formula, data)[0], values, None, None)[0]


def bind(text: str, x: Any, y: Any = None, **errors: Any) -> tuple[Formula, Dataset]:
    """The formula, and the checked data with its variables under the formula's names."""
    columns = x.variables if isinstance(x, Dataset) else named_columns(x)
    formula = parse_formula(text, None if columns is None else list(columns))
    if columns is None or (len(columns) == 1 and not formula.variables):
        formula = parse_formula(text)
        if len(formula.variables) > 1:
            raise InputError(
                f"The formula has the variables {listed(formula.variables)}, but there is one x "
                "column. Give a column for each, or call the one variable x."
            )
    if not formula.variables:
        wanted = "x" if columns is None or len(columns) == 1 else f"any of {listed(columns)}"
        raise InputError(
            f"The formula does not use {wanted}. Put it in, or name the variable as in f(T) = a*T "
            "+ b."
        )
    if columns is not None and len(columns) > 1 and not isinstance(x, Dataset):
        x = {name: columns[name] for name in formula.variables}
    data = make_dataset(x, y, **errors)
    if tuple(data.variables) != formula.variables:
        only = next(iter(data.variables))
        data = data.renamed(
            {name: name if name in data.variables else only for name in formula.variables}
        )
    data.require_spread()
    return formula, data
