"""The covariance of a least-squares solution, and its null space, from the Jacobian's R factor.

With columns scaled to unit length, a well-conditioned R is inverted. Otherwise its singular value
decomposition parts the directions that the data determine from those that they leave open.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Mask
from fitcore.solvers.linear.blocked_qr import norms

# A singular value of this share of the largest is a hundred roundings, and counts as zero.
_RANK_TOLERANCE = 2e-14
# Null vectors are known to about the root of that, so a smaller part in them is rounding.
_OPEN_SHARE = 1e-7
# An error that the other coordinates inflate this much: a variance inflation factor of 1e10.
_COLLINEAR = 1e5


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance, kept as `root @ root.T` so that no digits are lost by squaring.

    The data say nothing along the columns of `null_space`. `units` holds a natural step for each
    coordinate, which tells a real part in those directions from rounding.
    """

    root: Floats
    null_space: Floats
    units: Floats

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])

    @cached_property
    def stderr(self) -> Floats:
        if self.null_space.size or not np.abs(self.root).max(initial=0.0) < 1e300:
            return self.propagate(np.eye(len(self.root)))
        return norms(self.root)

    @property
    def collinear(self) -> Mask:
        """For unit noise: the coordinates whose effect the others can all but mimic."""
        with np.errstate(all="ignore"):
            return np.asarray(~(self.stderr <= _COLLINEAR * self.units))

    def undetermined(self, gradient: Floats) -> Mask:
        """Which quantities, each a column of `gradient`, the data leave open."""
        along = np.abs(self.null_space.T @ gradient).max(axis=0, initial=0.0)
        return np.asarray(along > _OPEN_SHARE * (self.units @ np.abs(gradient)))

    def propagate(self, gradient: Floats) -> Floats:
        """The standard error of each quantity whose gradient is a column; NaN if it has none."""
        with np.errstate(all="ignore"):
            errors = norms(gradient.T @ self.root)
            if self.null_space.size:
                errors[self.undetermined(gradient)] = np.nan
        return errors

    def scaled(self, factor: float) -> "Covariance":
        with np.errstate(all="ignore"):
            return Covariance(self.root * factor, self.null_space, self.units)

    def with_held(self, held: Mask) -> "Covariance":
        """This covariance of the moving coordinates, among all of them."""
        return self.mapped(np.eye(len(held))[:, ~held])

    def mapped(self, jacobian: Floats) -> "Covariance":
        """The covariance of `jacobian @ coordinates`."""
        with np.errstate(all="ignore"):
            return Covariance(
                jacobian @ self.root, jacobian @ self.null_space, np.abs(jacobian) @ self.units
            )


def square_roots(matrices: Floats) -> Floats:
    """A root of each symmetric matrix, with what rounding has made negative taken as zero."""
    sizes, turns = np.linalg.eigh(matrices)
    return np.asarray(turns * np.sqrt(np.maximum(sizes, 0))[..., None, :])


def unit_covariance(r_factor: Floats, equilibrate: bool = True) -> Covariance:
    """The covariance for residuals of unit variance, from the R factor of the Jacobian.

    Without `equilibrate`, the coordinates are taken to be on one scale already.
    """
    size = len(r_factor)
    if not size:
        return Covariance(r_factor, r_factor, np.empty(0))
    lengths = norms(r_factor.T)
    if not equilibrate:
        lengths[:] = lengths.max()
    lengths[~(lengths > 1e-305)] = 1.0
    balanced, units = r_factor / lengths, 1 / lengths
    if lapack.dtrcon(balanced)[0] > 1e3 * _RANK_TOLERANCE:
        return Covariance(lapack.dtrtri(balanced)[0] * units[:, None], np.empty((size, 0)), units)
    _, singular, rotation = np.linalg.svd(np.nan_to_num(balanced))
    kept = singular > _RANK_TOLERANCE * singular[0]
    directions = rotation.T * units[:, None]
    return Covariance(directions[:, kept] / singular[kept], directions[:, ~kept], units)


def least_squares_step(r_factor: Floats, covariance: Covariance) -> tuple[Floats, float]:
    """The minimum-norm solution for the R factor of [A, b], and the length of A times it."""
    along = (
        (r_factor[:-1, :-1] @ covariance.root).T @ r_factor[:-1, -1]
        if covariance.null_space.size
        else r_factor[:-1, -1]
    )
    return covariance.root @ along, float(norms(along))
