"""The error of every degree on points that it has not seen, and its information criteria.

One R factor of each group of rows serves every degree and every split.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.dataset import Dataset
from fitcore.progress import Progress
from fitcore.solvers.linear import degree_sweep
from fitcore.solvers.linear.blocked_qr import row_blocks
from fitcore.solvers.linear.chebyshev import ChebyshevBasis, Window
from fitcore.solvers.linear.least_squares import Basis, Columns, augmented
from fitcore.statistics.autoregression import whitened
from fitcore.statistics.criteria import information_criteria
from fitcore.studies.degree.allowances import (
    Allowance,
)
from fitcore.studies.degree.terms import rounding_floor

# Splits are repeated until about so many rows have been scored: many rows steady a single round.
_SCORED_ROWS, _SPLITS, _MOST_TURNS = 200_000, (2, 60), 20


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
    turns = min(folds, count) if method == "kfold" else min(count // size, _MOST_TURNS)
    for _ in range(math.ceil(np.clip(_SCORED_ROWS / count, *_SPLITS) / turns)):
        order = rng.permutation(count)
        if method == "kfold":
            yield np.array_split(order, turns), turns
        else:
            yield [g for g in np.split(order, size * np.arange(1, turns + 1)) if g.size], turns


@dataclass(frozen=True, eq=False)
class Scores:
    """Mean squares by degree. `repeated` has a row for each split, which holds out `share`."""

    whole: Floats
    rss: Floats
    training: Floats
    validation: Floats
    repeated: Floats
    share: float
    held_out: Mask | None = None


class Scorer:
    def __init__(self, allowance: Allowance, max_degree: int, intercept: bool) -> None:
        data = allowance.points
        self.data, self.rho, self.lowest = data, allowance.rho, int(not intercept)
        self.size = min(max_degree + intercept, len(data) - 1)
        self.window = Window.around(*data.x_range)
        self.floor = rounding_floor(data)

    def _plain(self, rows: Ints) -> tuple[Basis, Floats, Floats | None]:
        data = self.data
        basis = ChebyshevBasis(data.x[rows], self.window, self.size, self.lowest)
        return basis, data.y[rows], None if data.inverse_sigma is None else data.inverse_sigma[rows]

    def _arguments(self, rows: Ints) -> tuple[Basis, Floats, Floats | None]:
        if not self.rho:
            return self._plain(rows)
        own, before = (augmented(*self._plain(at)) for at in (rows, rows - 1))
        columns = np.empty((self.size + 1, len(rows)))
        for part in row_blocks(len(rows)):
            columns[:, part] = whitened(own(part), before(part), rows[part] == 0, self.rho)
        return Columns(columns[:-1]), columns[-1], None

    def _rss(self, whole: Floats) -> Floats:
        return np.maximum(degree_sweep.own_squares(whole), self.floor * len(self.data))

    def scores(
        self, method: str, folds: int, fraction: float, seed: int, progress: Progress
    ) -> Scores:
        if method not in ("holdout", "kfold", "tail"):
            return self._leaving_one_out()
        if not self.rho or method == "tail":
            partitions = list(_partitions(self.data, method, folds, fraction, seed))
        else:
            # Whitened, only the first row ties down a decaying start, so it is never held out.
            later = _partitions(self.data.take(slice(1, None)), method, folds, fraction, seed)
            first = np.zeros(1, np.intp)
            partitions = [([*(g + 1 for g in groups), first], n) for groups, n in later]
        return self._over_splits(partitions, method, progress)

    def _leaving_one_out(self) -> Scores:
        arguments, count = self._arguments(np.arange(len(self.data))), len(self.data)
        whole = degree_sweep.r_factor_of(*arguments)
        held = self._arguments(np.arange(1, count)) if self.rho else arguments
        errors = np.maximum(
            degree_sweep.leave_one_out_squares(*held, whole) / len(held[1]), self.floor
        )
        return Scores(
            whole,
            self._rss(whole),
            degree_sweep.own_squares(whole) / count,
            errors,
            errors[None],
            0.0,
        )

    def _over_splits(
        self, partitions: list[tuple[list[Ints], int]], method: str, progress: Progress
    ) -> Scores:
        count, training, validation = len(self.data), [], []
        for done, (groups, turns) in enumerate(partitions):
            r_factors: list[Floats] = []
            for rows in groups:
                progress((done + len(r_factors) / len(groups)) / len(partitions))
                r_factors.append(degree_sweep.r_factor_of(*self._arguments(rows)))
            for turn in range(turns):
                rest = degree_sweep.joined(r_factors[:turn] + r_factors[turn + 1 :])
                training.append(degree_sweep.own_squares(rest) / (count - len(groups[turn])))
                validation.append(
                    degree_sweep.held_out_squares(rest, r_factors[turn]) / len(groups[turn])
                )
        repeated = np.maximum(np.nan_to_num(validation, nan=np.inf, posinf=np.inf), self.floor)
        groups, turns = partitions[0]
        # A curve through every training point has a training error of nothing but rounding.
        repeated[:, max(count - len(groups[0]) - 1, 2) :] = np.inf
        shown, held_out = turns, None
        if method != "kfold":
            shown, held_out = 1, np.zeros(count, bool)
            held_out[groups[0]] = True
        first = np.mean(training[:shown], axis=0), repeated[:shown].mean(axis=0)
        whole = degree_sweep.joined(r_factors)
        return Scores(whole, self._rss(whole), *first, repeated, len(groups[0]) / count, held_out)

    def columns(self, scores: Scores) -> dict[str, Any]:
        count, rss = len(self.data), degree_sweep.own_squares(scores.whole)
        criteria = [
            information_criteria(value, count, size, self.data.absolute)
            for size, value in enumerate(scores.rss, 1)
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
