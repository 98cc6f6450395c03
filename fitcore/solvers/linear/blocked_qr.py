"""Tall-skinny QR: a least-squares problem reduced, block by block, to its R factor.

For M = [A, b], the factor R with RᵀR = MᵀM holds all that a fit needs. Gram products are several
times faster than QR but square the condition number, so they stand alone only while that is small.
Otherwise their factor preconditions a second pass (Cholesky QR2), or Householder QR takes over.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from fitcore.arrays import Floats, Mask

BLOCK_ROWS = 8192
SMALL_ROWS = 600  # Up to here, Householder QR is as quick as a Gram product.
_GRAM_LIMIT = 1e7  # Cholesky QR2 needs a condition number below 1/√eps.
_NARROW = 11

Block: TypeAlias = Callable[[slice], Floats]
"""Gives some rows of M, transposed. The result may be overwritten."""


def row_blocks(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def norms(array: Floats) -> Floats:
    """Euclidean lengths along the last axis, safe where squares overflow or underflow."""
    if np.shape(array)[-1] > BLOCK_ROWS:
        with np.errstate(all="ignore"):
            squares = np.vecdot(array, array)
        if ((squares > 1e-280) & (squares < 1e280)).all():
            return np.asarray(np.sqrt(squares))
    return np.asarray(np.hypot.reduce(array, axis=-1, initial=0.0))


def householder(columns: Floats) -> Floats:
    """The square R factor of a matrix that is given transposed."""
    width = len(columns)
    packed = lapack.dgeqrf(columns.T, overwrite_a=True)[0][:width]
    r_factor = np.zeros((width, width))
    np.copyto(r_factor[: len(packed)], packed, where=_upper_triangle(width)[: len(packed)])
    return r_factor


@lru_cache(maxsize=64)
def _upper_triangle(width: int) -> Mask:
    return ~np.tri(width, k=-1, dtype=bool)


def reduce_blocks(
    block: Block,
    count: int,
    trusted_condition: float = 3e4,
    gram: Callable[[Iterator[Floats]], Floats] | None = None,
) -> Floats:
    """The R factor of M. Gram products alone lose `trusted_condition` squared in accuracy.

    `gram` may offer a quicker way from the blocks to MᵀM.
    """
    if count <= SMALL_ROWS:
        return householder(block(slice(0, count)))
    r_factor, condition = _cholesky((gram or gram_of)(map(block, row_blocks(count))))
    if condition <= trusted_condition:
        return r_factor
    if condition <= _GRAM_LIMIT:
        r_factor[-1, -1] = 1.0
        whiten = lapack.dtrtri(r_factor)[0].T
        second, condition = _cholesky(gram_of(whiten @ block(rows) for rows in row_blocks(count)))
        if condition <= 10 * len(r_factor):
            return np.asarray(second @ r_factor)
    return householder(np.hstack([householder(block(rows)).T for rows in row_blocks(count)]))


def _cholesky(gram: Floats) -> tuple[Floats, float]:
    """The Cholesky factor of MᵀM, and the condition number of A with unit columns."""
    squares = gram.diagonal()
    r_factor = np.zeros_like(gram)
    if not (squares[:-1].min() > 1e-280 and squares.max() < 1e280) or 0 < squares[-1] < 1e-280:
        return r_factor, np.inf
    leading, failed = lapack.dpotrf(gram[:-1, :-1])
    if failed:
        return r_factor, np.inf
    along = lapack.dtrtrs(leading, gram[:-1, -1], trans=1)[0]
    r_factor[:-1, :-1], r_factor[:-1, -1] = leading, along
    r_factor[-1, -1] = np.sqrt(max(squares[-1] - along @ along, 0.0))
    return r_factor, 1 / max(lapack.dtrcon(leading / np.sqrt(squares[:-1]))[0], 1e-300)


def gram_of(blocks: Iterator[Floats]) -> Floats:
    return np.asarray(sum(map(_products, blocks)))


def _products(columns: Floats) -> Floats:
    width = len(columns)
    if width > _NARROW or columns.shape[1] < 2000:
        return columns @ columns.T
    # BLAS spends most of so narrow a product on packing, and plain dot products are faster.
    gram = np.empty((width, width))
    for at, column in enumerate(columns):
        gram[at, at:] = gram[at:, at] = np.vecdot(columns[at:], column)
    return gram
