"""Choosing a polynomial's degree by its error on points that it has not seen."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask, check_seed
from fitcore.dataset import Dataset, make_dataset
from fitcore.errors import InputError
from fitcore.models.polynomial import checked_degree, fit_polynomial, single_variable
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, silent
from fitcore.results.display import Displayed
from fitcore.results.estimate import information_criteria
from fitcore.results.fit import Fit
from fitcore.solvers import sweep
from fitcore.solvers.chebyshev import ChebyshevBasis, Window

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("holdout", "kfold", "loo", "tail", "aicc", "bic")
MAX_FOLDS = 1000
_FEWEST_POINTS = 4
# A term must lower the held-out χ² by this much to count: chance does so about once in 500.
_NOTICEABLE_CHI_SQUARE = 8.0


@dataclass(frozen=True, eq=False, repr=False)
class DegreeChoice(Displayed):
    """`best_degree` is the recommendation, and `fit` is that degree on all the data.

    `columns` has an entry per degree. Its train_rmse and validation_rmse are those of the first
    split, whose lowest point is `lowest_degree`; repeated_rmse is over all `splits`, and `tied`
    marks the degrees that those cannot tell from the best. For a single split, `held_out` marks
    the validation points.
    """

    method: str
    best_degree: int
    lowest_degree: int
    columns: dict[str, Any]
    splits: int
    held_out: Mask | None
    fit: Fit
    notices: tuple[Notice, ...]

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    def training_fit(self, degree: int) -> Fit:
        """A degree fitted to the training points alone, or to all where there is no one split."""
        data = self.fit.data if self.held_out is None else self.fit.data.take(~self.held_out)
        return fit_polynomial(data, degree=degree, intercept="c0" in self.fit.params)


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
    sigma: Any = None,
    weights: Any = None,
    progress: Progress = silent,
) -> DegreeChoice:
    """Recommend the simplest degree that repeated splits cannot tell from the best.

    `fraction` of the points are held out by "holdout" (at random) and "tail" (the highest x).
    "aicc" and "bic" choose by that criterion.
    """
    max_degree = checked_degree(max_degree, "The highest degree")
    data = single_variable(make_dataset(x, y, sigma=sigma, weights=weights))
    _check(data, method, folds, fraction, seed, max_degree + intercept)
    with np.errstate(all="ignore"):
        scorer = _Scorer(data, max_degree, intercept)
        if method in ("holdout", "kfold", "tail"):
            scores = scorer.over_splits(
                list(_partitions(data, method, folds, fraction, seed)), method, progress
            )
        else:
            scores = scorer.leaving_one_out()
        columns = scorer.columns(scores)
        usable = np.logical_and.accumulate(np.isfinite(columns["repeated_rmse"]))
        if method in ("aicc", "bic"):
            # As the spare points run out, BIC falls without end and AICc ceases to exist.
            most = max(3, len(data) // 3) if method == "bic" else len(data) - 3
            usable &= np.arange(len(usable)) < most
        usable[0] = True
        columns = {name: values[usable] for name, values in columns.items()}
        if method in ("aicc", "bic"):
            chosen = lowest = int(np.argmin(columns[method]))
            columns["tied"] = columns[method] <= columns[method][chosen] + 2
        else:
            columns["tied"] = _tied(scores.repeated[:, usable], scores.share, len(data))
            chosen, lowest = (
                int(np.argmax(columns["tied"])),
                int(np.argmin(columns["validation_rmse"])),
            )
    best, lowest, highest = (int(columns["degree"][at]) for at in (chosen, lowest, -1))
    fit = fit_polynomial(data, degree=best, intercept=intercept)
    notices = tuple(_notices(best, lowest, highest, max_degree))
    return DegreeChoice(
        method, best, lowest, columns, len(scores.repeated), scores.held_out, fit, notices
    )


def _check(data: Dataset, method: str, folds: Any, fraction: Any, seed: Any, size: int) -> None:
    if method not in METHODS:
        raise InputError(
            f"There is no method called {method!r}. The methods are {listed(METHODS)}."
        )
    if len(data) < _FEWEST_POINTS:
        raise InputError(
            f"Choosing a degree needs at least {_FEWEST_POINTS} points, and there are {len(data)}."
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


def _partitions(
    data: Dataset, method: str, folds: int, fraction: float, seed: int
) -> Iterator[tuple[list[Ints], int]]:
    """Groups of rows, and how many of the first groups are held out in turn."""
    count = len(data)

    def held(share: float) -> int:
        return int(np.clip(round(share * count), 1, count - 2))

    if method == "tail":
        falling = np.arange(count)[data.order][::-1]
        for size in dict.fromkeys(held(fraction * stretch) for stretch in (1, 0.5, 0.75, 1.1)):
            yield [falling[:size], falling[size:]], 1
        return
    rng, size = np.random.default_rng(seed), held(fraction)
    turns = folds if method == "kfold" else min(count // size, 20)
    # Many rows make one round of splits steady enough.
    for _ in range(math.ceil(np.clip(200_000 / count, 2, 60) / turns)):
        order = rng.permutation(count)
        if method == "kfold":
            yield np.array_split(order, folds), turns
        else:
            yield [g for g in np.split(order, size * np.arange(1, turns + 1)) if g.size], turns


@dataclass(frozen=True, eq=False)
class _Scores:
    """Mean squares by degree. `repeated` has a row for each split, which holds out `share`."""

    whole: Floats
    training: Floats
    validation: Floats
    repeated: Floats
    share: float
    held_out: Mask | None = None


class _Scorer:
    def __init__(self, data: Dataset, max_degree: int, intercept: bool) -> None:
        self.data, self.lowest = data, int(not intercept)
        self.size = min(max_degree + intercept, len(data) - 1)
        self.window = Window.around(*data.x_range)
        weighted = data.y if data.scale is None else data.y * data.scale
        # Below this, errors are rounding, and must not tell degrees apart.
        self.floor = max((1e-13 * float(np.abs(weighted).max())) ** 2, 1e-300)

    def _arguments(self, rows: Ints | slice) -> tuple[ChebyshevBasis, Floats, Floats | None]:
        data = self.data
        basis = ChebyshevBasis(data.x[rows], self.window, self.size, self.lowest)
        return basis, data.y[rows], None if data.scale is None else data.scale[rows]

    def leaving_one_out(self) -> _Scores:
        arguments, count = self._arguments(slice(None)), len(self.data)
        whole = sweep.triangle_of(*arguments)
        errors = np.maximum(sweep.leave_one_out_squares(*arguments, whole) / count, self.floor)
        return _Scores(whole, sweep.own_squares(whole) / count, errors, errors[None], 0.0)

    def over_splits(
        self, partitions: list[tuple[list[Ints], int]], method: str, progress: Progress
    ) -> _Scores:
        count, training, validation = len(self.data), [], []
        for done, (groups, turns) in enumerate(partitions):
            triangles: list[Floats] = []
            for rows in groups:
                progress((done + len(triangles) / len(groups)) / len(partitions))
                triangles.append(sweep.triangle_of(*self._arguments(rows)))
            for turn in range(turns):
                rest = sweep.joined(triangles[:turn] + triangles[turn + 1 :])
                training.append(sweep.own_squares(rest) / (count - len(groups[turn])))
                validation.append(sweep.held_out_squares(rest, triangles[turn]) / len(groups[turn]))
        repeated = np.maximum(np.nan_to_num(validation, nan=np.inf, posinf=np.inf), self.floor)
        groups, turns = partitions[0]
        # A curve through every training point has a training error of nothing but rounding.
        repeated[:, max(count - len(groups[0]) - 1, 2) :] = np.inf
        shown, held_out = turns, None
        if method != "kfold":
            shown, held_out = 1, np.zeros(count, bool)
            held_out[groups[0]] = True
        first = np.mean(training[:shown], axis=0), repeated[:shown].mean(axis=0)
        return _Scores(sweep.joined(triangles), *first, repeated, len(groups[0]) / count, held_out)

    def columns(self, scores: _Scores) -> dict[str, Any]:
        count, rss = len(self.data), sweep.own_squares(scores.whole)
        criteria = [
            information_criteria(max(value, self.floor * count), count, size, self.data.absolute)
            for size, value in enumerate(rss, 1)
        ]
        aicc, bic = np.transpose(criteria)
        return {
            "degree": np.arange(self.size) + self.lowest,
            "train_rmse": np.sqrt(scores.training),
            "validation_rmse": np.sqrt(scores.validation),
            "repeated_rmse": np.exp(np.log(scores.repeated).mean(axis=0) / 2),
            "rss": rss,
            "aicc": aicc,
            "bic": bic,
        }


def _tied(errors: Floats, share: float, count: int) -> Mask:
    """Which degrees the splits cannot tell from the best.

    Logarithms keep one wild split from deciding. Splits share their points, so the spread of the
    mean difference shrinks only as far as Nadeau and Bengio's correction allows.
    """
    logs = np.log(errors)
    best = int(np.argmin(logs.mean(axis=0)))
    excess = logs - logs[:, [best]]
    noise = excess.std(axis=0) * math.sqrt(1 / len(logs) + share / (1 - share))
    chance = math.log1p(_NOTICEABLE_CHI_SQUARE / max(count - best - 1, 1))
    return np.asarray(excess.mean(axis=0) <= np.maximum(chance, noise))


def _notices(best: int, lowest: int, highest: int, asked: int) -> Iterator[Notice]:
    if highest < asked:
        yield Notice(
            "degree_limited", f"There are too few distinct points to judge degrees above {highest}."
        )
    elif best == highest and best:
        message = (
            f"The error is still falling at degree {best}, the highest tried. Try higher degrees, "
            "or a formula: the data may not be a polynomial."
        )
        yield Notice("degree_at_limit", message, "warning")
    if lowest != best:
        message = (
            f"The lowest validation error shown is at degree {lowest}, but one split is noisy. "
            f"Degree {best} is the simplest that cannot be told from the best."
        )
        yield Notice("split_disagrees", message)
