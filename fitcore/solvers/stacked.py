"""Many curves as one array: their errors, and parameters that they share.

A stack is a problem whose `y` has a row for each curve. Points that a curve lacks have a scale of
zero. Callers set `np.errstate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitcore.arrays import Floats, Mask
from fitcore.progress import Progress
from fitcore.solvers.problem import Problem

# Inverting a Gram matrix keeps six digits up to this variance inflation.
TRUSTED_INFLATION = 1e9
_RIDGE = 1e-14
_MOST_STEPS = 200


def normal_equations(stack: Problem, values: Floats) -> tuple[Floats, Floats]:
    """For each curve, the Gram matrix of [Jacobian, residual]; and the weighted residuals."""
    program, size = stack.structure.program, len(stack.free)
    registers = program.registers(*values.T[:, :, None], *stack.known)
    matrix = np.empty((size + 1, *stack.y.shape))
    np.subtract(stack.y, program.run(registers)[0], out=matrix[-1])
    for at, slope in enumerate(program.run(registers, 1)):
        matrix[at] = slope
    if stack.scale is not None:
        matrix *= stack.scale
    gram = np.vecdot(matrix[:, None], matrix)
    if not np.isfinite(gram).all():
        matrix[:-1] = np.nan_to_num(matrix[:-1], posinf=0, neginf=0)
        gram = np.vecdot(matrix[:, None], matrix)
    return np.moveaxis(gram, -1, 0), matrix[-1]


def inverted(gram: Floats, damping: float = 0.0) -> tuple[Floats, Floats]:
    """The inverse of each matrix, and how much correlation inflates each variance."""
    inverse_lengths = np.nan_to_num(np.einsum("...ii->...i", gram) ** -0.5, posinf=0)
    outer = inverse_lengths[..., :, None] * inverse_lengths[..., None, :]
    balanced = np.nan_to_num(gram * outer) + (damping + _RIDGE) * np.eye(gram.shape[-1])
    inverse = np.linalg.inv(balanced)
    return inverse * outer, np.abs(np.einsum("...ii->...i", inverse))


@dataclass(frozen=True, eq=False)
class JointSolution:
    """Rows follow the stacks' curves in turn. `variances` are for residuals of unit variance."""

    values: Floats
    costs: Floats
    variances: Floats
    converged: bool


def solve_jointly(
    stacks: Sequence[Problem], values: Floats, shared: Mask, progress: Progress
) -> JointSolution:
    """Levenberg-Marquardt on all curves, with the `shared` parameters equal in all.

    Each curve's own parameters are eliminated from the normal equations (a Schur complement), so a
    step costs time in proportion to the number of curves.
    """
    lower, upper = stacks[0].lower, stacks[0].upper
    ends = np.cumsum([len(stack.y) for stack in stacks])[:-1]

    def grams_at(trial: Floats) -> Floats:
        return np.concatenate(
            [normal_equations(*pair)[0] for pair in zip(stacks, np.split(trial, ends), strict=True)]
        )

    rounding = 1e-28 * sum(float(np.sum(stack.weighted(stack.y) ** 2)) for stack in stacks)
    grams, damping, converged = grams_at(values), 1e-6, False
    for count in range(_MOST_STEPS):
        progress(count / (count + 10))
        pull = grams[:, :-1, -1].copy()
        pull[:, shared] = pull[:, shared].sum(axis=0)
        loose = np.where(pull > 0, values < upper, values > lower)
        cost, step = grams[:, -1, -1].sum(), _arrow(grams, shared, loose, damping)[0]
        promise = float(np.sum(step * grams[:, :-1, -1]))
        trial = np.clip(values + step, lower, upper)
        if converged := (promise <= 1e-13 * cost + rounding and damping <= 1e-6) or damping > 1e8:
            values = trial
            break
        attempt = grams_at(trial)
        if attempt[:, -1, -1].sum() < cost:
            values, grams, damping = trial, attempt, damping / 10
        else:
            damping = max(damping * 8, 1e-10)
    variances = _arrow(grams, shared, (lower < values) & (values < upper), 0.0)[1]
    return JointSolution(values, grams[:, -1, -1], variances, converged and bool(np.isfinite(cost)))


def _arrow(grams: Floats, shared: Mask, loose: Mask, damping: float) -> tuple[Floats, Floats]:
    """The step and the variances of the joint system; NaN for a variance that does not exist."""
    normal = grams[:, :-1, :-1] * (loose[:, :, None] & loose[:, None])
    pull, own = grams[:, :-1, -1] * loose, ~shared
    own_inverse, own_inflation = inverted(normal[:, own][:, :, own], damping)
    coupling = normal[:, own][:, :, shared]
    response = own_inverse @ coupling
    alone = normal[:, shared][:, :, shared].sum(axis=0)
    reduced = alone - np.einsum("kos,kot->st", coupling, response)
    np.fill_diagonal(reduced, np.maximum(reduced.diagonal(), 0) + _RIDGE * alone.diagonal())
    shared_inverse, _ = inverted(reduced, damping)
    step, variances = np.empty_like(pull), np.empty_like(pull)
    together = shared_inverse @ (
        pull[:, shared].sum(axis=0) - np.einsum("kos,ko->s", response, pull[:, own])
    )
    step[:, shared] = together
    step[:, own] = np.matvec(own_inverse, pull[:, own]) - response @ together
    variances[:, shared] = shared_inverse.diagonal()
    variances[:, own] = np.einsum("kii->ki", own_inverse) + np.vecdot(
        response @ shared_inverse, response
    )
    squares = np.einsum("kii->ki", normal).copy()
    squares[:, shared] = alone.diagonal()
    trusted = loose & (squares > 0) & (variances * squares < 1e3 * TRUSTED_INFLATION)
    trusted[:, own] &= own_inflation < 1e3 * TRUSTED_INFLATION
    return step, np.where(trusted, variances, np.nan)
