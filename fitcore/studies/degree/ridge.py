"""The other cure for overfitting: keep a high degree, and choose a ridge penalty by validation.

Every penalty, and every degree with none, is scored on the same points by its leave-one-out error.
The two end points are never left out: that is extrapolation, whose wild errors would decide alone.
Swings in the gaps are charged for instead, by how far the curve's variance over the whole range
exceeds that at the points.

The points are the ones that a choice of degree judges: without copies and gross outliers, and
with replicates that share their error pooled. Drift is not taken out: the penalty is for curves
that no low degree follows, and their shape would be mistaken for it.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError, require_type
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import checked_degree, single_variable
from fitcore.models.polynomial.ridge import RidgePath, powers_of_u, usual_weight
from fitcore.noise_choice import FOLLOW_THE_CURVE
from fitcore.notices import Notice, warnings_first
from fitcore.progress import Progress, silent
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.chebyshev import ChebyshevBasis, Window
from fitcore.solvers.linear.least_squares import augmented
from fitcore.statistics.findings import Finding
from fitcore.studies.degree.allowances import (
    COPIES,
    FEWEST_POINTS,
    OUTLIERS,
    Allowance,
    allow_for,
    rows_left_out,
)
from fitcore.studies.degree.description import describe_ridge
from fitcore.studies.degree.terms import rounding_floor

if TYPE_CHECKING:
    import pandas as pd

# Powers of ten, in quarters: from a penalty that only tames rounding to one that leaves a constant.
_LOWEST_DECADE, _DECADES_PAST_COUNT, _STEPS = -24, 3, 4
# Past so many rows no leverage is large, and their mean serves for each.
_MANY_ROWS = 4000
# A penalty whose χ² is this near the least is as good, and the largest such is the safest.
_TIE = 0.5
# A penalty is not worth trying if it takes back less than this of a coefficient.
_IDLE = 0.01
# Of the mean error. Where a curve touches 0, one point would otherwise decide the validation.
_LEAST_ERROR = 0.2
# With more effective coefficients for each point, a curve can swing unseen between the points.
_MOST_TERMS = 0.7
_EVEN_STEPS = 101
_DRIFT = "drift_allowed_for"


@dataclass(frozen=True, eq=False, repr=False)
class RidgeChoice(Result):
    """`fit` is `best_degree` with the chosen penalty, `ridge`, on all but `excluded_rows`.

    `columns` has a row per penalty. With no penalty, `plain_degree` validates best, with an
    RMSE of `plain_rmse`.
    """

    best_degree: int
    ridge: float
    validation_rmse: float
    plain_degree: int
    plain_rmse: float
    columns: dict[str, Floats]
    fit: Fit
    notices: tuple[Notice, ...]

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    @property
    def excluded_rows(self) -> tuple[int, ...]:
        return rows_left_out(self.fit.data)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_ridge(self, level)


def select_ridge(
    x: Any,
    y: Any = None,
    degree: int = 15,
    *,
    intercept: bool = True,
    allowances: bool = True,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    progress: Progress = silent,
) -> RidgeChoice:
    """The ridge penalty with which a polynomial of this degree best predicts points left out.

    Without `allowances`, every row counts as an independent point, as in `select_degree`.
    """
    require_type(intercept, int | np.bool_, "intercept", "True or False")
    degree = checked_degree(degree)
    data = single_variable(
        make_dataset(x, y, sigma=sigma, weights=weights, noise=noise, trials=trials)
    )
    if not degree or len(data) < FEWEST_POINTS:
        raise InputError(
            f"Choosing a penalty needs degree 1 or more, and at least {FEWEST_POINTS} points."
        )
    data.require_spread()
    if data.noise in FOLLOW_THE_CURVE:
        # Weights from y itself would favour the points that lie low, so a first curve sets them.
        sigma = _chosen(data, degree, intercept, False, silent).fit.estimate.noise.data.sigma
        assert sigma is not None
        data = replace(data, sigma=np.maximum(sigma, _LEAST_ERROR * sigma.mean()))
    return _chosen(data, degree, intercept, allowances, progress)


def _chosen(
    data: Dataset, degree: int, intercept: bool, allowances: bool, progress: Progress
) -> RidgeChoice:
    size, lowest = degree + intercept, int(not intercept)
    with np.errstate(all="ignore"):
        allowance = allow_for(data, size, lowest) if allowances else Allowance(data, data)
        progress(0.5)
        columns, plain = _scores(allowance, size, lowest)
    errors, count = columns["validation_rmse"], len(allowance.points)
    chosen = np.flatnonzero(errors**2 <= errors.min() ** 2 * (1 + _TIE / count))[-1]
    penalty = float(columns["penalty"][chosen])
    fit = allowance.fit(degree=degree, intercept=intercept, ridge=penalty)
    told = [COPIES, OUTLIERS]
    told += [Finding.RESIDUAL_STRUCTURE] * allowance.pooled
    notices = [notice for notice in allowance.notices if notice.code != _DRIFT]
    notices += (notice for notice in fit.notices if notice.code not in told)
    best = int(np.argmin(plain))
    return RidgeChoice(
        degree,
        penalty,
        float(errors[chosen]),
        best + lowest,
        float(plain[best]),
        columns,
        fit,
        warnings_first(notices),
    )


def _scores(allowance: Allowance, size: int, lowest: int) -> tuple[dict[str, Floats], Floats]:
    """The errors of each penalty, and the validation errors of 1, 2, ... terms with none."""
    data, points, count = allowance.data, allowance.points, len(allowance.points)
    window, floor = Window.around(*data.x_range), rounding_floor(points)
    basis = ChebyshevBasis(points.x, window, size, lowest)
    arguments = basis, points.y, points.inverse_sigma
    r_factor = degree_sweep.r_factor_of(*arguments)
    path = RidgePath.of(r_factor, powers_of_u(window, data.x_range, size), not lowest)
    highest = math.ceil(math.log10(len(data))) + _DECADES_PAST_COUNT
    decades = np.arange(_LOWEST_DECADE * _STEPS, highest * _STEPS + 1) / _STEPS
    penalties = np.array([float(f"{10**decade:.2g}") for decade in decades])
    weight = usual_weight(points)
    gains = path.gains(penalties * weight)
    terms, training = path.terms(gains), path.rss(gains) / count
    # Of the penalties that change nothing, only the last is kept.
    idle = (terms > terms[0] - _IDLE) & (training <= max(training[0], floor) * (1 + 1 / count))
    calm = int(np.argmax(terms <= _MOST_TERMS * count))
    tried = slice(max(int(np.argmin(idle)) - 1, calm), None)
    penalties, gains, terms, training = (v[tried] for v in (penalties, gains, terms, training))
    if count > _MANY_ROWS:
        validation = training / (1 - terms / count) ** 2
        plain = (
            degree_sweep.own_squares(r_factor) / count / (1 - np.arange(1, size + 1) / count) ** 2
        )
    else:
        rows = augmented(*arguments)(slice(0, count))
        inner = np.delete(rows, [points.x.argmin(), points.x.argmax()], axis=1)
        validation = path.leave_one_out_squares(gains, inner).mean(axis=1)
        residuals, freedom = degree_sweep.residuals_and_freedom(inner, r_factor)
        plain = np.where(freedom > 1e-10, (residuals / freedom) ** 2, np.inf).mean(axis=1)
        even = np.linspace(*points.x_range, _EVEN_STEPS)
        between = augmented(
            ChebyshevBasis(even, window, size, lowest), even, np.full(len(even), weight**0.5)
        )(slice(0, len(even)))
        at_points, on_even = (path.variances(gains, each[:-1]) for each in (rows, between))
        validation *= 1 + np.maximum(on_even - at_points, 0)
        at_points, on_even = (
            1 - degree_sweep.residuals_and_freedom(each, r_factor)[1].mean(axis=1)
            for each in (rows, between)
        )
        plain *= 1 + np.maximum(on_even - at_points, 0)
    columns = {"penalty": penalties, "terms": terms, "train_rmse": np.sqrt(training)}
    columns["validation_rmse"] = np.sqrt(np.maximum(validation, floor))
    return columns, np.sqrt(np.maximum(plain, floor))
