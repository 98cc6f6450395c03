"""Whether residuals look like noise.

Noise spreads its energy evenly over all directions that the fit has left. A model that misses
something piles it into a few: low polynomials or slow cosines of the row order, or the means of
replicates (the lack-of-fit test). The share in each such subspace has a beta distribution. Its
degrees of freedom are the subspace's dimension less what the Jacobian takes of it, which is on the
safe side. Many rows are first summed in cells of a few neighbours.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import betainc, ndtr

from fitcore.arrays import Floats, Ints
from fitcore.solvers.nonlinear.problem import Problem

# Rare enough that a right model is seldom doubted, even among the hundreds of a batch.
STRUCTURE_LEVEL = 0.002
# Past this, no Jacobian is looked at: the few directions that it takes hardly weaken the test.
_MANY_ROWS = 4096
# Cells this small keep all but the fastest patterns, at a quarter of the cost.
_CELL_ROWS = 4
# More rows than this, out of order, take longer to gather into cells than to fit.
_MOST_UNSORTED = 65_536
# Finer bins would add only directions that the test of the cells covers.
_MOST_BINS = 1024
# Up to this length, a matrix product is quicker than a Fourier transform.
_MOST_BY_MATRIX = 200
# A row of the Jacobian with less than this outside the span of the others depends on them.
_DEPENDENT = 1e-12
# A share less than this many standard deviations above its mean has a chance of over 0.1, and
# counts as certain. That saves most of the beta functions.
_NOTABLE = 0.6
# Replicates that differ by less than this share of the energy are copies, and show no pure error.
_COPIES = 1e-12


def pattern_chances(
    x: Floats,
    residuals: Floats,
    fitted: int,
    jacobians: Callable[[Ints], Floats] | None = None,
    level: float = STRUCTURE_LEVEL,
) -> Floats:
    """For each row of residuals, the chance that noise alone shows so much pattern along x.

    x is common to the rows, or has a row for each. `jacobians` gives the weighted Jacobians of some
    rows, by row, parameter and point; it is asked only where the chance may be below `level`.
    Without it, the fit is taken to have absorbed none of the pattern.
    """
    count = residuals.shape[-1]
    if count - fitted < 3:
        return np.ones(len(residuals))
    if count > _MANY_ROWS:
        rows = zip(np.broadcast_to(x, residuals.shape), residuals, strict=True)
        return np.array([_of_many_rows(*row, fitted) for row in rows])
    with np.errstate(all="ignore"):
        residuals = residuals / np.abs(residuals).max(axis=-1, keepdims=True)
        sizes, energies = _subspaces(x, residuals, fitted)
        shares = energies / np.vecdot(residuals, residuals)[:, None]
        chances = _chances(shares, sizes, 0.0 if jacobians is None else fitted, count - fitted)
        if jacobians and (doubtful := np.flatnonzero(chances < level)).size:
            own = x if x.ndim == 1 else x[doubtful, None]
            absorbed = _subspaces(own, _orthonormal(jacobians(doubtful)), fitted)[1].sum(axis=1)
            sizes = sizes if sizes.ndim == 1 else sizes[doubtful]
            chances[doubtful] = _chances(shares[doubtful], sizes, absorbed, count - fitted)
    return chances


def _share_chance(share: Any, size: Any, rest: Any, **options: Any) -> Any:
    """That noise puts so large a share in `size` directions, beside `rest` others."""
    return betainc(rest / 2, size / 2, np.maximum(1 - share, 0.0), **options)


def _chances(shares: Floats, sizes: Any, absorbed: Any, dof: int) -> Floats:
    """The least of the tests' chances, times their number. A size of 0 marks one not made."""
    made = sizes > 0
    slow = np.maximum(sizes - absorbed, 1.0)
    mean = slow / dof
    notable = made & (slow < dof)
    notable = notable & (shares > mean + _NOTABLE * np.sqrt(2 * mean * (1 - mean) / (dof + 2)))
    if not notable.any():
        return np.ones(len(shares))
    chances = _share_chance(shares, slow, dof - slow, out=np.ones(shares.shape), where=notable)
    return np.asarray(np.minimum(chances.min(axis=-1) * np.maximum(made.sum(axis=-1), 1), 1.0))


def _subspaces(x: Floats, vectors: Floats, fitted: int) -> tuple[Any, Floats]:
    """The dimension of each subspace, and each vector's energy in it, along a last axis."""
    count = vectors.shape[-1]
    if (x[..., 1:] > x[..., :-1]).all():
        return _smooth_subspaces(vectors, fitted)
    order = x.argsort(kind="stable")
    if x.ndim == 1:
        x, vectors = x[order], vectors[..., order]
    else:
        x, vectors = np.take_along_axis(x, order, -1), np.take_along_axis(vectors, order, -1)
    is_first = np.ones(x.shape, bool)
    is_first[..., 1:] = x[..., 1:] > x[..., :-1]
    if is_first.all():
        return _smooth_subspaces(vectors, fitted)
    # Replicates have no order of their own, so each counts as their mean.
    firsts = np.flatnonzero(np.broadcast_to(is_first, vectors.shape))
    lengths = np.diff(firsts, append=vectors.size)
    levels = np.add.reduceat(vectors.ravel(), firsts) / lengths
    own, means = np.vecdot(vectors, vectors), np.repeat(levels, lengths).reshape(vectors.shape)
    between, distinct = np.vecdot(means, means), is_first.sum(axis=-1)
    sizes, energies = _smooth_subspaces(means, fitted)
    energies[..., -1] = np.where((own - between > _COPIES * own) | (vectors.ndim > 2), between, 0)
    sizes = np.where(sizes < distinct[..., None], sizes, 0)
    sizes[..., -1] = np.where((fitted < distinct) & (distinct <= count - 2), distinct, 0)
    return sizes, energies


