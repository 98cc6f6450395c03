"""Linear least squares under linear inequalities.

With z = R c - b, the problem becomes that of the shortest z in a polyhedron, whose dual is one
non-negative least-squares problem (Lawson and Hanson's LSI and LDP). The constraints that bind are
then met as equalities, which restores the digits that the dual loses. Few of very many constraints
bind, so those are taken in as the answer breaks them.
"""

import numpy as np

from fitcore.arrays import Floats, Ints, Mask
from fitcore.solvers.linear.blocked_qr import norms

# The dual's residual is 1/sqrt(1 + |z|²), so a smaller one means that there is no z.
_INFEASIBLE = 1e-9
_FIRST_CONSTRAINTS = 300  # A dual of this size takes little longer than its call.
_FAR = 1e4  # In sizes of the polyhedron: from there, the nearest point is a corner.


def solve_with_inequalities(
    r: Floats, b: Floats, rows: Floats, lowest: Floats | float = 0.0
) -> tuple[Floats, Mask] | None:
    """The c with the least |R c - b| for which `rows @ c >= lowest`, and the rows that bind.

    R is square and invertible. None if no c meets the constraints.
    """
    free = np.linalg.solve(r, b).astype(np.float64)
    normals, needs = np.linalg.solve(r.T, rows.T).T.astype(np.float64), lowest - rows @ free
    lengths = np.maximum(norms(normals), 1e-300)
    found = _least_distance(normals / lengths[:, None], needs / lengths, np.arange(len(rows)))
    return found and (free + np.linalg.solve(r, found[0]), found[1])


def nearest_within(gaps: Floats, normals: Floats, target: Floats) -> Floats | None:
    """The point nearest to `target` with `gaps + normals @ point >= 0`; None if there is none.

    The walls that are nearest to the origin are tried first.
    """
    found = _least_distance(normals, -gaps - normals @ target, _least(gaps, _FIRST_CONSTRAINTS))
    return None if found is None else target + found[0]


def farthest_within(gaps: Floats, normals: Floats, aim: Floats, inside: Floats) -> Floats:
    """The corner that lies farthest along `aim`, of a polyhedron of about unit size."""
    found = nearest_within(gaps, normals, inside + _FAR * aim / (norms(aim) or 1.0))
    return inside if found is None else found


def _least_distance(normals: Floats, needs: Floats, taken: Ints) -> tuple[Floats, Mask] | None:
    """The shortest z with `normals @ z >= needs`, from the constraints `taken` onwards."""
    from scipy.optimize import nnls

    size, binding = needs.max(initial=0.0), np.zeros(len(needs), bool)
    if not size > 0:
        return np.zeros(normals.shape[1]), binding
    goal = np.append(np.zeros(normals.shape[1]), 1.0)
    while True:
        dual = np.vstack([normals[taken].T, needs[taken] / size])
        try:
            multipliers, residual = nnls(dual, goal, maxiter=30 * len(taken) + 100)
        except (RuntimeError, ValueError):  # It cycled, or a constraint is not finite.
            return None
        if residual < _INFEASIBLE:
            return None
        binding[taken] = multipliers > 0
        z = np.linalg.lstsq(normals[binding], needs[binding])[0].astype(np.float64)
        room = normals @ z - needs
        room[taken] = 0.0
        if not (broken := np.flatnonzero(room < 0)).size:
            return z, binding
        taken = np.concatenate([taken, broken[_least(room[broken], len(taken))]])


def _least(values: Floats, count: int) -> Ints:
    return np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
