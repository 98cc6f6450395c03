"""The points as one weighted mean at each distinct x, in rising order.

Least squares on the means gives the same curve as on the rows, and rows that repeat, or share an
error, then cannot pass for independent evidence. Very many x are merged in narrow cells.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitcore.arrays import Floats, Ints
from fitcore.dataset import Dataset
from fitcore.sampling import scattered_rows

# Even cells are quickest, but will not do if one of them holds so many times its share of rows.
_CROWDED = 16
# In -2 ln of the likelihood, the charge for a second variance: a test at the 5% level.
_SHARED_ERROR = 3.84
# Rows that differ by less than this share of y are copies, and no replicates.
_COPIES = 1e-12


@dataclass(frozen=True, eq=False)
class Levels:
    """`weight` is the sum of the rows' 1/σ².

    Replicates have the sum of squares `scatter` about their means, on `spare` degrees of freedom.
    """

    x: Floats
    y: Floats
    weight: Floats
    scatter: float = 0.0
    spare: int = 0

    def __len__(self) -> int:
        return len(self.x)

    def noise(self, squares: Any, dof: float) -> tuple[Floats, Floats]:
        """The variance, and -2 ln of the likelihood, where the means leave that sum of `squares`.

        The replicates' scatter counts too, unless the means scatter clearly more, as they do where
        replicates share an error.
        """
        own, pooled = squares / dof, (squares + self.scatter) / (dof + self.spare)
        together = (dof + self.spare) * np.log(pooled)
        if not self.spare:
            return pooled, together
        within = self.scatter / self.spare
        apart = dof * np.log(own) + self.spare * np.log(within) + _SHARED_ERROR
        shared = (own > within) & (apart < together)
        return np.where(shared, own, pooled), np.where(shared, apart, together)


def levels_of(data: Dataset, most: int) -> Levels:
    low, weights = data.x_range[0], None if data.inverse_sigma is None else data.inverse_sigma**2
    if len(data) <= most:
        x, cells = np.unique(data.x, return_inverse=True)
    else:
        x, cells = None, _cells(data, most)
    total = np.bincount(cells, weights)
    used = total > 0

    def means(values: Floats) -> Floats:
        sums = np.bincount(cells, values if weights is None else values * weights)
        return np.asarray(sums[used] / total[used])

    x = low + means(data.x - low) if x is None else x
    levels = Levels(x, means(data.y), total[used].astype(np.float64))
    if not len(levels) < len(data) <= most:
        return levels
    misses = data.y - np.interp(data.x, levels.x, levels.y)
    if np.abs(misses).max() <= _COPIES * np.abs(data.y).max():
        return levels
    scatter = float(misses @ (misses if weights is None else misses * weights))
    return replace(levels, scatter=scatter, spare=len(data) - len(levels))


def _cells(data: Dataset, count: int) -> Ints:
    (low, high), sample = data.x_range, data.x[scattered_rows(len(data), 4 * count)]
    gain = (count - 1) / (high - low)
    if np.bincount(((sample - low) * gain).astype(np.intp)).max() * count < _CROWDED * len(sample):
        return np.asarray(((data.x - low) * gain).astype(np.intp))
    edges = np.unique(np.sort(sample)[::4])
    return np.searchsorted((edges[1:] + edges[:-1]) / 2, data.x)
