"""Likelihood-ratio intervals for the parameters that place a jump.

An interval is the extent of the cells that fit about as well as the best. The limit is Siegmund's
for the place of a change, whose likelihood ratio has the distribution (1 - exp(-χ²/2))².
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.solvers.covariance import Covariance
from fitcore.solvers.discontinuities.cells import Cells
from fitcore.solvers.discontinuities.neighbours import neighbours
from fitcore.solvers.linear.blocked_qr import householder, norms
from fitcore.solvers.linear.inequalities import farthest_within
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution

Ranges = Mapping[str, tuple[float, float]]

_USUAL_LEVEL = 0.95
_LEAST_NOISE = 1e-16  # As a share of y: exact data have their rounding for noise.


class _Edges(dict[str, tuple[float, float]]):
    """The 95% intervals, with what gives those at other levels."""

    cells: Cells
    solution: Solution


def with_edges(solution: Solution, cells: Cells, moves: Floats, costs: Floats) -> Solution:
    """`cells` are those around the solution, and `moves` lead to its neighbours."""
    drag, ends = _ends(solution, cells, moves, costs, _USUAL_LEVEL)
    edges = _Edges(_ranges(solution, cells, ends))
    edges.cells, edges.solution = cells, solution
    least = (_LEAST_NOISE * cells.problem.size) ** 2
    noise = math.sqrt(max(solution.cost / cells.problem.spare, least, 1e-300))
    covariance = _widened(solution.covariance, drag @ ends.T / noise)
    return replace(solution, covariance=covariance, edges=edges)


def edges_at(edges: Ranges, level: float) -> Ranges:
    """A solution's `edges` at another confidence level."""
    if level == _USUAL_LEVEL or not isinstance(edges, _Edges):
        return edges
    cells, solution = edges.cells, edges.solution
    with np.errstate(all="ignore"):
        here, variance = np.zeros(len(cells.axes)), solution.cost / cells.problem.spare
        around = neighbours(cells, here, solution.cost, variance)
        found = _ranges(solution, cells, _ends(solution, cells, *around, level)[1])
    # Rays see only some of the cells, and must not make a higher level give less.
    lower, upper = (min, max) if level > _USUAL_LEVEL else (max, min)
    return {
        name: (lower(low, found[name][0]), upper(high, found[name][1]))
        for name, (low, high) in edges.items()
    }


def _ranges(solution: Solution, cells: Cells, ends: Floats) -> Ranges:
    reach = np.vstack([cells.at(ends), solution.values])
    return {
        cells.problem.free[at]: (float(reach[:, at].min()), float(reach[:, at].max()))
        for at in np.flatnonzero(cells.hard & solution.held)
    }


def _ends(
    solution: Solution, cells: Cells, moves: Floats, costs: Floats, level: float
) -> tuple[Floats, Floats]:
    """How a move drags the smooth parameters, and the moves that take each parameter farthest."""
    cost, variance = solution.cost, solution.cost / cells.problem.spare
    allowance = -2 * math.log(1 - math.sqrt(level)) * variance
    jacobian, root = cells.r_factor[:, :-1], solution.covariance.root
    drag = (jacobian @ root).T @ jacobian @ cells.axes.T
    aims = cells.axes.T - root @ drag
    tied = np.vstack([moves[:1], moves[costs <= cost + allowance]])
    aims = aims[aims.any(axis=1) & np.isfinite(aims).all(axis=1)]
    aims = np.vstack([aims, -aims])
    if len(cells.axes) > 1:
        for _ in range(2):
            for origin in tied[np.unique(np.argmax(aims @ tied.T, axis=1))]:
                if origin.any():
                    moves, costs = neighbours(cells, origin, cost, variance)
                    tied = np.vstack([tied, moves[costs <= cost + allowance]])
    slopes, misfit = cells.smooth_part
    sizes = np.tile(norms(slopes), 2)
    room = np.sqrt(misfit @ misfit + allowance) + np.concatenate([-misfit, misfit])
    ends = []
    for aim, inside in zip(aims, tied[np.argmax(aims @ tied.T, axis=1)], strict=True):
        gaps, normals = cells.walls(inside)
        gaps = np.concatenate([gaps, room / sizes + 1e-9])
        normals = np.vstack([normals, np.vstack([slopes, -slopes]) / sizes[:, None]])
        ends.append(farthest_within(gaps, normals, aim, inside))
    return drag, np.array(ends)


def _widened(covariance: Covariance, play: Floats) -> Covariance:
    """The smooth parameters' covariance, with the `play` (in standard errors) of the edges."""
    if not play.any() or not np.isfinite(play).all():
        return covariance
    # Scaled so that two standard errors take each parameter to its farthest end.
    shifts = covariance.root @ play
    share = np.nanmax(np.abs(shifts).max(axis=1) / norms(shifts), initial=0.0) / 2
    parts = np.vstack([np.eye(covariance.rank), play.T * share])
    return replace(covariance, root=covariance.root @ householder(parts.T).T)