def _smooth_subspaces(vectors: Floats, fitted: int) -> tuple[Ints, Floats]:
    """The same for polynomials and cosines of the row order. The last place is for replicates."""
    count = vectors.shape[-1]
    if (width := count // _MOST_BINS) > 1:
        kept = vectors[..., : count - count % width]
        vectors = kept.reshape(*kept.shape[:-1], -1, width).sum(axis=-1) / width**0.5
    sizes, terms, members = _layout(count, vectors.shape[-1], fitted)
    return sizes, terms(vectors) ** 2 @ members


@lru_cache(maxsize=32)
def _layout(count: int, length: int, fitted: int) -> tuple[Ints, Callable[[Floats], Any], Floats]:
    """The subspaces' sizes, what gives a vector's orthonormal terms, and which belong to each."""
    orders = np.minimum(fitted + np.arange(1, 4), length)
    waves = np.minimum([2 * fitted + 8, max(length // 8, 1), length // 2], length)
    sizes = np.concatenate([orders, np.where(waves > orders[-1], waves, 0), [0]])
    members = block_diag(*(np.arange(ends.max())[:, None] < ends for ends in (orders, waves)))
    powers = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, length), orders[-1] - 1)
    polynomials, cycles = np.linalg.qr(powers)[0], np.arange(waves.max())
    turns = np.exp(-0.5j * np.pi * cycles / length) * np.sqrt((1 + (cycles > 0)) / length)

    def terms(vectors: Floats) -> Floats:
        # The cosine transform, without the time that scipy.fft takes to import.
        cosines = (np.fft.rfft(vectors, 2 * length)[..., : len(turns)] * turns).real
        return np.concatenate([vectors @ polynomials, cosines], axis=-1)

    quickest = terms(np.eye(length)).__rmatmul__ if length <= _MOST_BY_MATRIX else terms
    return np.where(sizes <= count - 2, sizes, 0), quickest, np.pad(1.0 * members, ((0, 0), (0, 1)))


def _orthonormal(jacobians: Floats) -> Floats:
    """Rows that span the same space, with zeros for those that depend on the others."""
    rows = np.nan_to_num(jacobians / np.abs(jacobians).max(axis=-1, keepdims=True), posinf=0)
    units, r_factor = np.linalg.qr(rows.mT)
    return np.asarray(units.mT * (np.abs(r_factor.diagonal(0, 1, 2)) > _DEPENDENT)[..., None])


def _of_many_rows(x: Floats, residuals: Floats, fitted: int) -> float:
    """Whether neighbours are alike, and whether their sums show a pattern."""
    count = len(x)
    in_order = bool(np.all(x[1:] > x[:-1]) if x[1] > x[0] else np.all(x[1:] < x[:-1]))
    if not in_order and count > _MOST_UNSORTED:
        # Rows from all over show a trend, and all those in a short stretch of x their neighbours.
        step = count // (_MOST_UNSORTED // 4)
        low, high = np.quantile(x[:: step * 8], [0.5, 0.5 + 1 / step])
        near = np.flatnonzero((low <= x) & (x <= high))[:_MOST_UNSORTED]
        parts = (slice(None, None, step), near)
        return min(2 * min(_of_many_rows(x[rows], residuals[rows], fitted) for rows in parts), 1.0)
    energy = float(residuals @ residuals)
    if not 0 < energy < np.inf:
        return 1.0
    if in_order:
        cells = residuals[: count - count % _CELL_ROWS].reshape(-1, _CELL_ROWS)
        # A fast wave may cancel within each cell.
        alternating = 2 * ndtr(-abs(residuals[1:] @ residuals[:-1]) / energy * count**0.5)
        sums = cells @ np.full(_CELL_ROWS, _CELL_ROWS**-0.5)
    else:
        alternating = 1.0
        low, span = x.min(), float(np.ptp(x)) or 1.0
        cell = ((x - low) * (count / _CELL_ROWS / span)).astype(np.intp)
        sizes = np.bincount(cell)
        sums = np.bincount(cell, residuals)[sizes > 0] / np.sqrt(sizes[sizes > 0])
    alike = _share_chance(sums @ sums / energy, len(sums), max(count - fitted - len(sums), 1))
    width = -(-len(sums) // _MOST_BINS)
    bins = sums[: len(sums) - len(sums) % width].reshape(-1, width).sum(axis=1)
    binned = _share_chance(bins @ bins / width / energy, len(bins), count - len(bins))
    trend = pattern_chances(np.arange(len(bins), dtype=np.float64), bins[None], 0)[0]
    return min(4 * float(min(alternating, alike, binned, trend)), 1.0)


def pattern_chance(
    problem: Problem, values: Floats, residuals: Floats, level: float = STRUCTURE_LEVEL
) -> float:
    """The same for one solution and its weighted residuals, along the first variable."""
    chances = pattern_chances(
        problem.x, residuals[None], len(values), lambda _: problem.jacobians(values[None]), level
    )
    return float(chances[0])
