"""The cells around a fit, and what each would cost.

The planes predict the cost of each cell that some rays pass. Among few rows the promising cells are
then evaluated, since the linear parameters move with a hop. Among many, the prediction stands.
"""

import numpy as np

from fitcore.arrays import Floats
from fitcore.solvers.discontinuities.cells import Cells
from fitcore.solvers.linear.inequalities import nearest_within
from fitcore.solvers.nonlinear.batched_levenberg_marquardt import screen

MOST_HOPS = 20
WORTH_A_HOP = 0.01  # A smaller gain in χ² means nothing, and could make the hops cycle.
_CLEAR_CHI_SQUARE = 7.35  # A point that gains so much on one side is there with 95% confidence.
_PROMISING_CHI_SQUARE = 30.0  # A cell that is predicted to be so much worse will not tie.
_PREDICTED_ROWS = 15_000  # Among so many, one point hardly moves the linear parameters.
_MOST_NEIGHBOURS, _SCREENED_VALUES = 150, 400_000
_CLEARANCE = 1e-4  # In sizes of a cell: so far from a wall, rounding cannot change the side.


def neighbours(cells: Cells, origin: Floats, cost: float, variance: float) -> tuple[Floats, Floats]:
    """`origin` and the moves into cells around it that promise to fit well, with their costs."""
    moves, change = cells.along_rays(origin)
    order = np.argsort(change)
    order = order[change[order] <= _PROMISING_CHI_SQUARE * variance]
    most = min(_MOST_NEIGHBOURS, _SCREENED_VALUES // len(cells.problem))
    most = _MOST_NEIGHBOURS if (predicted := len(cells.problem) > _PREDICTED_ROWS) else most
    if len(order) > most:
        order = order[np.unique((np.linspace(0, 1, most) ** 2 * (len(order) - 1)).astype(np.intp))]
    moves = np.vstack([origin, moves[order], *_clear_points_placed(cells, variance)])
    if predicted:
        return moves, cost + cells.change(moves)
    return moves, screen(cells.problem, cells.at(moves)).cost


def walked(cells: Cells, move: Floats, cost: float, variance: float) -> Floats:
    """Where costs can be predicted, the end of a run of hops that need no look at the rows."""
    for _ in range(MOST_HOPS if len(cells.problem) > _PREDICTED_ROWS else 0):
        moves, costs = neighbours(cells, move, cost, variance)
        if not costs.min() < costs[0] - WORTH_A_HOP * variance:
            break
        move = moves[np.argmin(costs)]
    return move


def _clear_points_placed(cells: Cells, variance: float) -> list[Floats]:
    """A move that puts each point on the side where it clearly belongs: rays miss a thin cell."""
    clear = np.abs(cells.changes) > _CLEAR_CHI_SQUARE * variance
    side = np.sign(cells.changes[clear])
    if (side > 0).all():
        return []
    gaps, normals = cells.gaps[clear] * side, cells.normals[clear] * side[:, None]
    found = nearest_within(gaps - _CLEARANCE, normals, np.zeros(len(cells.axes)))
    return [] if found is None else [found]
