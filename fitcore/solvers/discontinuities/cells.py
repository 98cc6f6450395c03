"""The cost near a set of values, for a model that jumps: an arrangement of hyperplanes.

Each point is on one side of each jump, and a plane in the space of the parameters is where it
changes over. The planes cut that space into cells. Within a cell the cost is smooth, and often
flat; across a plane it changes by what that one point gains or loses. Rays find the cells nearby.
"""

from functools import cached_property

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.formula.calculus import apply_rule, derivative
from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.program import evaluate
from fitcore.formula.tree import Node
from fitcore.sampling import strided_rows
from fitcore.solvers.covariance import unit_covariance
from fitcore.solvers.linear.blocked_qr import householder, norms
from fitcore.solvers.nonlinear.levenberg_marquardt import r_factor_at
from fitcore.solvers.nonlinear.problem import Problem

_MOST_PLANES = 6000
_CELLS_PER_RAY = 150
_FAR = 30.0  # In sizes of the present cell: where an unbounded cell is cut off.
_JUMP_RATIO = 10  # A real jump is this many times the change over as long a way beside it.
_SAME_PLANE = 1e-9  # Gaps that differ by less than this share differ by rounding.
_THINNEST = 1e-7  # A cell or a singular value below this share is a rounding error.


class Cells:
    """A `move` has a coordinate for each independent way to shift the jumps.

    A point's plane is where `gaps + normals @ move` is zero, and that is positive on its present
    side. Crossing it adds its entry in `changes` to the cost. `hard` marks the parameters that move
    a real jump; pieces that meet, as in a hinge, have none. Callers set `np.errstate`.
    """

    def __init__(self, problem: Problem, values: Floats) -> None:
        self.problem, self.values = problem, values
        edges = [apply_rule(FUNCTIONS[n.op].edge, *n.args) for n in problem.structure.jumps]
        linearised = [self._linearised(edge) for edge in edges]
        axes = _independent(np.hstack([rates for _, rates in linearised]))
        planes = [
            self._planes(edge, gaps, rates, axes)
            for edge, (gaps, rates) in zip(edges, linearised, strict=True)
        ]
        rows, gaps, rates, changes = (np.concatenate(part) for part in zip(*planes, strict=True))
        self.hard: Mask = np.asarray(rates.any(axis=0))
        if not self.hard.any():
            return
        self.axes = _independent(rates.T)
        normals = rates @ self.axes.T
        lengths = norms(normals)
        gaps, normals = gaps / lengths, normals / lengths[:, None]
        # Two tests of one position, such as x < a and x >= a, are one jump.
        order = np.lexsort((gaps, rows))
        twin = (np.diff(rows[order]) == 0) & (np.diff(gaps[order]) <= _SAME_PLANE * gaps[order][1:])
        kept = order[np.concatenate([[True], ~twin])]
        self.gaps, self.normals, self.changes = gaps[kept], normals[kept], changes[kept]
        unit = self._size()
        self.axes, self.gaps = self.axes * unit, self.gaps / unit

    def _linearised(self, edge: Node) -> tuple[Floats, Floats]:
        known, shape = self.problem.environment(self.values), (len(self.problem),)
        trees = [edge, *(derivative(edge, name) for name in self.problem.free)]
        parts = np.array([np.broadcast_to(evaluate(tree, known), shape) for tree in trees])
        parts[:, ~np.isfinite(parts).all(axis=0)] = 0.0
        return parts[0], parts[1:]

    def _planes(
        self, edge: Node, gaps: Floats, rates: Floats, axes: Floats
    ) -> tuple[Ints, Floats, Floats, Floats]:
        """The rows nearest to one real jump, with their gaps, rates and changes."""
        normals = axes @ rates
        lengths = np.sqrt((normals**2).sum(axis=0))
        distances = np.abs(gaps) / lengths
        rows = np.flatnonzero(np.isfinite(distances))
        if len(rows) > _MOST_PLANES:
            rows = rows[np.argpartition(distances[rows], _MOST_PLANES)[:_MOST_PLANES]]
        part, gaps, rates = self.problem.take(rows), gaps[rows], rates[:, rows]
        if not rows.size:
            return rows, gaps, rates.T, gaps
        # Each row gets parameter values of its own, which put the jump right on it.
        per_gap = axes.T @ normals[:, rows] / lengths[rows] ** 2
        onto, left = self.values[:, None], gaps
        for _ in range(6):
            onto = onto - left * per_gap
            left = evaluate(edge, part.environment(onto))
        nudge = 1e-5 * (float(np.median(np.abs(gaps))) or 1.0) + 4 * np.abs(left)
        lowest, below, above, highest = (
            evaluate(part.tree, part.environment(onto + count * nudge * per_gap))
            for count in (-3, -1, 1, 3)
        )
        beside = np.maximum(np.abs(highest - above), np.abs(below - lowest))
        real = np.abs(above - below) > _JUMP_RATIO * beside + 1e-12 * np.abs(self.problem.y).max()
        residuals = part.residuals(self.values)
        here = part.y - residuals
        side = np.where(
            gaps, np.sign(gaps), np.where(abs(here - above) <= abs(here - below), 1, -1)
        )
        crossed = residuals + side * (above - below)
        changes = part.weighted(crossed) ** 2 - part.weighted(residuals) ** 2
        real &= np.isfinite(changes)
        return rows[real], np.abs(gaps[real]), (rates * side).T[real], changes[real]

    @cached_property
    def rays(self) -> Floats:
        """Directions to look in, each with its opposite."""
        size = len(self.axes)
        rays = np.vstack([np.eye(size), np.random.default_rng(0).normal(size=(8 * size - 8, size))])
        return np.asarray(np.vstack([rays, -rays]) / np.tile(norms(rays), 2)[:, None])

    def _size(self) -> float:
        """The longest way to the wall of this cell."""
        approach = self.rays @ -self.normals.T
        ways = np.where(approach > 0, self.gaps / approach, np.inf).min(axis=1)
        return float(ways[np.isfinite(ways)].max(initial=0.0) or np.median(self.gaps) or 1.0)

    def at(self, moves: Floats) -> Floats:
        """The parameter values after one move, or after each of several."""
        return np.clip(self.values + moves @ self.axes, self.problem.lower, self.problem.upper)

    @cached_property
    def r_factor(self) -> Floats:
        return np.nan_to_num(r_factor_at(self.problem, self.values), posinf=0, neginf=0)

    @cached_property
    def smooth_part(self) -> tuple[Floats, Floats]:
        """`slopes` and `misfit`, whose `slopes @ move - misfit` squared is the smooth cost.

        The other parameters follow the move, as a sawtooth's offset follows its phase.
        """
        r_factor, size = self.r_factor, len(self.axes)
        others = r_factor[:, :-1][:, ~self.hard]
        if others.size:
            others = others @ unit_covariance(householder(others.T.copy())).root
        rest = np.column_stack([r_factor[:, :-1] @ self.axes.T, r_factor[:, -1]])
        left = np.nan_to_num(rest - others @ (others.T @ rest), posinf=0, neginf=0)
        u, singular, vt = np.linalg.svd(left[:, :size], full_matrices=False)
        kept = singular > _THINNEST * np.abs(rest[:, :size]).max()
        return singular[kept, None] * vt[kept], u[:, kept].T @ left[:, -1]

    def smooth_cost(self, moves: Floats) -> Floats:
        slopes, misfit = self.smooth_part
        return np.asarray(((moves @ slopes.T - misfit) ** 2).sum(axis=-1))

    def change(self, moves: Floats) -> Floats:
        """The likely change in cost after each move."""
        paid = (self.gaps + moves @ self.normals.T < 0) @ self.changes
        return np.asarray(paid + self.smooth_cost(moves) - self.smooth_cost(0 * moves[0]))

    def along_rays(self, origin: Floats) -> tuple[Floats, Floats]:
        """A move into each cell that the rays from `origin` pass, and its likely change in cost."""
        gaps = self.gaps + self.normals @ origin
        ways = -gaps / (self.rays @ self.normals.T)
        ways[~(ways >= 0)] = np.inf
        count = min(_CELLS_PER_RAY, len(gaps))
        first = np.argpartition(ways, count - 1, axis=1)[:, :count]
        first = np.take_along_axis(first, np.take_along_axis(ways, first, 1).argsort(axis=1), 1)
        ways = np.take_along_axis(ways, first, 1)
        paid = np.cumsum(np.where(gaps < 0, -self.changes, self.changes)[first], axis=1)[:, :-1]
        wide = np.isfinite(ways[:, 1:]) & (np.diff(ways) > _THINNEST)
        moves = origin + ((ways[:, 1:] + ways[:, :-1])[..., None] / 2 * self.rays[:, None])[wide]
        smooth = self.smooth_cost(moves) - self.smooth_cost(0 * origin)
        return moves, paid[wide] + self.changes[gaps < 0].sum() + smooth

    def walls(self, inside: Floats) -> tuple[Floats, Floats]:
        """The gaps and normals of the cell that holds a move, closed by the bounds."""
        side = np.where(self.gaps + self.normals @ inside < 0, -1.0, 1.0)
        size, problem = len(inside), self.problem
        room = np.concatenate([self.values - problem.lower, problem.upper - self.values])
        ways = np.vstack([self.axes.T, -self.axes.T])
        room, ways = room / norms(ways), ways / norms(ways)[:, None]
        bounded = np.isfinite(room)
        box = np.vstack([np.eye(size), -np.eye(size)])
        return (
            np.concatenate([self.gaps * side, room[bounded], _FAR - box @ inside]),
            np.vstack([self.normals * side[:, None], ways[bounded], box]),
        )


def _independent(rates: Floats) -> Floats:
    """Rows of parameter steps that move the jumps in unlike ways, as frequency and phase do not."""
    rates = rates[:, strided_rows(rates.shape[1], 50_000)]
    lengths = np.abs(rates).max(axis=1, keepdims=True)
    inverse = np.where(lengths > 1e-300, 1 / lengths, 0.0)
    u, singular, _ = np.linalg.svd(householder(rates * inverse).T)
    kept = singular > 1e-13 * singular[0]
    return np.asarray((u[:, kept] / singular[kept] * inverse).T)
