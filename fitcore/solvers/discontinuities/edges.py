"""Models that jump, such as steps and square waves.

The cost is flat until a jump passes a point, so derivatives cannot place it. First comes graduated
optimisation: the jumps are smoothed, and sharpened by stages while the fit follows. A local search
then hops to the best neighbouring cell until none is better.
"""

from dataclasses import replace

import numpy as np

from fitcore.arrays import Floats
from fitcore.formula.calculus import SOFTNESS, softened
from fitcore.progress import Progress, silent
from fitcore.sampling import scattered_rows
from fitcore.solvers.discontinuities.cells import Cells
from fitcore.solvers.discontinuities.intervals import with_edges
from fitcore.solvers.discontinuities.neighbours import MOST_HOPS, WORTH_A_HOP, neighbours, walked
from fitcore.solvers.discontinuities.zoom import Zoom
from fitcore.solvers.linear.blocked_qr import householder, norms
from fitcore.solvers.linear.inequalities import farthest_within, nearest_within
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import Members, screen
from fitcore.solvers.nonlinear.levenberg_marquardt import Solution, solve_holding, solve_local
from fitcore.solvers.nonlinear.multistart import Stage
from fitcore.solvers.nonlinear.problem import Problem

FIRST_SOFTNESS = 0.25  # So wide a jump is felt from anywhere in the data.
_LAST_SOFTNESS = 0.3  # In gaps between points: no sharper jump has a slope to follow.
_FEWEST_ROWS, _ROWS_ON_A_JUMP = 2000, 100  # A sample needs so many to place a softened jump.
_ZOOMED_ROWS = 10_000  # So many fix all but the jumps, which only the rows beside them can improve.
_STILL_RIVAL = 1.1  # Once the jumps are sharp, a start that costs so many times the best is out.
_ROUNDING = 1e-12  # Residuals below this share of y cannot tell two cells apart.
_SAME_CELL = 1e-6  # Within a cell, the cost is found to this share.


def soft(problem: Problem, softness: float = FIRST_SOFTNESS) -> Problem:
    if not problem.structure.jumps:
        return problem
    tree = softened(problem.tree, problem.free)
    return replace(problem, tree=tree, constants={**problem.constants, SOFTNESS: softness})


def solve_near(problem: Problem, start: Floats, progress: Progress = silent) -> Solution:
    """The minimum near a start, whether or not the model jumps."""
    if not problem.structure.jumps:
        return solve_local(problem, start, progress)
    with np.errstate(all="ignore"):
        start = np.clip(start, problem.lower, problem.upper)
        return place_edges(problem, sharpen(problem, start[None], progress), progress)


def sharpen(problem: Problem, starts: Floats, progress: Progress) -> Floats:
    """The best of the starts, after following each as the jumps grow sharp."""
    stages = np.geomspace(
        FIRST_SOFTNESS, _LAST_SOFTNESS / len(problem), 2 + int(np.log(len(problem)))
    )
    trail, values, zoom = [starts[:1]], starts, None
    for stage, softness in enumerate(stages):
        progress(stage / len(stages))
        size = int(max(_FEWEST_ROWS, _ROWS_ON_A_JUMP / softness))
        if not zoom and len(values) == 1 and min(size, len(problem)) > _ZOOMED_ROWS:
            trail.append(values := screen(problem, values).values)
            zoom = Zoom.of(soft(problem), problem.structure.jumps, values[0])
        if zoom:
            zoom = zoom.narrowed(values[0], softness)
            found = _followed(zoom.part, values[:, zoom.moving], softness, size / len(problem))
            found = replace(found, values=zoom.whole(found.values))
        else:
            found = _followed(soft(problem), values, softness, size / len(problem))
        if not found.cost.size:
            break
        # Sharper edges tell the starts apart, so the clearly worse ones drop out as it goes.
        values = found.values[found.cost <= found.cost[0] * (_STILL_RIVAL + 4 * softness)]
        if stage >= len(stages) - 3:
            trail.append(values)
    outcome = screen(problem, np.concatenate(trail))
    return np.asarray(outcome.values[np.argmin(outcome.cost)])


def _followed(softened: Problem, starts: Floats, softness: float, share: float) -> Members:
    """A short descent on a share of the rows."""
    if not (size := round(share * len(softened))):
        return Members.of(starts[:0], np.empty(0))
    part = softened.take(scattered_rows(len(softened), size)) if share < 1 else softened
    part = replace(part, constants={**part.constants, SOFTNESS: softness})
    return Stage(12, 1e-3 / len(part), apart=_SAME_CELL).run(part, starts)


def place_edges(problem: Problem, values: Floats, progress: Progress) -> Solution:
    """Finish a fit whose jumps are nearly in place."""
    cells = Cells(problem, values)
    if not cells.hard.any():
        return solve_local(problem, values, progress)
    for _ in range(MOST_HOPS):
        solution = _settled(cells, progress)
        cells = Cells(problem, solution.values)
        if not cells.hard.any() or solution.cost == np.inf:
            return solve_local(problem, solution.values, progress)
        variance = solution.cost / problem.spare
        moves, costs = neighbours(cells, np.zeros(len(cells.axes)), solution.cost, variance)
        worthwhile = solution.cost - WORTH_A_HOP * variance - _rounding(problem)
        if not costs.min() < worthwhile:
            break
        move = walked(cells, moves[np.argmin(costs)], solution.cost, variance)
        if not (hop := screen(problem, cells.at(move[None]))).cost[0] < worthwhile:
            break
        better = Cells(problem, hop.values[0])
        if not better.hard.any():
            break
        settled, cells = cells, better
    else:
        cells = settled
    return with_edges(solution, cells, moves, costs)


def _rounding(problem: Problem) -> float:
    return (_ROUNDING * problem.size) ** 2


def _settled(cells: Cells, progress: Progress) -> Solution:
    """The best values within the cell. Along any way that the cost is flat, its middle."""
    problem = cells.problem
    for _ in range(4):
        move = _best_move(cells)
        limit = problem.cost(cells.values) * (1 + _SAME_CELL) + _rounding(problem)
        # The walls are only tangents to the true ones, which curve, so a long move may cross one.
        for share in (1, 0.8, 0.4, 0):
            outcome = screen(problem, cells.at(share * move[None]))
            if outcome.cost[0] <= limit:
                break
        if share in (0, 1) or not (nearer := Cells(problem, outcome.values[0])).hard.any():
            break
        cells = nearer
    return solve_holding(problem, outcome.values[0], cells.hard, progress)


def _best_move(cells: Cells) -> Floats:
    here = np.zeros(len(cells.axes))
    gaps, normals = cells.walls(here)
    aims = np.vstack([np.eye(len(here)), cells.rays[len(here) :][: 3 * len(here) - 3]])
    move = np.mean([farthest_within(gaps, normals, aim, here) for aim in (*aims, *-aims)], axis=0)
    slopes, misfit = cells.smooth_part
    if slopes.size:
        # In these coordinates the cost, with a slight pull to the middle, is a squared distance.
        pull = 1e-6 * norms(slopes).min() * np.eye(len(here))
        back = np.linalg.inv(householder(np.vstack([slopes, pull]).T))
        room = (gaps + normals @ move) * (1 - 1e-3)
        lengths = norms(normals @ back)
        target = (slopes @ back).T @ (misfit - slopes @ move)
        found = nearest_within(room / lengths, normals @ back / lengths[:, None], target)
        move = move if found is None else move + back @ found
    return np.asarray(move)
