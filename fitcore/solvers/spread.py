"""What a triangular factor says about a solution: its spread, and what it leaves open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Mask
from fitcore.solvers.blocks import norms

_RANK_TOLERANCE = 2e-14
_OPEN_SHARE = 1e-7


@dataclass(frozen=True, eq=False)
class Spread:
    """A covariance, kept as `root @ root.T` so that no digits are lost by squaring.

    The data say nothing along the columns of `open`. `units` holds a natural step for each
    coordinate, which tells a real part in those directions from rounding.
    """

    root: Floats
    open: Floats
    units: Floats

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])

    @cached_property
    def stderr(self) -> Floats:
        return self.propagate(np.eye(len(self.root)))

    @property
    def tangled(self) -> Mask:
        """For a unit spread: the coordinates whose effect the others can all but mimic."""
        with np.errstate(all="ignore"):
            return np.asarray(~(self.stderr <= 1e5 * self.units))

    def undetermined(self, gradient: Floats) -> Mask:
        """Which quantities, each a column of `gradient`, the data leave open."""
        along = np.abs(self.open.T @ gradient).max(axis=0, initial=0.0)
        return np.asarray(along > _OPEN_SHARE * (self.units @ np.abs(gradient)))

    def propagate(self, gradient: Floats) -> Floats:
        """The standard error of each quantity whose gradient is a column; NaN if it has none."""
        with np.errstate(all="ignore"):
            errors = norms(gradient.T @ self.root)
            if self.open.size:
                errors[self.undetermined(gradient)] = np.nan
        return errors

    def scaled(self, factor: float) -> "Spread":
        with np.errstate(all="ignore"):
            return Spread(self.root * factor, self.open, self.units)

    def with_held(self, held: Mask) -> "Spread":
        """This spread of the moving coordinates, among all of them."""
        return self.mapped(np.eye(len(held))[:, ~held])

    def mapped(self, jacobian: Floats) -> "Spread":
        """The spread of `jacobian @ coordinates`."""
        with np.errstate(all="ignore"):
            return Spread(jacobian @ self.root, jacobian @ self.open, np.abs(jacobian) @ self.units)


def unit_spread(triangle: Floats, equilibrate: bool = True) -> Spread:
    """The spread for residuals of unit variance, from the triangle of the Jacobian.

    Without `equilibrate`, the coordinates are taken to be on one scale already.
    """
    size = len(triangle)
    if not size:
        return Spread(triangle, triangle, np.empty(0))
    lengths = norms(triangle.T)
    if not equilibrate:
        lengths[:] = lengths.max()
    lengths[~(lengths > 1e-305)] = 1.0
    balanced, units = triangle / lengths, 1 / lengths
    if lapack.dtrcon(balanced)[0] > 1e3 * _RANK_TOLERANCE:
        return Spread(lapack.dtrtri(balanced)[0] * units[:, None], np.empty((size, 0)), units)
    _, singular, rotation = np.linalg.svd(np.nan_to_num(balanced))
    kept = singular > _RANK_TOLERANCE * singular[0]
    directions = rotation.T * units[:, None]
    return Spread(directions[:, kept] / singular[kept], directions[:, ~kept], units)


def least_squares_step(triangle: Floats, spread: Spread) -> tuple[Floats, float]:
    """The minimum-norm solution for the triangle of [A, b], and the length of A times it."""
    along = (
        (triangle[:-1, :-1] @ spread.root).T @ triangle[:-1, -1]
        if spread.open.size
        else triangle[:-1, -1]
    )
    return spread.root @ along, float(norms(along))
