"""Choosing a polynomial's degree by its error on points that it has not seen."""

import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Mask, check_seed
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError, require_type
from fitcore.models.assemble import sigma_from_curve
from fitcore.models.fit import Fit
from fitcore.models.polynomial.fitting import checked_degree, fit_polynomial, single_variable
from fitcore.noise_choice import REFITTED
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of, silent
from fitcore.results.description import USUAL_LEVEL, Description
from fitcore.results.result import Result
from fitcore.statistics.autoregression import drift_order
from fitcore.statistics.correlated import Correlated
from fitcore.statistics.findings import Finding
from fitcore.studies.degree.allowances import (
    COPIES,
    FEWEST_POINTS,
    OUTLIERS,
    Allowance,
    allow_for,
    looks_plain,
    rows_left_out,
)
from fitcore.studies.degree.description import describe_choice
from fitcore.studies.degree.scores import Scorer
from fitcore.studies.degree.verdict import METHODS, verdict_on

if TYPE_CHECKING:
    import pandas as pd

MAX_FOLDS = 1000
# Above this, a quick look at the plain choice says whether any allowance is worth looking for.
_MANY_POINTS = 500


@dataclass(frozen=True, eq=False, repr=False)
class DegreeChoice(Result):
    """`best_degree` is the recommendation, and `fit` is that degree on all but `excluded_rows`.

    `columns` has an entry per degree. Its train_rmse and validation_rmse are those of the first
    split, whose lowest point is `lowest_degree`; repeated_rmse is over all `splits`, and `tied`
    marks the degrees that those cannot tell from the best. For a single split, `held_out` marks
    the validation points. Too few points leave the degree a guess, and so not `judged`, or have the
    method `overruled` by an F-test. The scores may be of `pooled` replicates, or allow for `drift`.
    """

    method: str
    best_degree: int
    lowest_degree: int
    columns: dict[str, Any]
    splits: int
    held_out: Mask | None
    fit: Fit
    findings: tuple[Notice, ...]
    judged: bool
    overruled: bool
    pooled: bool
    drift: bool

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    @cached_property
    def spline_offer(self) -> Notice | None:
        """Says so, if a smoothing spline validates clearly better than the best degree."""
        from fitcore.studies.degree.spline_rival import spline_notice

        best = self.columns["degree"][np.argmin(self.columns["repeated_rmse"])]
        return None if self.drift else spline_notice(self.fit.data, int(best))

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.findings, *filter(None, [self.spline_offer]))

    @property
    def basis(self) -> str:
        """What the degree was chosen by."""
        return "an F-test" if self.overruled else METHODS[self.method]

    @property
    def fit_notices(self) -> tuple[Notice, ...]:
        """Those of `fit`, but for what `notices` has explained already."""
        alike = [Finding.RESIDUAL_STRUCTURE, Finding.CORRELATED_NOISE]
        told = [COPIES, OUTLIERS] + alike * (self.drift or self.pooled)
        return tuple(notice for notice in self.fit.notices if notice.code not in told)

    @property
    def excluded_rows(self) -> tuple[int, ...]:
        """The source rows that `fit` leaves out as outliers or copies."""
        return rows_left_out(self.fit.data)

    def training_fit(self, degree: int) -> Fit:
        """A degree fitted to the training points alone, or to all where there is no one split."""
        data = self.fit.data if self.held_out is None else self.fit.data.take(~self.held_out)
        return fit_polynomial(data, degree=degree, intercept="c0" in self.fit.params)

    def describe(self, level: float = USUAL_LEVEL) -> Description:
        return describe_choice(self, level)


