"""Linear least squares, to the last digit wherever that digit can matter.

The triangle of [basis, y] gives a first solution. It is refined with the gradient Aᵀ(y - Ac) taken
in pairs of doubles, which converges on the exact solution even when residuals are large. Many rows
of noisy data are refined in plain doubles: there, rounding is millions of times smaller than the
standard errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fitcore.arrays import Floats
from fitcore.solvers import compensated
from fitcore.solvers.blocks import Block, gram_of, norms, reduce_blocks, row_blocks
from fitcore.solvers.compensated import Pair
from fitcore.solvers.local import Solution
from fitcore.solvers.spread import Spread, least_squares_step, unit_spread

ALWAYS_REFINED_ROWS = 4096
_MOST_REFINEMENTS = 8


class Basis(Protocol):
    """The columns of a design matrix, a block of rows at a time and transposed."""

    @property
    def size(self) -> int: ...

    def fill(self, rows: slice, out: Floats) -> None: ...

    def exact(self, rows: slice) -> Pair: ...

    def gram(self, blocks: Iterator[Floats]) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Columns:
    """A basis that is given as an array with a row for each column."""

    values: Floats

    @property
    def size(self) -> int:
        return len(self.values)

    def fill(self, rows: slice, out: Floats) -> None:
        out[:] = self.values[:, rows]

    def exact(self, rows: slice) -> Pair:
        return self.values[:, rows], 0.0

    def gram(self, blocks: Iterator[Floats]) -> Floats:
        return gram_of(blocks)


@dataclass(frozen=True, eq=False)
class LinearSolution:
    coefficients: Pair
    residuals: Floats
    spread: Spread

    def as_solution(self, scale: Floats | None) -> Solution:
        values = self.coefficients[0]
        weighted = self.residuals if scale is None else self.residuals * scale
        with np.errstate(over="ignore"):
            cost = float(weighted @ weighted)
        return Solution(values, cost, self.spread, cost < np.inf, np.zeros(len(values), bool))


def augmented(basis: Basis, y: Floats, scale: Floats | None) -> Block:
    """Blocks of the weighted [basis, y]."""

    def block(rows: slice) -> Floats:
        out = np.empty((basis.size + 1, rows.stop - rows.start))
        basis.fill(rows, out[:-1])
        out[-1] = y[rows]
        if scale is not None:
            out *= scale[rows]
        return out

    return block


def _refine_plainly(
    basis: Basis, y: Floats, scale: Floats | None, first: Floats, spread: Spread
) -> LinearSolution:
    """One step in plain doubles, which wins back what a Gram product lost."""
    residuals, gradient = np.empty(len(y)), np.zeros(basis.size)
    for rows in row_blocks(len(y)):
        columns = np.empty((basis.size, rows.stop - rows.start))
        basis.fill(rows, columns)
        part = np.subtract(y[rows], first @ columns, out=residuals[rows])
        gradient += np.vecdot(columns, part if scale is None else part * scale[rows] ** 2)
    step = np.nan_to_num(spread.root @ (spread.root.T @ gradient), posinf=0, neginf=0)
    return LinearSolution((first + step, np.zeros(basis.size)), residuals, spread)


def solve_linear(
    basis: Basis, y: Floats, scale: Floats | None, equilibrate: bool = True
) -> LinearSolution:
    with np.errstate(all="ignore"):
        triangle = reduce_blocks(augmented(basis, y, scale), len(y), gram=basis.gram)
        spread = unit_spread(triangle[:-1, :-1], equilibrate)
        coefficients, _ = least_squares_step(triangle, spread)
        size = float(np.abs(coefficients) @ (1 / spread.units))
        if len(y) <= ALWAYS_REFINED_ROWS or abs(triangle[-1, -1]) < 1e-6 * size:
            refined = _refine(basis, y, scale, coefficients, spread, size)
            if refined:
                return refined
        return _refine_plainly(basis, y, scale, coefficients, spread)


def _refine(
    basis: Basis, y: Floats, scale: Floats | None, first: Floats, spread: Spread, size: float
) -> LinearSolution | None:
    """None where the numbers are so large that their products overflow."""
    blocks = list(row_blocks(len(y), ALWAYS_REFINED_ROWS))
    kept = [basis.exact(blocks[0])] if len(blocks) == 1 else None
    coefficients: Pair = first, np.zeros(basis.size)
    best, previous = None, np.inf
    for _ in range(_MOST_REFINEMENTS):
        residuals, gradient = np.empty(len(y)), (np.zeros(basis.size), 0.0)
        for rows, columns in zip(blocks, kept or map(basis.exact, blocks), strict=True):
            weights = None if scale is None else scale[rows] ** 2
            residuals[rows], part = _gradient(columns, coefficients, y[rows], weights)
            gradient = compensated.add(gradient, part)
        along = spread.root.T @ gradient[0]
        length = float(norms(along))
        if not length < previous:
            break
        coefficients = compensated.add(coefficients, (spread.root @ along, 0.0))
        best, previous = LinearSolution(coefficients, residuals, spread), length / 2
        if length <= 1e-24 * size:
            break
    return best


def _gradient(
    columns: Pair, coefficients: Pair, y: Floats, weights: Floats | None
) -> tuple[Floats, Pair]:
    negated = -coefficients[0][:, None], -coefficients[1][:, None]
    residuals = compensated.add(
        compensated.total(compensated.multiply(columns, negated), 0), (y, 0.0)
    )
    weighted = residuals if weights is None else compensated.multiply(residuals, (weights, 0.0))
    return residuals[0], compensated.total(compensated.multiply(columns, weighted), 1)
