"""A standard curve read backwards, for many readings at once.

The curve is followed along the branch that holds most of the standards, and beyond them for as long
as it keeps its direction. An interval holds the x whose prediction band takes in the reading
(Fieller's, or the inversion interval). One grid brackets every root, and all are refined together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.errors import InputError
from fitcore.models.fit import Fit
from fitcore.sampling import strided_rows
from fitcore.solvers.model import Model

_STEPS = 1000
# Beyond the standards the grid runs from and to so many times their range.
_BEYOND = 1e-6, 1e3
# Many standard curves are steep at 0 or at the lowest standard, so the grid closes in on those.
_CLOSING_IN = np.geomspace(1e-12, 1, _STEPS // 4)
# As a share of the curve's rise, a step back that is only rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Inverse:
    """`sign` times the curve rises over the `branch` of the `grid`. `limits` are the x that an
    interval takes where it leaves the grid: infinite, unless the curve ends there.
    """

    fit: Fit[Model]
    grid: Floats
    sign: float
    branch: slice
    limits: tuple[float, float]

    @classmethod
    def of(cls, fit: Fit[Model]) -> Self:
        (low, high), x = fit.data.x_range, fit.data.x
        beyond = (high - low) * np.geomspace(*_BEYOND, _STEPS // 2)
        parts = [np.linspace(low, high, _STEPS), x[strided_rows(len(x), _STEPS)], np.zeros(1)]
        parts += [low + (high - low) * _CLOSING_IN[:-1], low * _CLOSING_IN]
        parts += [low - beyond, high + beyond]
        grid = np.unique(np.concatenate(parts))
        with np.errstate(all="ignore"):
            y = fit.predict(grid)
            first, last = np.searchsorted(grid, (low, high)).tolist()
            slack = _ROUNDING * np.ptp(y[first : last + 1])
            if not slack > 0:
                raise InputError("The curve is flat or broken between the standards: it has no x.")
            steps = np.diff(y)
        standards = np.searchsorted(grid, np.unique(x))
        branches = [(sign, a, b) for sign in (1.0, -1.0) for a, b in _runs(sign * steps >= -slack)]

        def worth(branch: tuple[float, int, int]) -> tuple[int, float]:
            sign, start, stop = branch
            rise = sign * (y[np.clip(stop, first, last)] - y[np.clip(start, first, last)])
            return int(((start <= standards) & (standards <= stop)).sum()) * (rise > slack), rise

        sign, start, stop = max(branches, key=worth)
        begin, end = min(start, first), max(stop, last)
        ends_low = begin > 0 and not np.isfinite(y[begin - 1])
        ends_high = end < len(steps) and not np.isfinite(y[end + 1])
        limits = grid[begin] if ends_low else -np.inf, grid[end] if ends_high else np.inf
        return cls(fit, grid[begin : end + 1], sign, slice(start - begin, stop - begin + 1), limits)

    @property
    def is_one_way(self) -> bool:
        """Whether the curve keeps its direction over all the standards."""
        return len(self.grid[self.branch]) == len(self.grid)

    @property
    def reach(self) -> tuple[float, float]:
        """The ends of the branch."""
        return float(self.grid[self.branch.start]), float(self.grid[self.branch.stop - 1])

    def _rising(self, x: Floats) -> Floats:
        return np.asarray(self.sign * self.fit.predict(x))

    def x_at(self, y: Floats) -> Floats:
        """NaN where the branch does not reach y."""
        grid = self.grid[self.branch]
        heights = np.maximum.accumulate(self._rising(grid))
        x = _crossings(self._rising, grid, heights, self.sign * y, (np.nan, np.nan))
        return np.where(self.sign * y == heights[0], grid[0], x)

    def has_other_x(self, y: Floats) -> Mask:
        """Whether the curve has this y among the standards off the branch too."""
        other = np.zeros(len(y), bool)
        for part in (self.grid[: self.branch.start + 1], self.grid[self.branch.stop - 1 :]):
            if len(part) > 1:
                heights = self.fit.predict(part)
                other |= (heights.min() <= y) & (y <= heights.max())
        return other

    def interval(self, y: Floats, replicates: int, level: float) -> tuple[Floats, Floats]:
        """For each y, the mean of so many readings. NaN where no x could give it."""
        fit = self.fit

        def edge(x: Floats, side: int) -> Floats:
            sigma = None
            if replicates > 1:
                sigma = fit.noise_at(fit.columns(x)[0]) / np.sqrt(replicates)
            ends = fit.interval(x, "prediction", level, sigma)
            return np.asarray(side * self.sign * ends[int(side * self.sign > 0)])

        def end(side: int) -> Floats:
            """The upper end is the lower end of the mirror image."""
            grid, start = side * self.grid[::side], min(side * np.array(fit.data.x_range))
            heights, first = edge(side * grid, side), int(np.searchsorted(grid, start))
            # Beyond the standards a band may widen again. Its first crossing is the end.
            heights[first:] = np.fmax.accumulate(heights[first:])
            heights[first::-1] = np.fmin.accumulate(heights[first::-1])
            outside = side * self.limits[side < 0], np.nan
            target = side * self.sign * y
            return side * _crossings(lambda x: edge(side * x, side), grid, heights, target, outside)

        with np.errstate(all="ignore"):
            lower, upper = end(1), end(-1)
        none = np.isnan(lower) | np.isnan(upper)
        return np.where(none, np.nan, lower), np.where(none, np.nan, upper)


def _runs(steps: Mask) -> list[list[int]]:
    """The first and last point of each run of true steps."""
    return np.flatnonzero(np.diff(steps, prepend=False, append=False)).reshape(-1, 2).tolist()


def _crossings(
    function: Callable[[Floats], Floats],
    grid: Floats,
    heights: Floats,
    y: Floats,
    outside: tuple[float, float],
) -> Floats:
    """Where the function, whose rising envelope is `heights`, meets each y; or else `outside`."""
    from scipy.optimize.elementwise import find_root

    after = np.searchsorted(heights, y)
    x = np.where(after == 0, *outside)
    if (inside := (after > 0) & (after < len(grid))).any():
        bracket = grid[after[inside] - 1], grid[after[inside]]
        closest = {"xatol": 2.0**-60 * np.diff(grid).min()}
        found = find_root(
            lambda x, y: function(x) - y, bracket, args=(y[inside],), tolerances=closest
        )
        x[inside] = np.where(np.isnan(found.x), bracket[1], found.x)
    return np.where(np.isnan(y) | np.isnan(heights).all(), np.nan, x)