def select_degree(
    x: Any,
    y: Any = None,
    max_degree: int = 15,
    *,
    method: str = "holdout",
    folds: int = 5,
    fraction: float = 0.25,
    seed: int = 0,
    intercept: bool = True,
    allowances: bool = True,
    sigma: Any = None,
    weights: Any = None,
    noise: str = "auto",
    trials: Any = None,
    progress: Progress = silent,
) -> DegreeChoice:
    """Recommend the simplest degree that repeated splits cannot tell from the best.

    `fraction` of the points are held out by "holdout" (at random) and "tail" (the highest x).
    "aicc" and "bic" choose by that criterion. Without `allowances` for copied rows, gross outliers,
    shared errors and drift, every row counts as an independent point.
    """
    require_type(intercept, int | np.bool_, "intercept", "True or False")
    max_degree = checked_degree(max_degree, "The highest degree")
    data = single_variable(
        make_dataset(x, y, sigma=sigma, weights=weights, noise=noise, trials=trials)
    )
    _check(data, method, folds, fraction, seed, max_degree + intercept)

    def choose(allowance: Allowance, progress: Progress) -> DegreeChoice:
        scorer, points = Scorer(allowance, max_degree, intercept), allowance.points
        scores = scorer.scores(method, folds, fraction, seed, progress)
        columns, held_out = scorer.columns(scores), scores.held_out
        verdict = verdict_on(points, columns, scores, method, max_degree)
        if held_out is not None and allowance.members is not None:
            held_out = held_out[allowance.members]
        shown = {name: values[: len(verdict.tied)] for name, values in columns.items()}
        return DegreeChoice(
            method,
            verdict.best,
            verdict.lowest,
            shown | {"tied": verdict.tied},
            len(scores.repeated),
            held_out,
            allowance.fit(degree=verdict.best, intercept=bool(intercept)),
            (*allowance.notices, *verdict.notices(method, len(points), max_degree)),
            judged=verdict.best != verdict.picked or not verdict.doubted,
            overruled=verdict.best != verdict.picked,
            pooled=allowance.pooled,
            drift=bool(allowance.rho),
        )

    def allowing(data: Dataset, progress: Progress) -> DegreeChoice:
        if not allowances:
            return choose(Allowance(data, data), progress)
        plain = None
        if len(data) > _MANY_POINTS:
            plain = choose(Allowance(data, data), part_of(progress, 0, 2))
            if looks_plain(plain.fit):
                return plain
        allowance = allow_for(data, max_degree + intercept, int(not intercept))
        return (
            plain
            if plain and allowance.points is data
            else choose(allowance, part_of(progress, 1, 2))
        )

    with np.errstate(all="ignore"):
        if data.noise not in REFITTED:
            return allowing(data, progress)
        # All degrees are scored with the same weights: those of a first choice under this noise.
        first, progress = allowing(data, part_of(progress, 0, 2)), part_of(progress, 1, 2)
        if not isinstance(noise_found := first.fit.estimate.noise, Correlated):
            return allowing(sigma_from_curve(data, first.fit), progress)
        if first.drift or first.pooled or noise_found.rho <= 0:
            return first
        kept = first.fit.data
        order = np.arange(len(kept))[drift_order(kept)]
        told = tuple(notice for notice in first.findings if notice.code in (COPIES, OUTLIERS))
        drifting = Allowance(kept, kept.take(order), np.argsort(order), noise_found.rho, told)
        return choose(drifting, progress)


def _check(data: Dataset, method: str, folds: Any, fraction: Any, seed: Any, size: int) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(
            f"There is no method called {method!r}. The methods are {listed(METHODS)}."
        )
    if len(data) < FEWEST_POINTS:
        raise InputError(
            f"Choosing a degree needs at least {FEWEST_POINTS} points, and there are {len(data)}."
        )
    data.require_spread()
    most = min(len(data), MAX_FOLDS)
    if method == "kfold" and not (isinstance(folds, numbers.Integral) and 2 <= int(folds) <= most):
        raise InputError(f"The number of folds is {folds!r}. Give a whole number from 2 to {most}.")
    if not (isinstance(fraction, numbers.Real) and 0.01 <= float(fraction) <= 0.9):
        raise InputError(f"The fraction held out is {fraction!r}. Give one from 0.01 to 0.9.")
    check_seed(seed)
    if not size:
        raise InputError("Through the origin, the highest degree must be at least 1.")
